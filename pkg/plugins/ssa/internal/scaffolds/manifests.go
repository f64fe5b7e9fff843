package scaffolds

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/chart"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/emit"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/roles"
)

// Manifests are the children that come from --from or --chart.
type Manifests struct {
	*manifests.Set
	catalog *kinds.Catalog
	kinds   []kinds.Kind // one for each object
	library *emit.Library
	scaled  []*manifests.Object // the workloads whose count is no autoscaler's

	// These are nil for --from.
	chart *chart.Result
	spec  *emit.Spec
}

// ReadManifests refuses all that cannot become code, before anything is written.
func ReadManifests(catalog *kinds.Catalog, from, instance string) (*Manifests, error) {
	sources, err := manifests.Read(from)
	if err != nil {
		return nil, err
	}
	if _, err := catalog.Builtins(); err != nil {
		return nil, err
	}
	m := &Manifests{catalog: catalog}
	if m.Set, err = manifests.New(sources, instance, m.scope); err != nil {
		return nil, err
	}
	m.scaled = m.LeaveCountsToAutoscalers()
	if err := m.findKinds(); err != nil {
		return nil, err
	}
	return m, m.tryCode()
}

func (m *Manifests) scope(gvk schema.GroupVersionKind) (isNamespaced, isKnown bool) {
	kind, _ := m.catalog.OfManifest(gvk) // whose error findKinds gives, with its line
	return kind.Namespaced, kind.IsBuiltin()
}

// findKinds also reads their types in client-go.
func (m *Manifests) findKinds() (err error) {
	m.kinds = nil
	for _, o := range m.Objects {
		kind, kindErr := m.catalog.OfManifest(o.GroupVersionKind())
		kind.Namespaced, kind.Plural = o.IsNamespaced, cmp.Or(o.Plural, kind.Plural)
		if kindErr != nil {
			err = errors.Join(err, o.Errorf(manifests.Path{"kind"}, "%v", kindErr))
		} else if !kind.IsBuiltin() {
			m.Note(o, nil, "it is not built in, so it is unstructured, and is skipped while its CRD is absent")
			if o.Plural == "" {
				m.Note(o, nil, "its CRD is not among these, so its resource is taken to be %s, with namespaced=%t", kind.Plural, kind.Namespaced)
			}
		}
		m.kinds = append(m.kinds, kind)
	}
	if err == nil && slices.ContainsFunc(m.kinds, func(kind kinds.Kind) bool { return !m.library.Has(kind) }) {
		slog.Info("Reading client-go (a few minutes if it has not been built before)")
		m.library, err = emit.Load(m.kinds)
	}
	return err
}

func (m *Manifests) tryCode() error {
	_, err := m.library.Generate(m.Set, emit.Target{Var: "parent", Import: path.Base, Spec: m.spec})
	return err
}

// Children names each as PROJECT does, such as v1/Service=<name>-headless.
func (m *Manifests) Children() (names []string) {
	for i, o := range m.Objects {
		o = o.Example()
		name := o.Name()
		if o.IsNamespaced && o.Namespace() != manifests.ParentNamespace {
			name = o.Namespace() + "/" + name
		}
		// A chart may have two ways to make one object.
		if name = m.kinds[i].String() + "=" + manifests.Display(name); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// parameterize has images and replica counts follow new fields of the spec, which it returns.
func (m *Manifests) parameterize(taken sets.Set[string]) (fields []field) {
	for _, p := range m.Parameterize(m.scaled, taken) {
		of := commentText(strings.Join(p.Of, ", "))
		f := parameterField(p.Field, p.Image != "")
		if f.Comment = "is the number of pods of " + of + ", in place of the default."; p.Image != "" {
			f.Comment = "is the image of " + of + ", in place of the default."
		}
		fields = append(fields, f)
	}
	return fields
}

func parameterField(name string, isImage bool) field {
	if isImage {
		return field{Name: name, Type: imageField.Type, Markers: imageField.Markers, Comment: "is an image, in place of the default."}
	}
	return field{Name: name, Type: replicasField.Type, Markers: replicasField.Markers, Comment: "is a number of pods, in place of the default."}
}

// commentText keeps a user's text on its line.
func commentText(text string) string {
	return strings.Trim(strconv.Quote(manifests.Display(text)), `"`)
}

func (v *controllerView) checkManifests() (err error) {
	if v.Manifests != nil {
		for i, kind := range v.Manifests.kinds {
			if fault := v.checkChild(kinds.Child{Kind: kind}); fault != nil {
				err = errors.Join(err, v.Manifests.Objects[i].Errorf(nil, "%v", fault))
			}
		}
	}
	return err
}

// importManifests comes before the parent's packages and variable are named, so that the usual names go to the usual packages.
func (v *controllerView) importManifests() {
	if v.Manifests == nil {
		return
	}
	for i, kind := range v.Manifests.kinds {
		child := childView{kindView: kindView{Kind: kind}, Of: v, manifest: v.Manifests.Objects[i]}
		if kind.IsBuiltin() {
			child.kindView = v.Imports.add(kind)
		}
		v.Children = append(v.Children, child)
	}
}

// emitManifests writes their builders, and prints what became of them.
func (v *controllerView) emitManifests() error {
	m := v.Manifests
	if m == nil {
		return nil
	}
	code, err := m.library.Generate(m.Set, emit.Target{
		Prefix: v.Prefix, Var: v.Var, Type: "*" + v.Parent.API + "." + v.Parent.Kind.Kind, Namespace: v.Namespace(),
		Import: v.Imports.nameOf, Declared: v.declared, Spec: m.spec, API: v.Parent.API, Apply: "apply",
	})
	if err != nil {
		return err
	}
	for i, builder := range code.Builders {
		child := &v.Children[len(v.Children)-len(code.Builders)+i]
		if code.Conditions[i] != "" {
			child.conditions = []string{code.Conditions[i]}
		}
		child.loop = code.Loops[i]
		var markers []string
		for _, rule := range m.Grants(child.manifest) {
			markers = append(markers, roles.Marker(rule, v.RBACScope))
		}
		if child.Builder, child.source = builder.Name, builder.Source; markers != nil {
			child.source = "// The operator can grant only what it may do itself, so each rule needs a marker.\n" +
				strings.Join(slices.Compact(markers), "\n") + "\n\n" + child.source
		}
	}
	v.shared = secretsComment(m.Secrets) + code.Shared
	v.Defaults, v.Check = code.Defaults, code.Check
	for _, note := range m.Notes {
		slog.Info(note)
	}
	return nil
}

func secretsComment(secrets []manifests.Secret) string {
	if secrets == nil {
		return ""
	}
	lines := []string{"// These Secrets have values, so there is no builder for them. Create them beside each new parent:"}
	for _, secret := range secrets {
		lines = append(lines, fmt.Sprintf("//   - %s, with %s", commentText(secret.Name), commentText(strings.Join(secret.Keys, ", "))))
	}
	return strings.Join(lines, "\n") + "\n\n"
}
