package existing

import (
	"log/slog"
	"maps"
	"slices"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/applygen"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/copies"
)

// Generate does what `make applyconfigurations` does. A reconciler that imports apply
// configurations before they exist would break `go mod tidy`, which runs before make.
func Generate(files afero.Fs) ([]project.Kind, error) {
	slog.Info("Generating apply configurations")
	header, err := makefile.Header(files)
	if err != nil {
		return nil, err
	}
	generated, err := applygen.Generate(".", afero.NewIOFS(files), header)
	if err != nil {
		return nil, err
	}
	for _, note := range generated.Notes {
		slog.Warn(note)
	}
	plan := copies.Changes{Write: generated.Write, Remove: generated.Remove}
	if err := takeOverFromControllerGen(files, &plan); err != nil {
		return nil, err
	}
	if err := plan.Commit(files); err != nil {
		return nil, err
	}
	return generated.Kinds, requireClientGo(files, slices.Collect(maps.Keys(plan.Write)))
}
