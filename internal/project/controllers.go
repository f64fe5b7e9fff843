package project

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/afero"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
)

// Where a project has its copies of pkg/apply and pkg/apply/mutate.
const (
	ApplyDir  = "internal/apply"
	MutateDir = ApplyDir + "/mutate"
)

// Controller is a type with a Reconcile method.
type Controller struct {
	File, Type string
	// IsEmpty is true if Reconcile is as kubebuilder scaffolds it: it does nothing, and still has its TODO.
	IsEmpty bool
	// UsesApply is true if the file imports pkg/apply, from the project's copy or from a module.
	UsesApply bool
}

// Controllers finds the project's controllers. It skips a file that does not parse.
func Controllers(files afero.Fs) ([]Controller, error) {
	applyPackage, err := ApplyPackage(files)
	if err != nil {
		return nil, err
	}
	var all []Controller
	err = Walk(files, func(path string) error {
		if isCandidate, err := afero.FileContainsBytes(files, path, []byte("Reconcile(")); !isCandidate {
			return err
		}
		file, err := gosource.Parse(files, path)
		if err != nil {
			return nil
		}
		for _, decl := range file.Decls {
			if method, ok := decl.(*ast.FuncDecl); ok && method.Name.Name == "Reconcile" && method.Recv != nil && method.Body != nil {
				all = append(all, Controller{
					File:      path,
					Type:      strings.TrimPrefix(file.Text(method.Recv.List[0].Type), "*"),
					IsEmpty:   isEmpty(file, method.Body),
					UsesApply: file.ImportedAs(applyPackage) != "",
				})
			}
		}
		return nil
	})
	return all, err
}

func isEmpty(file *gosource.File, body *ast.BlockStmt) bool {
	for _, statement := range body.List {
		switch statement := statement.(type) {
		case *ast.AssignStmt:
			if file.Text(statement.Lhs[0]) != "_" {
				return false
			}
		case *ast.ReturnStmt:
			if len(statement.Results) != 2 || file.Text(statement.Results[1]) != "nil" {
				return false
			}
		default:
			return false
		}
	}
	return slices.ContainsFunc(file.Comments, func(comment *ast.CommentGroup) bool {
		return body.Pos() < comment.Pos() && comment.End() < body.End() && strings.HasPrefix(comment.Text(), "TODO(user)")
	})
}

// CheckControllerName refuses a value of --controller-name for which kubebuilder would, in silence, scaffold no controller.
func CheckControllerName(name string) error {
	if err := (resource.Controller{Name: name}).Validate(); name != "" && err != nil {
		return fmt.Errorf("--controller-name: %w", err)
	}
	return nil
}

// CheckManager refuses a name that cannot stand in managedFields.
func CheckManager(name string) error {
	if faults := metavalidation.ValidateFieldManager(name, nil); len(faults) > 0 {
		return fmt.Errorf("%q is invalid: %s", name, faults[0].Detail)
	}
	if !utf8.ValidString(name) || strings.TrimSpace(name) != name {
		return fmt.Errorf("%q is invalid: it must be UTF-8, with no space at either end", name)
	}
	return nil
}
