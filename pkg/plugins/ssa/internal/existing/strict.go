package existing

import (
	_ "embed"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

const (
	mainFile     = "cmd/main.go"
	strictOption = "NewClient: newClient(*strictValidation),"
	strictFlag   = `strictValidation := flag.Bool("strict-validation", true,
	"Refuse to write fields that the cluster does not know. Turn it off while a CRD is older than the manager.")`
)

//go:embed strict_client.go.tmpl
var strictClient string

var strictImports = []struct{ Name, Path string }{
	{"metav1", "k8s.io/apimachinery/pkg/apis/meta/v1"},
	{"rest", "k8s.io/client-go/rest"},
	{"client", project.RuntimeModule + "/pkg/client"},
}

func importBlock() string {
	var lines strings.Builder
	for _, spec := range strictImports {
		fmt.Fprintf(&lines, "%s %q\n", spec.Name, spec.Path)
	}
	return "import (\n" + lines.String() + ")"
}

// AddStrictValidation wraps the manager's client. If it cannot do so safely, the error holds the lines to add.
func AddStrictValidation(files afero.Fs) error {
	file, err := gosource.Parse(files, mainFile)
	if err == nil {
		if err = wrapClient(file); err == nil {
			return file.Save(files)
		}
	}
	return fmt.Errorf("%s is left alone: %w\n\nAdd these imports:\n\n%s\n\nBefore flag.Parse():\n\n%s\n\n"+
		"In the manager's options:\n\n%s\n\nAnd this function:\n%s", mainFile, err,
		importBlock(), strictFlag, strictOption, strings.TrimSuffix(strictClient, "\n"))
}

func wrapClient(file *gosource.File) error {
	var parse, newManager []*ast.CallExpr
	names := map[string]bool{}
	for node := range ast.Preorder(file.File) {
		switch node := node.(type) {
		case *ast.Ident:
			names[node.Name] = true
		case *ast.CallExpr:
			switch name := types.ExprString(node.Fun); {
			case name == "flag.Parse" && file.ImportedAs("flag") == "flag":
				parse = append(parse, node)
			case strings.HasSuffix(name, ".NewManager") && len(node.Args) == 2:
				newManager = append(newManager, node)
			}
		}
	}
	switch {
	case names["WithFieldValidation"]:
		return nil
	case len(parse) != 1 || len(newManager) != 1:
		return errors.New("it does not call flag.Parse and ctrl.NewManager once each")
	case names["NewClient"] || names["newClient"] || names["strictValidation"]:
		return errors.New("it has a NewClient, newClient or strictValidation of its own")
	}
	options := managerOptions(file, parse[0], newManager[0])
	if options == nil || file.Line(options.Lbrace) == file.Line(options.Rbrace) ||
		len(options.Elts) > 0 && file.Line(options.Elts[len(options.Elts)-1].End()) == file.Line(options.Rbrace) {
		return errors.New("the manager's options are not a literal of several lines that follows flag.Parse in its function")
	}

	missing := map[string]string{}
	for _, spec := range strictImports {
		switch name := file.ImportedAs(spec.Path); {
		case name == spec.Name:
		case name != "" || names[spec.Name]:
			return fmt.Errorf("the name %s is not free for %s", spec.Name, spec.Path)
		default:
			missing[spec.Path] = spec.Name
		}
	}
	if err := file.EditImports(missing); err != nil {
		return err
	}
	file.InsertAbove(parse[0].Pos(), strings.Split(strictFlag, "\n")...)
	if len(options.Elts) > 0 { // the empty line spares its neighbours a new alignment
		file.InsertAbove(options.Rbrace, "")
	}
	file.InsertAbove(options.Rbrace, "\t"+strictOption)
	file.Replace(file.FileEnd, file.FileEnd, strictClient)
	return nil
}

// managerOptions returns the literal that newManager is given, if a variable declared beside parse is in scope there.
func managerOptions(file *gosource.File, parse, newManager *ast.CallExpr) *ast.CompositeLit {
	for _, decl := range file.Decls {
		function, ok := decl.(*ast.FuncDecl)
		if !ok || function.Body == nil {
			continue
		}
		options, _ := newManager.Args[1].(*ast.CompositeLit)
		parsed := false
		for _, statement := range function.Body.List {
			switch statement := statement.(type) {
			case *ast.ExprStmt:
				parsed = parsed || statement.X == parse
			case *ast.AssignStmt:
				if types.ExprString(statement.Lhs[0]) == types.ExprString(newManager.Args[1]) {
					options, _ = statement.Rhs[0].(*ast.CompositeLit)
				}
			}
		}
		if parsed && options != nil && parse.End() < options.Pos() && options.End() < function.End() {
			return options
		}
	}
	return nil
}
