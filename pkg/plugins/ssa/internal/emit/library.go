package emit

import (
	"errors"
	"fmt"
	"go/constant"
	"go/types"
	"reflect"
	"strings"

	"golang.org/x/tools/go/packages"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

const (
	configSuffix = "ApplyConfiguration"
	corePackage  = "k8s.io/api/core/v1"
	metaPackage  = "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Library is the project's own version of client-go, which is what the code has to compile with.
type Library struct {
	packages map[string]*types.Package
	// configs has each kind's apply configuration, and objects its type in k8s.io/api.
	configs, objects map[schema.GroupVersionKind]*types.Named
}

// Load reads the types of the built-in ones among some kinds, in the module of the working directory.
func Load(all []kinds.Kind) (*Library, error) {
	patterns := []string{corePackage, metaPackage, runtimePackage, intstrPackage, resourcePackage}
	for _, kind := range all {
		if kind.IsBuiltin() {
			patterns = append(patterns, kind.Package, kind.ACPackage)
		}
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, patterns...)
	library := &Library{map[string]*types.Package{}, map[schema.GroupVersionKind]*types.Named{}, map[schema.GroupVersionKind]*types.Named{}}
	for _, pkg := range loaded {
		if library.packages[pkg.PkgPath] = pkg.Types; len(pkg.Errors) > 0 {
			err = errors.Join(err, pkg.Errors[0])
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the project's k8s.io/client-go: %w", err)
	}
	for _, kind := range all {
		if kind.IsBuiltin() {
			library.configs[kind.GroupVersionKind] = library.named(kind.ACPackage, kind.Kind+configSuffix)
			library.objects[kind.GroupVersionKind] = library.named(kind.Package, kind.Kind)
		}
	}
	return library, nil
}

// Has reports whether the library has been loaded with a kind, or does not need to be.
func (l *Library) Has(kind kinds.Kind) bool {
	return l != nil && (!kind.IsBuiltin() || l.configs[kind.GroupVersionKind] != nil)
}

func (l *Library) named(pkg, name string) *types.Named {
	return l.packages[pkg].Scope().Lookup(name).Type().(*types.Named)
}

// constant returns the one that a named type has for a value, or nil.
func (l *Library) constant(of *types.Named, value string) *types.Const {
	pkg := l.packages[of.Obj().Pkg().Path()]
	if pkg == nil {
		return nil
	}
	for _, name := range pkg.Scope().Names() {
		c, ok := pkg.Scope().Lookup(name).(*types.Const)
		if ok && c.Exported() && c.Type().String() == of.String() && constant.StringVal(c.Val()) == value && !strings.Contains(name, "Deprecated") {
			return c
		}
	}
	return nil
}

// member is a field of an apply configuration.
type member struct {
	*types.Var
	key string // in JSON
}

// membersOf lists the fields of a struct in their order, with those of inlined structs in their place.
func membersOf(config types.Type) (members []member) {
	if pointer, ok := config.(*types.Pointer); ok {
		config = pointer.Elem()
	}
	fields := config.Underlying().(*types.Struct)
	for i := range fields.NumFields() {
		key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
		if field := fields.Field(i); key == "" && field.Embedded() {
			members = append(members, membersOf(field.Type())...)
		} else {
			members = append(members, member{field, key})
		}
	}
	return members
}

// setterOf returns the signature of the method that sets a field, or nil.
func setterOf(config *types.Named, field member) *types.Signature {
	for method := range config.Methods() {
		if method.Name() == "With"+field.Name() {
			return method.Signature()
		}
	}
	return nil
}
