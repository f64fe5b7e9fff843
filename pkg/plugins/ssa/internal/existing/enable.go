package existing

import (
	"errors"
	"fmt"
	"go/token"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/projectfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// Enable gives kinds that exist the markers, and the entry in PROJECT, that go/v4 gives a new SSA kind.
// declared holds at least all the kinds of their packages.
func Enable(files afero.Fs, cfg config.Config, selected, declared []project.Kind) error {
	for _, kind := range selected {
		if err := editKind(files, kind, markKind); err != nil {
			return err
		}
	}
	for _, kind := range selected {
		isNew, err := markPackage(files, kind)
		// With a marker that is there, the other kinds are already as the user wants them.
		for _, other := range declared {
			isSelected := slices.ContainsFunc(selected, func(k project.Kind) bool { return k.Type == other.Type })
			if err == nil && isNew && other.Type.Pkg() == kind.Type.Pkg() && !isSelected && !other.IsEnabled && !other.IsOptedOut {
				err = editKind(files, other, func(d declaration) { d.addMarker(gosource.GenerateMarker + "=false") })
			}
		}
		if err != nil {
			return err
		}
	}
	return record(files, cfg, selected)
}

// markPackage enables the package of a kind, and reports whether it had no such marker.
func markPackage(files afero.Fs, kind project.Kind) (isNew bool, err error) {
	path, err := project.FileOf(kind)
	if err != nil {
		return false, err
	}
	var groupFile *gosource.File
	for _, path := range project.SourceFiles(files, filepath.Dir(path)) {
		file, err := gosource.Parse(files, path)
		if err != nil || file.PackageMarkers().Find(gosource.GenerateMarker) != nil {
			return false, err
		}
		if groupFile == nil && file.PackageMarkers().Find(gosource.GroupMarker) != nil {
			groupFile = file
		}
	}
	if groupFile == nil {
		return false, fmt.Errorf("%s: put +%s above a package clause", filepath.Dir(path), gosource.GroupMarker)
	}
	groupFile.InsertAbove(groupFile.PackageMarkers().Find(gosource.GroupMarker).Pos(), "// +"+gosource.GenerateMarker+"=true")
	return true, groupFile.Save(files)
}

// declaration is a kind in its file.
type declaration struct {
	project.Kind
	file    *gosource.File
	pos     token.Pos
	markers gosource.Markers
}

func editKind(files afero.Fs, kind project.Kind, edit func(declaration)) error {
	path, err := project.FileOf(kind)
	if err != nil {
		return err
	}
	file, err := gosource.Parse(files, path)
	if err != nil {
		return err
	}
	for spec, markers := range file.Types() {
		if spec.Name.Name == kind.Kind {
			edit(declaration{kind, file, spec.Pos(), markers})
		}
	}
	return file.Save(files)
}

func markKind(d declaration) {
	if d.markers.Find(gosource.ClientMarker) == nil {
		d.addMarker(gosource.ClientMarker)
	}
	if !d.IsNamespaced && d.markers.Find("genclient:nonNamespaced") == nil {
		d.addMarker("genclient:nonNamespaced")
	}
	if marker := d.markers.Find(gosource.GenerateMarker); marker == nil {
		d.addMarker(gosource.GenerateMarker + "=true")
	} else if d.IsOptedOut {
		d.file.Replace(marker.Pos(), marker.End(), "// +"+gosource.GenerateMarker+"=true")
	}
}

// addMarker joins a comment that is there. One more above the type would push another out of controller-gen's sight.
func (d declaration) addMarker(marker string) {
	at := d.pos
	if root := d.markers.Find(gosource.RootMarker); root != nil {
		at = root.Pos()
	} else if len(d.markers) > 0 {
		at = d.markers[0].Pos()
	}
	d.file.InsertAbove(at, "// +"+marker)
}

func record(files afero.Fs, cfg config.Config, selected []project.Kind) error {
	if header, err := projectfile.ReadHeader(files); err != nil || !header.IsGoV4() {
		return err
	}
	resources, err := cfg.GetResources()
	for _, res := range resources {
		if res.HasAPI() && !res.API.SSA && slices.ContainsFunc(selected, func(kind project.Kind) bool {
			return kind.GroupVersionKind == kinds.OfResource(res).GroupVersionKind
		}) {
			res.API.SSA = true
			err = errors.Join(err, cfg.UpdateResource(res), projectfile.MarkSSA(files, res.GVK))
		}
	}
	return err
}
