package scaffolds

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/emit"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/roles"
)

const controllerDir = "internal/controller"

// Controller holds the options of a reconciler.
type Controller struct {
	CustomName  string // the value of --controller-name
	Name        string // as controller-runtime knows it
	FieldOwner  string
	Finalizer   bool
	MigrateFrom []string
	Owned       []kinds.Child
	Overrides   *Overrides // nil without --overrides
	Manifests   *Manifests // nil without --from or --chart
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
	if err := a.checkOverrides(files, options.Overrides); err != nil {
		return err
	}
	typeName := resource.NormalizeReconcilerName(options.CustomName, res.Kind)
	dir := filepath.Join(controllerDir, a.groupDir())
	view := &controllerView{
		Controller:    options,
		Package:       "controller",
		Type:          typeName,
		Prefix:        emit.LowerCamel(strings.TrimSuffix(typeName, "Reconciler")),
		Parent:        kindView{Kind: parent},
		isOwnKind:     res.HasAPI() || a.existing != nil,
		IsNew:         res.HasAPI(),
		FinalizerName: cmp.Or(a.Config.GetDomain(), a.Config.GetProjectName()) + "/" + options.Name,
		RBACScope:     roles.Scope(a.Config),
		stem:          filepath.Join(dir, cmp.Or(resource.NormalizeFileName(options.CustomName), strings.ToLower(res.Kind))),
		testFile:      filepath.Join(dir, strings.ToLower(res.Kind)+"_controller_test.go"),
	}
	a.controller = view
	if a.groupDir() != "" {
		view.Package = res.PackageName()
	}
	if view.isOwnKind {
		view.FinalizerName = res.QualifiedGroup() + "/" + cmp.Or(options.CustomName, strings.ToLower(res.Kind))
	}
	if faults := validation.IsQualifiedName(view.FinalizerName); options.Finalizer && faults != nil {
		return fmt.Errorf("--finalizer: the name would be %q, which is invalid: %s", view.FinalizerName, faults[0])
	}
	view.testBefore, _ = afero.ReadFile(files, view.testFile) // nil if there is none
	// go/v4 replaces a controller only when it is forced to, and its builders then go with it.
	hasBuilders, _ := afero.Exists(files, view.childrenFile())
	replacing, _ := afero.Exists(files, view.stem+"_controller.go")
	if builders, err := gosource.Parse(files, view.childrenFile()); err == nil {
		view.hadChildren = replacing && gosource.Package{builders}.Names().Has(view.Prefix+"Children")
	}
	if hasBuilders && (len(options.Owned) > 0 || options.Manifests != nil) && !view.hadChildren {
		return fmt.Errorf("%s is where the builders of the children go; move or rename it", view.childrenFile())
	}
	if options.Manifests != nil && options.Manifests.chart == nil && view.IsNew {
		a.fields = options.Manifests.parameterize(sets.New(namespaceField.Name))
	}
	return view.checkChildren()
}

func (v *controllerView) checkChildren() error {
	for _, child := range v.Owned {
		if err := v.checkChild(child); err != nil {
			return fmt.Errorf("--owns: %w", err)
		}
	}
	return v.checkManifests()
}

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
	if view.hadChildren {
		if err := errors.Join(view.removeChildFiles(files), files.RemoveAll(view.stem+"_golden_test.go")); err != nil {
			return err
		}
	}
	if err := view.complete(files, nil, generated); err != nil {
		return err
	}
	view.Fields = a.fields
	a.explainStatus()

	controller, err := render("controller.go.tmpl", view)
	goFiles := []goFile{{view.stem + "_controller.go", controller}}
	if path := view.freeTestFile(files); path != "" {
		test, testErr := render("controller_test.go.tmpl", view)
		goFiles, err = append(goFiles, goFile{path, test}), errors.Join(err, testErr)
	}
	if len(view.Children) > 0 {
		children, childErr := view.childFiles(files, true)
		goFiles, err = append(goFiles, children...), errors.Join(err, childErr)
	}
	if len(view.Children) > 0 && view.IsNew {
		test, testErr := render("golden_test.go.tmpl", view)
		goFiles, err = append(goFiles, goFile{view.stem + "_golden_test.go", test}), errors.Join(err, testErr, makefile.AddGolden(files))
	}
	if err != nil {
		return err
	}
	return writeGoFiles(files, view, goFiles)
}
