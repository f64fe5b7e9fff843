package scaffolds

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"unicode"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/applygen"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// controllerView is what the templates see.
type controllerView struct {
	Controller
	Package, Type string
	Prefix        string // of the names that the files declare
	Var           string // the variable that holds the parent
	Parent        kindView
	Generated     applygen.Configuration // zero for a kind of someone else's
	IsNew         bool                   // the kind is scaffolded now, so its spec is known
	Fields        []field
	Children      []childView
	FinalizerName string
	RBACScope     string
	Imports       imports

	stem, testFile string
	testBefore     []byte // the test file before go/v4 ran
	hadChildren    bool
	isOwnKind      bool
}

type kindView struct {
	kinds.Kind
	API, AC string // the names that its two packages are imported by
}

// RBACGroup returns the group as an RBAC marker names it.
func (k kindView) RBACGroup() string { return cmp.Or(k.Group, "core") }

// Param declares the parent as the parameter of a builder.
func (v *controllerView) Param() string {
	return v.Var + " *" + v.Parent.API + "." + v.Parent.Kind.Kind
}

// Labels returns the expression for the children's labels.
func (v *controllerView) Labels() string { return v.Prefix + "Labels(" + v.Var + ")" }

// Namespace returns the expression for the children's namespace.
func (v *controllerView) Namespace() string {
	switch {
	case v.Parent.Namespaced:
		return v.Var + ".Namespace"
	case v.IsNew:
		return v.Var + ".Spec.Namespace"
	}
	return "metav1.NamespaceDefault"
}

// complete adds what is known only once the apply configurations are generated.
func (v *controllerView) complete(module string, generated []project.Kind) error {
	find := func(kind kinds.Kind) (project.Kind, error) {
		i := slices.IndexFunc(generated, func(k project.Kind) bool {
			return k.GroupVersionKind == kind.GroupVersionKind && k.Configuration.Package != ""
		})
		if i < 0 {
			return project.Kind{}, fmt.Errorf("no apply configuration was generated for %s; its type needs the marker +%s=true", kind, gosource.GenerateMarker)
		}
		return generated[i], nil
	}
	imports := newImports(module)
	rank := func(kind kinds.Kind) int {
		if !v.IsNew { // so the spec has none of the fields
			return len(builders)
		}
		return builderIndex(kind, v.Owned)
	}
	owned := slices.SortedStableFunc(slices.Values(v.Owned), func(a, b kinds.Kind) int { return rank(a) - rank(b) })
	for _, kind := range owned {
		if !kind.IsBuiltin() {
			own, err := find(kind)
			if err != nil {
				return err
			}
			kind.Package, kind.ACPackage = own.Type.Pkg().Path(), own.Configuration.Package
		}
		child := childView{kindView: imports.add(kind), Of: v, Builder: v.Prefix + kind.Kind}
		if slices.ContainsFunc(v.Children, func(other childView) bool { return other.Builder == child.Builder }) {
			child.Builder = v.Prefix + strings.ToUpper(child.API[:1]) + child.API[1:] + kind.Kind
		}
		if i := rank(kind); i < len(builders) {
			child.Template, child.builder = kind.Kind, builders[i]
		}
		v.Children = append(v.Children, child)
	}

	if v.isOwnKind {
		own, err := find(v.Parent.Kind)
		if err != nil {
			return err
		}
		v.Generated, v.Parent.Package, v.Parent.ACPackage = own.Configuration, own.Type.Pkg().Path(), own.Configuration.Package
	}
	v.Parent = imports.add(v.Parent.Kind)
	v.Imports = imports

	v.Var = lowerCamel(v.Parent.Kind.Kind)
	if token.IsKeyword(v.Var) || types.Universe.Lookup(v.Var) != nil || imports.has(v.Var) ||
		slices.Contains(templateNames, v.Var) {
		v.Var = "parent"
	}
	return nil
}

// templateNames are the variables of the templates, and of go/v4's test suite.
var templateNames = strings.Fields(`r ctx req mgr err childErr writer status statusErr child children container template
	spec selector reconciler reconcile ready key cfg cancel testEnv k8sClient first before other port workload applied childKey
	objects all backend maxReplicas mgrCtx stop stopped`)

// lowerCamel lowers a name's first word, which may be an acronym.
func lowerCamel(name string) string {
	end := strings.IndexFunc(name, unicode.IsLower)
	if end < 0 {
		end = len(name)
	} else if end > 1 {
		end--
	}
	return strings.ToLower(name[:end]) + name[end:]
}
