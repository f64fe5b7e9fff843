package gosource

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Package is the parsed files of one folder.
type Package []*File

// ParsePackage returns those of the files that parse, also beside an error.
func ParsePackage(fs afero.Fs, paths []string) (pkg Package, err error) {
	for _, path := range paths {
		if file, parseErr := Parse(fs, path); parseErr == nil {
			pkg = append(pkg, file)
		} else {
			err = errors.Join(err, parseErr)
		}
	}
	return pkg, err
}

// Save saves each file that has edits. One that was formatted stays so.
func (p Package) Save(fs afero.Fs) (err error) {
	for _, file := range p {
		err = errors.Join(err, file.save(fs, true))
	}
	return err
}

// Names returns those that are declared at the top level.
func (p Package) Names() sets.Set[string] {
	names := sets.New[string]()
	for _, file := range p {
		ast.Inspect(file.File, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv == nil {
					names.Insert(node.Name.Name)
				}
				return false
			case *ast.TypeSpec:
				names.Insert(node.Name.Name)
			case *ast.ValueSpec:
				for _, name := range node.Names {
					names.Insert(name.Name)
				}
			}
			return true
		})
	}
	return names
}

// String returns the value of a string literal.
func String(node ast.Node) (value string, ok bool) {
	literal, ok := node.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return "", false
	}
	value, err := strconv.Unquote(literal.Value)
	return value, err == nil
}

// Func is a function or a method, in its file.
type Func struct {
	*ast.FuncDecl
	File *File
}

// Funcs returns those that have a body.
func (p Package) Funcs() (all []Func) {
	for _, file := range p {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body != nil {
				all = append(all, Func{fn, file})
			}
		}
	}
	return all
}

// Receiver returns the name of a method's type, and nothing for a function.
func (f Func) Receiver() string {
	if f.Recv == nil {
		return ""
	}
	return strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")
}

// Result returns the type of the first result as it is written, or nothing.
func (f Func) Result() string {
	if f.Type.Results.NumFields() == 0 {
		return ""
	}
	return types.ExprString(f.Type.Results.List[0].Type)
}

// Calls returns the calls, in a node, of the functions and methods of a name.
func Calls(in ast.Node, name string) (calls []*ast.CallExpr) {
	for node := range ast.Preorder(in) {
		if call, ok := node.(*ast.CallExpr); ok && NameOf(call).Name == name {
			calls = append(calls, call)
		}
	}
	return calls
}

// NameOf returns the name of what is called, which is blank if it has none.
func NameOf(call *ast.CallExpr) *ast.Ident {
	switch fun := call.Fun.(type) {
	case *ast.Ident:
		return fun
	case *ast.SelectorExpr:
		return fun.Sel
	}
	return &ast.Ident{}
}
