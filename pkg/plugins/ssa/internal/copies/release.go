package copies

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/spf13/afero"
	"golang.org/x/mod/semver"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

// The files of apply that are not Go, and so have no stamp.
const (
	versionFile = "VERSION"
	licenceFile = "LICENSE"
)

// Release returns the one that this command is of.
func Release() string { return strings.TrimSpace(source("pkg/apply/" + versionFile)) }

// ReleaseIn returns that of a copy of apply, or nothing if it names none.
func ReleaseIn(files afero.Fs, applyDir string) (string, error) {
	file := path.Join(applyDir, versionFile)
	text, err := textfile.Read(files, file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	release := strings.TrimSpace(text)
	if err == nil && !semver.IsValid(release) {
		return "", fmt.Errorf("%s does not name a release of kubebuilder-ssa; restore it, or delete it", file)
	}
	return release, err
}

// checkNotNewer refuses to downgrade a copy. A newer one may have stored what this release does not know.
func checkNotNewer(files afero.Fs, applyDir string) error {
	release, err := ReleaseIn(files, applyDir)
	if err == nil && semver.Compare(release, Release()) > 0 {
		return fmt.Errorf("%s is of kubebuilder-ssa %s, and this command is of %s, which is older; upgrade the command", applyDir, release, Release())
	}
	return err
}
