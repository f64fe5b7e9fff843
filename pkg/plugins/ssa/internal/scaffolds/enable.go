package scaffolds

import (
	"errors"
	"slices"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/projectfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// Enable gives kinds that exist the markers, and the entry in PROJECT, that go/v4 gives a new SSA kind.
func Enable(files afero.Fs, cfg config.Config, selected []kinds.Declaration) error {
	var packages []*kinds.Package
	for _, kind := range selected {
		if !slices.Contains(packages, kind.Owner) {
			packages = append(packages, kind.Owner)
		}
		markKind(kind)
	}
	for _, pkg := range packages {
		// With a marker that is there, the other kinds are already as the user wants them.
		if pkg.Markers.Find(gosource.GenerateMarker) == nil {
			pkg.GroupFile.InsertAbove(pkg.Markers.Find(gosource.GroupMarker).Pos(), "// +"+gosource.GenerateMarker+"=true")
			for _, kind := range pkg.Kinds {
				isSelected := slices.ContainsFunc(selected, func(other kinds.Declaration) bool { return other.Kind == kind.Kind })
				if !isSelected && kind.Markers.Find(gosource.GenerateMarker) == nil {
					addMarker(kind, gosource.GenerateMarker+"=false")
				}
			}
		}
		for _, file := range pkg.Files {
			if err := file.Save(files); err != nil {
				return err
			}
		}
	}
	return record(files, cfg, selected)
}

func markKind(kind kinds.Declaration) {
	if kind.Markers.Find(gosource.ClientMarker) == nil {
		addMarker(kind, gosource.ClientMarker)
	}
	if !kind.Namespaced && kind.Markers.Find("genclient:nonNamespaced") == nil {
		addMarker(kind, "genclient:nonNamespaced")
	}
	if marker := kind.Markers.Find(gosource.GenerateMarker); marker == nil {
		addMarker(kind, gosource.GenerateMarker+"=true")
	} else if kind.Markers.Value(gosource.GenerateMarker) == "false" {
		kind.File.Replace(marker.Pos(), marker.End(), "// +"+gosource.GenerateMarker+"=true")
	}
}

// addMarker joins a comment that is there. One more above the type would push another out of controller-gen's sight.
func addMarker(kind kinds.Declaration, marker string) {
	at := kind.Pos
	if root := kind.Markers.Find(gosource.RootMarker); root != nil {
		at = root.Pos()
	} else if len(kind.Markers) > 0 {
		at = kind.Markers[0].Pos()
	}
	kind.File.InsertAbove(at, "// +"+marker)
}

func record(files afero.Fs, cfg config.Config, selected []kinds.Declaration) error {
	resources, err := cfg.GetResources()
	for _, res := range resources {
		if res.HasAPI() && !res.API.SSA && slices.ContainsFunc(selected, func(kind kinds.Declaration) bool {
			return kind.GroupVersionKind == kinds.OfResource(res).GroupVersionKind
		}) {
			res.API.SSA = true
			err = errors.Join(err, cfg.UpdateResource(res), projectfile.MarkSSA(files, res.GVK))
		}
	}
	return err
}
