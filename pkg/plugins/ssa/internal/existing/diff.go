package existing

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

const diffDir = project.ApplyDir + "/diff"

// addDiff has main make its manager through the package diff, and gives the Makefile its target. Once that target
// is there, main is the user's again. What cannot be done is told, and is no failure: the operator works without it.
func addDiff(files afero.Fs, applyPackage string) error {
	if makefile.HasDiff(files) {
		return nil
	}
	diffPackage := applyPackage + "/diff"
	file, err := findMain(files, diffPackage)
	if err == nil && file.ImportedAs(diffPackage) == "" {
		err = callDiff(files, file, diffPackage)
	}
	if err != nil {
		slog.Warn(fmt.Sprintf("`make diff` is not added, as %v. Where the manager is made, import %q, call diff.NewManager and "+
			"diff.GetConfigOrDie in the place of controller-runtime's, and run the program with --diff", err, diffPackage))
	} else if err := makefile.AddDiff(files, filepath.Dir(file.Path)); err != nil {
		slog.Warn(fmt.Sprintf("`make diff` is not added, as %v. Run the program with --diff", err))
	}
	return project.Walk(files, func(path string) error {
		if src, _ := afero.ReadFile(files, path); ownConfig.Match(src) {
			slog.Warn(path + " loads a kubeconfig of its own. A diff does not hold back the writes of a client that is made from it")
		}
		return nil
	})
}

var ownConfig = regexp.MustCompile(`\bclientcmd\.(?:RESTConfigFromKubeConfig|BuildConfigFrom|New\w*ClientConfig)`)

// findMain returns the file of a program that makes a manager: the one that kubebuilder scaffolds, or else the only one.
func findMain(files afero.Fs, diffPackage string) (*gosource.File, error) {
	var found []*gosource.File
	err := project.Walk(files, func(path string) error {
		if isMain, _ := afero.FileContainsBytes(files, path, []byte("package main")); isMain {
			if file, err := gosource.Parse(files, path); err == nil && (managerCalls(file) != nil || file.ImportedAs(diffPackage) != "") {
				found = append(found, file)
			}
		}
		return nil
	})
	switch i := slices.IndexFunc(found, func(file *gosource.File) bool { return file.Path == mainFile }); {
	case err != nil:
		return nil, err
	case i >= 0 || len(found) == 1:
		return found[max(i, 0)], nil
	case found == nil:
		return nil, errors.New("no main package calls ctrl.NewManager")
	}
	return nil, errors.New("several programs make a manager")
}

// callsOf returns the calls in a file of a function of controller-runtime, whose package is named by its folder there.
func callsOf(file *gosource.File, folder, name string) []*ast.CallExpr {
	return slices.DeleteFunc(gosource.Calls(file.File, name), func(call *ast.CallExpr) bool {
		return types.ExprString(call.Fun) != file.ImportedAs(project.RuntimeModule+folder)+"."+name
	})
}

func managerCalls(file *gosource.File) []*ast.CallExpr {
	if calls := slices.Concat(callsOf(file, "", "NewManager"), callsOf(file, "/pkg/manager", "New")); len(calls) > 0 {
		return calls
	}
	return nil
}

func callDiff(files afero.Fs, file *gosource.File, importPath string) error {
	name := "diff"
	uses := map[string]int{}
	for node := range ast.Preorder(file.File) {
		if ident, ok := node.(*ast.Ident); ok && ident.Name == name {
			name = "ssadiff"
		} else if selector, ok := node.(*ast.SelectorExpr); ok {
			uses[types.ExprString(selector.X)]++
		}
	}
	managers := managerCalls(file)
	if len(managers) > 1 {
		return fmt.Errorf("%s makes several managers", file.Path)
	}
	var unused []string
	for _, call := range slices.Concat(managers, callsOf(file, "", "GetConfigOrDie"), callsOf(file, "/pkg/client/config", "GetConfigOrDie")) {
		pkg, function, _ := strings.Cut(types.ExprString(call.Fun), ".")
		if call == managers[0] {
			function = "NewManager"
		}
		file.Replace(call.Fun.Pos(), call.Fun.End(), name+"."+function)
		if uses[pkg]--; uses[pkg] == 0 {
			unused = append(unused, file.ImportPath(pkg))
		}
	}
	for _, call := range slices.Concat(gosource.Calls(file.File, "GetConfig"), gosource.Calls(file.File, "InClusterConfig"), gosource.Calls(file.File, "BuildConfigFromFlags")) {
		if pkg, _, _ := strings.Cut(types.ExprString(call.Fun), "."); file.ImportPath(pkg) != "" {
			return fmt.Errorf("%s:%d loads a configuration whose clients a diff could not hold back", file.Path, file.Line(call.Pos()))
		}
	}
	if err := file.EditImports(map[string]string{importPath: name}, unused...); err != nil {
		return err
	}
	return file.Save(files)
}
