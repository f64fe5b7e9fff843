package scaffolds

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// Overrides names the fields of a spec by which users change the children.
type Overrides struct {
	Metadata string `json:"metadata"`
	Patches  string `json:"patches"`
}

// overridesView is what the template of their types sees.
type overridesView struct {
	Overrides
	Kind string
}

// overrideTypes follow the kind's name.
var overrideTypes = []string{"ChildMetadata", "ChildPatch", "ChildPatchTarget"}

// NewOverrides leaves a name to a chart that has a value of that name, so that a values file still is a spec. from may be nil.
func NewOverrides(from *Manifests) *Overrides {
	free := func(name, other string) string {
		if from == nil {
			return name
		}
		for usual := name; ; name, other = other, other+"X" {
			isTaken := slices.ContainsFunc(slices.Concat(from.Keys, from.LeftOut), func(key *manifests.Key) bool { return strings.EqualFold(manifests.Camel(key.Path[0]), name) })
			if !isTaken && name != usual {
				slog.Info(fmt.Sprintf("The chart has a value %s, so the field of --overrides is spec.%s", usual, name))
			}
			if !isTaken {
				return name
			}
		}
	}
	return &Overrides{Metadata: free("commonMetadata", "childMetadata"), Patches: free("patches", "childPatches")}
}

// MetadataField returns the name of that field in Go.
func (o Overrides) MetadataField() string { return field{Name: o.Metadata}.GoName() }

// PatchesField returns the name of that field in Go.
func (o Overrides) PatchesField() string { return field{Name: o.Patches}.GoName() }

// AddOverrides notes that a controller of the kind reads these fields. Its argument may be nil.
func (a *API) AddOverrides(overrides *Overrides) {
	if overrides != nil {
		a.overrides = overrides
	}
}

// checkOverrides refuses a controller that would read fields which the kind lacks.
func (a *API) checkOverrides(files afero.Fs, overrides *Overrides) error {
	if overrides == nil || a.Resource.HasAPI() {
		return nil
	}
	spec := readSpec(files, a.typesFile(), a.Resource.Kind)
	if spec[overrides.Metadata].Type == "" || spec[overrides.Patches].Type == "" {
		return fmt.Errorf("--overrides needs --resource, or a spec that has %s and %s already; the manual shows how to add them",
			overrides.Metadata, overrides.Patches)
	}
	return nil
}

// overridesSource returns the fields for the spec, and the types that they need.
func (a *API) overridesSource() (fields, types string, err error) {
	if a.overrides == nil {
		return "", "", nil
	}
	view := overridesView{*a.overrides, a.Resource.Kind}
	if fields, err = render("overrides_fields.go.tmpl", view); err != nil {
		return "", "", err
	}
	types, err = render("overrides_types.go.tmpl", view)
	return fields, strings.TrimSuffix(types, "\n"), err
}
