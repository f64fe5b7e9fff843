package scaffolds

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/applygen"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/emit"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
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
	Defaults      string // the function that gives a parent a chart's defaults
	Check         string // the one that refuses what the builders of a chart do not cover
	HasScale      bool
	FinalizerName string
	RBACScope     string
	Imports       imports

	module         string
	stem, testFile string
	testBefore     []byte // the test file before go/v4 ran
	hadChildren    bool
	isOwnKind      bool
	spec           map[string]field // by name, of a kind that gets children later
	shared         string           // the code that the builders of manifests share
	declared       sets.Set[string] // the names in the package
	// One of these has the workload that the parent's scale stands for.
	scaledChild   *kinds.Child
	scaledObjects []*manifests.Object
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

// GoldenDir returns the folder of the tests' golden files, from that of the package.
func (v *controllerView) GoldenDir() string { return "testdata/" + filepath.Base(v.stem) }

// SamplesDir returns the folder of the samples, from that of the package.
func (v *controllerView) SamplesDir() string {
	return strings.Repeat("../", strings.Count(filepath.ToSlash(v.stem), "/")) + "config/samples"
}

// Labels returns the expression for the children's labels.
func (v *controllerView) Labels() string { return v.Prefix + "Labels(" + v.Var + ")" }

// Namespace returns the expression for the children's namespace.
func (v *controllerView) Namespace() string {
	switch {
	case v.Parent.Namespaced:
		return v.Var + ".Namespace"
	case v.IsNew || v.spec[namespaceField.Name].Type == namespaceField.Type:
		return v.Var + ".Spec.Namespace"
	}
	return "metav1.NamespaceDefault"
}

// PodLabels returns the expression for those of the pods that a template builds. The pods of manifests have others.
func (v *controllerView) PodLabels() string {
	if v.declared.Has(v.Prefix + "Selector") {
		return fmt.Sprintf("apply.Labels(%q, %s.Name)", v.Name+"-app", v.Var)
	}
	return v.Labels()
}

// findGenerated returns a kind of the project with its apply configuration.
func findGenerated(kind kinds.Kind, generated []project.Kind) (project.Kind, error) {
	i := slices.IndexFunc(generated, func(k project.Kind) bool {
		return k.GroupVersionKind == kind.GroupVersionKind && k.Configuration.Package != ""
	})
	if i < 0 {
		return project.Kind{}, fmt.Errorf("no apply configuration was generated for %s; its type needs the marker +%s=true", kind, gosource.GenerateMarker)
	}
	return generated[i], nil
}

// complete adds the children and the names, which are known only once the apply configurations are generated.
func (v *controllerView) complete(files afero.Fs, earlier []kinds.Child, generated []project.Kind) error {
	module, err := project.ImportPath(files, ".")
	if err != nil {
		return err
	}
	applyPackage, err := project.ApplyPackage(files)
	if err != nil {
		return err
	}
	v.module, v.Imports = module, newImports(applyPackage)
	pkg, _ := gosource.ParsePackage(files, project.SourceFiles(files, filepath.Dir(v.stem))) // a file that does not parse is the compiler's to name
	v.declared = pkg.Names()
	owned := slices.Clone(v.Owned)
	for i, child := range owned {
		if !child.IsBuiltin() {
			own, err := findGenerated(child.Kind, generated)
			if err != nil {
				return err
			}
			owned[i].Package, owned[i].ACPackage = own.Type.Pkg().Path(), own.Configuration.Package
		}
	}
	v.addOwned(earlier, owned)
	v.importManifests()

	if v.isOwnKind {
		own, err := findGenerated(v.Parent.Kind, generated)
		if err != nil {
			return err
		}
		v.Generated, v.Parent.Package, v.Parent.ACPackage = own.Configuration, own.Type.Pkg().Path(), own.Configuration.Package
	}
	v.Parent = v.Imports.add(v.Parent.Kind)

	v.Var = emit.LowerCamel(v.Parent.Kind.Kind)
	if token.IsKeyword(v.Var) || types.Universe.Lookup(v.Var) != nil || v.Imports.has(v.Var) ||
		slices.Contains(templateNames, v.Var) {
		v.Var = "parent"
	}
	v.assignClaims()
	v.warnOfReferences()
	return v.emitManifests()
}

// templateNames are the variables of the templates, and of go/v4's test suite.
var templateNames = strings.Fields(`r ctx req mgr err writer status statusErr child children container template
	spec selector reconciler ready cfg cancel testEnv k8sClient other workload cluster sample samples samplesErr start first t c
	backend mgrCtx stop stopped result service claim scale overrides patch`)
