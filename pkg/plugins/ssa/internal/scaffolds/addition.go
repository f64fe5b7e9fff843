package scaffolds

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/copies"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/emit"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/existing"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/roles"
)

// Addition gives more children to a controller that exists.
type Addition struct {
	Config  config.Config
	Catalog *kinds.Catalog
	Setup   project.Setup
	// Existing are the children that it was given by --owns.
	Existing, Owned []kinds.Child
	Manifests       *Manifests
}

// Write adds the builders, the fields of the spec that they read, and their place in the controller.
func (a *Addition) Write(files afero.Fs) error {
	view, typesFile, err := a.newView(files)
	if err != nil {
		return err
	}
	if err := view.checkChildren(); err != nil {
		return err
	}
	missing := view.missingFields(a.Existing)
	if missing != nil {
		if err := extendSpec(files, typesFile, view.Parent.Kind.Kind, missing); err != nil {
			return err
		}
	}
	var generated []project.Kind
	if existing.HasGenerator(files) && (missing != nil || slices.ContainsFunc(a.Owned, func(child kinds.Child) bool { return !child.IsBuiltin() })) {
		if generated, err = existing.Generate(files); err != nil {
			return err
		}
	}
	if err := view.complete(files, a.Existing, generated); err != nil {
		return err
	}
	for _, child := range view.children(func(c childView) bool { return c.manifest == nil }) {
		if view.declared.Has(child.Builder) {
			return fmt.Errorf("there is a %s already; give the new child a name of its own, as in %s=NAME", child.Builder, child.Kind.Kind)
		} else if child.advice != "" {
			slog.Warn(child.Kind.Kind + ": " + child.advice)
		} else if !child.IsBuiltin() && child.Package != view.Parent.Package {
			slog.Warn("If the controller's tests do not know " + child.Kind.Kind + " yet, call AddToScheme of " + child.Package + " in suite_test.go")
		}
	}

	w := newWiring(view, a.Setup)
	goFiles, err := view.childFiles(files, w.list == nil)
	if err := errors.Join(err, w.wire()); err != nil {
		return err
	}
	noteOtherRelease(files)
	return errors.Join(a.Setup.Package.Save(files), writeGoFiles(files, view, goFiles))
}

func noteOtherRelease(files afero.Fs) {
	if runtime, _ := project.FindRuntime(files); !runtime.IsCopy() {
		return
	}
	if plan, err := copies.Plan(files); err == nil && len(plan.Write) > 0 {
		slog.Info(project.ApplyDir + " is of another release, and stays so; `edit --ssa` refreshes it")
	}
}

// newView also returns the file of the kind's spec, if that is the project's.
func (a *Addition) newView(files afero.Fs) (view *controllerView, typesFile string, err error) {
	s := a.Setup
	view = &controllerView{
		Controller: Controller{Name: s.Name, Owned: a.Owned, Manifests: a.Manifests},
		Package:    s.Func.File.Name.Name,
		Prefix:     emit.LowerCamel(cmp.Or(strings.TrimSuffix(s.Type, "Reconciler"), s.Kind)),
		RBACScope:  roles.Scope(a.Config),
		stem:       strings.TrimSuffix(strings.TrimSuffix(s.File, ".go"), "_controller"),
	}
	declared, loadErr := project.Kinds(files)
	for _, kind := range declared {
		if kind.Kind == s.Kind && kind.Type.Pkg().Path() == s.KindPackage {
			view.Parent.Kind = kinds.OfProject(kind)
			typesFile, err = project.FileOf(kind)
			view.spec = readSpec(files, typesFile, kind.Kind)
			return view, typesFile, err
		}
	}
	if module, _ := project.ImportPath(files, "."); loadErr != nil && strings.HasPrefix(s.KindPackage, module+"/") {
		return nil, "", loadErr
	}
	others, err := a.Catalog.Builtins()
	resources, _ := a.Config.GetResources() // which cannot fail in version 3
	for _, res := range resources {
		others = append(slices.Clip(others), kinds.OfResource(res))
	}
	if i := slices.IndexFunc(others, func(kind kinds.Kind) bool { return kind.Kind == s.Kind && kind.Package == s.KindPackage }); i >= 0 {
		view.Parent.Kind = others[i]
		return view, "", err
	}
	return nil, "", errors.Join(err, fmt.Errorf("%s of %s is neither built in, nor the project's, nor in PROJECT", s.Kind, s.KindPackage))
}

// missingFields returns those that the new builders read and the spec lacks. They are optional, since the kind may have objects.
func (v *controllerView) missingFields(earlier []kinds.Child) (missing []field) {
	if v.spec == nil {
		return nil
	}
	for _, b := range builders {
		v.Fields = append(v.Fields, slices.DeleteFunc(slices.Clone(b.fields), func(f field) bool { return v.spec[f.Name].Type != f.Type })...)
	}
	for _, child := range v.Owned {
		if i := builderIndex(child, slices.Concat(earlier, v.Owned)); i < len(builders) && v.canRead(builders[i].fields, true) {
			for _, f := range builders[i].fields {
				if f.IsRequired = false; !v.HasField(f.Name) {
					missing, v.Fields = append(missing, f), append(v.Fields, f)
				}
			}
		}
	}
	if v.Manifests != nil {
		missing = v.Manifests.parameterize(sets.New(slices.Collect(maps.Keys(v.spec))...))
	}
	return missing
}

func extendSpec(files afero.Fs, path, kind string, fields []field) error {
	file, err := gosource.Parse(files, path)
	if err != nil {
		return err
	}
	end := file.Struct(kind + "Spec").Fields.Closing
	if err := addFields(file, end, end, fields); err != nil {
		return err
	}
	return gosource.Package{file}.Save(files)
}
