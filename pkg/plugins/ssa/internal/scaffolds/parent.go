package scaffolds

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/existing"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

const statusSubresource = "kubebuilder:subresource:status"

// findParent describes the kind to reconcile: a new one, one that the project has, or someone else's.
func (a *API) findParent(files afero.Fs) (kinds.Kind, error) {
	res := a.Resource
	if res.HasAPI() || res.IsExternal() {
		return kinds.OfResource(*res), nil
	}
	var loadErr error
	a.declared, loadErr = project.Kinds(files)
	own := *res
	if res.Core { // as go/v4 takes any kind of a group named apps to be, unless PROJECT has it
		own.Domain = a.Config.GetDomain()
	}
	if i := slices.IndexFunc(a.declared, func(kind project.Kind) bool {
		return kind.GroupVersionKind == kinds.OfResource(own).GroupVersionKind
	}); i >= 0 {
		a.existing = &a.declared[i]
		res.Core, res.Domain, res.Path = false, own.Domain, a.existing.Type.Pkg().Path()
		res.Plural = cmp.Or(a.existing.Plural, res.Plural)
		parent := kinds.OfResource(*res)
		parent.Namespaced = a.existing.IsNamespaced
		return parent, nil
	}

	if res.Core {
		builtins, err := a.Catalog.Builtins()
		if err != nil {
			return kinds.Kind{}, err
		}
		for _, kind := range builtins {
			if kind.Kind == res.Kind && kind.Version == res.Version && (kind.ShortGroup == res.Group || kind.Group == res.QualifiedGroup()) {
				res.Path, kind.ACPackage = kind.Package, ""
				return kind, nil
			}
		}
	}
	if loadErr != nil {
		return kinds.Kind{}, loadErr
	}
	return kinds.Kind{}, fmt.Errorf("%s is neither in the project nor built in; create it with --resource, "+
		"or name its package with --external-api-path", kinds.OfResource(own))
}

// explainStatus says what an existing kind lacks for its reconciler to report through it.
func (a *API) explainStatus() {
	if a.existing == nil {
		return
	}
	generated, kind := &a.controller.Generated, a.Resource.Kind
	if !generated.HasConditions {
		slog.Warn(fmt.Sprintf("The reconciler reports no status, as %s has no standard conditions. Add to its status:\n\n"+
			"\t// +listType=map\n\t// +listMapKey=type\n\t// +optional\n"+
			"\tConditions []metav1.Condition `json:\"conditions,omitempty\"`\n", kind))
	}
	if generated.HasConditions && !existing.HasRecordField(*a.existing) {
		slog.Warn(existing.RecordAdvice(kind))
	}
	if !a.existing.HasStatusSubresource {
		generated.HasConditions = false
		slog.Warn(fmt.Sprintf("The reconciler reports no status, as %s has no status subresource. Add above its type:\n\n"+
			"\t// +%s\n", kind, statusSubresource))
	}
}
