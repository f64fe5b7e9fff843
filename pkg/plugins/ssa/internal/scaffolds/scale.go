package scaffolds

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// Scale says which field of a spec the scale subresource sets.
type Scale struct {
	Field string `json:"field"`
	// Default is in the CRD, since the server cannot tell an autoscaler the scale of a parent that has no count.
	Default int64 `json:"default"`
}

const scaleFields = `
	// replicas is the number of pods that exist.
	// +optional
	Replicas int32 ` + "`json:\"replicas,omitempty\"`" + `

	// selector finds those pods, for an autoscaler.
	// +optional
	Selector string ` + "`json:\"selector,omitempty\"`\n"

func (s *Scale) marker() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf("\n// +kubebuilder:subresource:scale:specpath=.spec.%s,statuspath=.status.replicas,selectorpath=.status.selector", s.Field)
}

// PlanScale chooses the workload that the scale subresource stands for. It comes after PlanController.
func (a *API) PlanScale() (*Scale, error) {
	v := a.controller
	v.HasScale = true
	if v.Manifests != nil && v.IsNew {
		if count, exists := v.Manifests.MainCount(); exists {
			v.scaledObjects = count.Of
			return v.Manifests.scaleOf(count)
		}
	}
	if slices.ContainsFunc(v.Owned, func(child kinds.Child) bool { return child.Kind.Kind == "HorizontalPodAutoscaler" }) {
		return nil, errors.New("--scale cannot be given with a child HorizontalPodAutoscaler, as both would set the count; an autoscaler can name the parent instead")
	}
	for _, kind := range []string{"StatefulSet", "Deployment"} {
		for i, child := range v.Owned {
			if child.IsBuiltin() && child.Kind.Kind == kind && (v.scaledChild == nil || v.scaledChild.Name != "" && child.Name == "") {
				v.scaledChild = &v.Owned[i]
			}
		}
	}
	if v.scaledChild == nil {
		return nil, errors.New("--scale needs a child Deployment or StatefulSet whose count is a field of the spec; with --chart, pass that key to --expose")
	}
	return &Scale{Field: replicasField.Name, Default: 1}, nil
}

func (m *Manifests) scaleOf(count manifests.Count) (*Scale, error) {
	if count.Key != nil {
		if err := m.spec.SetDefault(count.Key, count.Default); err != nil {
			return nil, fmt.Errorf("--scale: %w", err)
		}
	}
	slog.Info(fmt.Sprintf("--scale sets spec.%s, the count of %s", count.Field, count.Of[0].GroupVersionKind().Kind+" "+manifests.Display(count.Of[0].Example().Name())))
	return &Scale{Field: count.Field, Default: count.Default}, nil
}

// AddScale notes that a controller of the kind reports a scale. Its argument may be nil.
func (a *API) AddScale(scale *Scale) {
	if scale == nil {
		return
	}
	a.scale = scale
	for i, f := range a.fields {
		if f.Name == scale.Field {
			a.fields[i].Comment = "is the number of pods. kubectl scale and an autoscaler can set it."
			a.fields[i].Default = fmt.Sprint(scale.Default)
		}
	}
}

// isScaleTarget reports whether this is the workload that the parent's scale stands for.
func (c childView) isScaleTarget() bool {
	if c.manifest != nil {
		return slices.Contains(c.Of.scaledObjects, c.manifest)
	}
	owned := c.Of.scaledChild
	return owned != nil && owned.Name == c.Name && owned.Kind.Kind == c.Template
}

// allowScaling gives the subresource to the roles that kubebuilder scaffolds for the kind's users.
func (a *API) allowScaling(files afero.Fs) (err error) {
	if a.scale == nil {
		return nil
	}
	res := a.Resource
	rule := fmt.Sprintf("- apiGroups:\n  - %s\n  resources:\n  - %s/scale\n  verbs:\n  - get\n  - patch\n  - update\n", res.QualifiedGroup(), res.Plural)
	for _, role := range []string{"admin", "editor"} {
		name := strings.TrimPrefix(fmt.Sprintf("%s_%s_%s_role.yaml", a.groupDir(), strings.ToLower(res.Kind), role), "_")
		err = errors.Join(err, textfile.EditIfPresent(files, filepath.Join("config", "rbac", name), func(text string) string {
			if strings.Contains(text, res.Plural+"/scale") {
				return text
			}
			return strings.TrimSuffix(text, "\n") + "\n" + rule
		}))
	}
	return err
}
