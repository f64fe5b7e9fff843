package project

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
)

// Setup is how a controller is built, as far as its syntax tells.
type Setup struct {
	Controller
	Package gosource.Package
	// Func is the method that builds it, and For the call there that names the kind.
	Func gosource.Func
	For  *ast.CallExpr
	// Name is what controller-runtime knows it as.
	Name              string
	KindPackage, Kind string
}

// ReadSetup finds a call like For(&v1.Kind{}) in the controller's methods. Without one, the Kind is empty.
func (c Controller) ReadSetup(files afero.Fs) (s Setup, err error) {
	s.Controller = c
	s.Package, err = gosource.ParsePackage(files, SourceFiles(files, filepath.Dir(c.File)))
	for _, fn := range s.Package.Funcs() {
		for _, call := range gosource.Calls(fn.Body, "For") {
			if fn.Receiver() != c.Type || len(call.Args) == 0 {
				continue
			}
			text, isPointer := strings.CutPrefix(types.ExprString(call.Args[0]), "&")
			if pkg, kind, ok := strings.Cut(strings.TrimSuffix(text, "{}"), "."); ok && isPointer && strings.HasSuffix(text, "{}") {
				s.Func, s.For, s.KindPackage, s.Kind, s.Name = fn, call, fn.File.ImportPath(pkg), kind, strings.ToLower(kind)
			}
		}
	}
	if s.For != nil {
		for _, call := range gosource.Calls(s.Func.Body, "Named") {
			for _, argument := range call.Args {
				name, _ := gosource.String(argument)
				s.Name = cmp.Or(name, s.Name)
			}
		}
	}
	return s, err
}

// FindSetup returns that of the one controller of a kind that uses the project's copy of pkg/apply. The name may be empty.
func FindSetup(files afero.Fs, kind, name string) (Setup, error) {
	controllers, err := Controllers(files)
	if err != nil {
		return Setup{}, err
	}
	var found []Setup
	var names []string
	for _, c := range controllers {
		if !c.UsesApply {
			continue
		}
		s, err := c.ReadSetup(files)
		if err != nil {
			return s, err
		} else if s.For != nil {
			names = append(names, fmt.Sprintf("%s (of %s)", s.Name, s.Kind))
		}
		if strings.EqualFold(s.Kind, kind) && (name == "" || s.Name == name) {
			found = append(found, s)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return Setup{}, fmt.Errorf("%s has several controllers; choose one with --controller-name, of %s", kind, strings.Join(names, ", "))
	case names == nil:
		return Setup{}, errors.New("no controller that parses uses the package apply; scaffold one with `create api --ssa`")
	}
	return Setup{}, fmt.Errorf("there is no such controller among those that use the package apply: %s", strings.Join(names, ", "))
}
