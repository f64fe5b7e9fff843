package kubebuilderssa_test

import (
	"fmt"
	"io/fs"

	kubebuilderssa "github.com/kubebuilderssa/kubebuilder-ssa"
)

// This lists the packages that are copied into projects.
func Example() {
	packages, err := fs.Glob(kubebuilderssa.Sources, "pkg/*")
	if err != nil {
		panic(err)
	}
	fmt.Println(packages)
	// Output: [pkg/apply pkg/applygen]
}
