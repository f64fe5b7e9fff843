package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// kubebuilderVersion is also PROJECT's cliVersion, which `alpha update` reads as a kubebuilder release.
const kubebuilderVersion = "4.16.0"

// version is set by the linker for an archive.
var version string

func versionText() string {
	built := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return fmt.Sprintf("%s %s\nkubebuilder v%s\n%s %s/%s", commandName, cmp.Or(version, built, "(devel)"),
		kubebuilderVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
