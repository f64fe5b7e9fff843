package check

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/convert"
)

var unconvertedWrite = &Rule{
	Name:     "unconverted-write",
	Severity: Warning,
	Summary:  "a project that has been converted has a write that convert could take",
	goCode: func(pass *goPass) {
		if !isConverted(pass.module()) {
			return
		}
		for _, found := range convert.Diagnose(pass.Pass) {
			if found.SuggestedFixes != nil {
				pass.report(found.Pos, "this write is not converted, as the project's others are: it "+found.Message, "run `kubebuilder-ssa convert`")
			}
		}
	},
}

func isConverted(module string) bool {
	if runtime, _ := project.FindRuntime(afero.NewBasePathFs(afero.NewOsFs(), module)); !runtime.IsCopy() {
		return buildFilesMention(module, `"`+runtime.ApplyPackage("")+`/mutate"`)
	}
	// A project of an earlier release has the Mutator in apply itself.
	return slices.ContainsFunc([]string{project.MutateDir, project.ApplyDir}, func(dir string) bool {
		_, err := os.Stat(filepath.Join(module, dir, "mutator.go"))
		return err == nil
	})
}
