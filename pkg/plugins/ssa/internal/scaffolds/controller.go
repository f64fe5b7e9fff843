package scaffolds

import (
	"bytes"
	"cmp"
	"fmt"
	"go/token"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

const controllerDir = "internal/controller"

// Controller holds the options of a reconciler.
type Controller struct {
	CustomName  string // the value of --controller-name
	Name        string // as controller-runtime knows it
	FieldOwner  string
	Finalizer   bool
	MigrateFrom []string
	Owned       []kinds.Kind
}

// PlanController checks the options, and notes which files exist before go/v4 writes.
func (a *API) PlanController(files afero.Fs, options Controller) error {
	res := a.Resource
	if token.IsKeyword(strings.ToLower(res.Kind)) {
		return fmt.Errorf("kubebuilder's own test names a variable after the kind, and %q is a keyword of Go; "+
			"choose another kind, or pass --controller=false and write the controller by hand", strings.ToLower(res.Kind))
	}
	parent, err := a.findParent(files)
	if err != nil {
		return err
	}
	typeName := resource.NormalizeReconcilerName(options.CustomName, res.Kind)
	dir := filepath.Join(controllerDir, a.groupDir())
	view := &controllerView{
		Controller:    options,
		Package:       "controller",
		Type:          typeName,
		Prefix:        lowerCamel(strings.TrimSuffix(typeName, "Reconciler")),
		Parent:        kindView{Kind: parent},
		isOwnKind:     res.HasAPI() || a.existing != nil,
		IsNew:         res.HasAPI(),
		FinalizerName: cmp.Or(a.Config.GetDomain(), a.Config.GetProjectName()) + "/" + options.Name,
		stem:          filepath.Join(dir, cmp.Or(resource.NormalizeFileName(options.CustomName), strings.ToLower(res.Kind))),
		testFile:      filepath.Join(dir, strings.ToLower(res.Kind)+"_controller_test.go"),
	}
	a.controller = view
	if a.groupDir() != "" {
		view.Package = res.PackageName()
	}
	if a.Config.IsNamespaced() {
		view.RBACScope = ",namespace=" + a.Config.GetProjectName() + "-system"
	}
	if view.isOwnKind {
		view.FinalizerName = res.QualifiedGroup() + "/" + cmp.Or(options.CustomName, strings.ToLower(res.Kind))
	}
	if faults := validation.IsQualifiedName(view.FinalizerName); options.Finalizer && faults != nil {
		return fmt.Errorf("--finalizer: the name would be %q, which is invalid: %s", view.FinalizerName, faults[0])
	}
	view.testBefore, _ = afero.ReadFile(files, view.testFile) // nil if there is none
	// go/v4 replaces a controller only when it is forced to, and its builders then go with it.
	builders, err := afero.ReadFile(files, view.childrenFile())
	replacing, _ := afero.Exists(files, view.stem+"_controller.go")
	view.hadChildren = replacing && bytes.Contains(builders, []byte("func "+view.Prefix+"Children("))
	if err == nil && len(options.Owned) > 0 && !view.hadChildren {
		return fmt.Errorf("%s is where the builders of the children go; move or rename it", view.childrenFile())
	}
	for _, kind := range options.Owned {
		switch {
		case kind.GroupKind() == view.Parent.GroupKind():
			return fmt.Errorf("--owns: a child takes its parent's name, so a %s cannot own a %[1]s", kind.Kind)
		case view.Parent.Namespaced && !kind.Namespaced && a.Config.IsNamespaced():
			return fmt.Errorf("--owns: %s is cluster-scoped, and the manager's role is for one namespace; "+
				"first run `edit --namespaced=false`", kind.Kind)
		}
	}
	return nil
}

func (v *controllerView) childrenFile() string { return v.stem + "_children.go" }

// freeTestFile returns where the tests go, or nothing if that would overwrite someone's.
// go/v4 names every controller's test after the kind, and keeps one that exists unless it is forced.
func (v *controllerView) freeTestFile(files afero.Fs) string {
	if now, _ := afero.ReadFile(files, v.testFile); now == nil || !bytes.Equal(now, v.testBefore) || v.IsNew && v.CustomName == "" {
		return v.testFile
	}
	if exists, _ := afero.Exists(files, v.stem+"_controller_test.go"); exists {
		return ""
	}
	return v.stem + "_controller_test.go"
}

func (a *API) writeController(files afero.Fs, generated []project.Kind) error {
	view := a.controller
	module, err := project.ImportPath(files, ".")
	if err != nil {
		return err
	}
	if err := view.complete(module, generated); err != nil {
		return err
	}
	view.Fields = a.fields
	a.explainStatus()

	goFiles := []goFile{{path: view.stem + "_controller.go", template: "controller.go.tmpl"}}
	if path := view.freeTestFile(files); path != "" {
		goFiles = append(goFiles, goFile{path: path, template: "controller_test.go.tmpl"})
	}
	if len(view.Children) > 0 {
		goFiles = append(goFiles, goFile{path: view.childrenFile(), template: "children.go.tmpl"})
	} else if view.hadChildren {
		if err := files.RemoveAll(view.childrenFile()); err != nil {
			return err
		}
	}
	return writeGoFiles(files, view, goFiles)
}
