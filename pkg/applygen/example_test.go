package applygen_test

import (
	"fmt"
	"os"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/applygen"
)

// This checks that a project's apply configurations are up to date.
func ExampleGenerate() {
	const dir = "../../testdata/project"
	changes, err := applygen.Generate(dir, os.DirFS(dir), "")
	if err != nil {
		panic(err)
	}
	fmt.Println(len(changes.Write), "to write,", len(changes.Remove), "to remove")
	// Output: 0 to write, 0 to remove
}
