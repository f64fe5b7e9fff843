package applygen

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/packages"
	"k8s.io/apimachinery/pkg/runtime/schema"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
)

// Kind is a type with ObjectMeta that a marker, or a list type beside it, shows to be no mere template.
type Kind struct {
	schema.GroupVersionKind
	Type *types.TypeName
	// File is the absolute path of the file that declares it.
	File string
	// Plural is empty unless a marker gives it.
	Plural                             string
	IsNamespaced, HasStatusSubresource bool
	// IsEnabled is true if markers ask for its apply configuration, and IsOptedOut if its own refuses one.
	IsEnabled, IsOptedOut bool
	// Configuration is filled in by Generate, for a kind that is enabled.
	Configuration Configuration

	tags []string // what applyconfiguration-gen expects in the type's comment
}

// Configuration describes the apply configuration of a kind.
type Configuration struct {
	Package string
	// Status is the constructor of the status, or empty if that has no apply configuration in Package.
	Status string
	// These are true if the status has a list of metav1.Condition, and an int64, under the usual names.
	HasConditions, HasObservedGeneration bool
}

// apiPackage is a package with kinds.
type apiPackage struct {
	*loader.Package
	group, version       string
	outputDir, outputPkg string
	isSkipped            bool // by controller-gen, so that its kinds have no CRD
	declared             []Kind
	kinds                []Kind // those of the declared that are generated for
}

// KindsOf returns the kinds that a package has CRDs for. It must be loaded with its syntax and types.
func KindsOf(pkg *packages.Package) ([]Kind, error) {
	collector, err := newCollector()
	if err != nil {
		return nil, err
	}
	api, err := readKinds(collector, &loader.Package{Package: pkg}, pkg.Fset)
	if api == nil || api.isSkipped {
		return nil, err
	}
	return api.declared, nil
}

// readKinds returns nil for a package that has no kind of any group.
func readKinds(collector *markers.Collector, pkg *loader.Package, fset *token.FileSet) (*apiPackage, error) {
	pkgMarkers, err := markers.PackageMarkers(collector, pkg)
	if err != nil {
		return nil, err
	}
	group, hasGroup := pkgMarkers.Get("groupName").(string)
	version, _ := pkgMarkers.Get("versionName").(string)
	output, _ := pkgMarkers.Get(outputMarker).(string)
	output = cmp.Or(output, "applyconfiguration")
	api := &apiPackage{
		Package:   pkg,
		group:     group,
		version:   cmp.Or(version, pkg.Name),
		outputDir: filepath.Join(pkg.Dir, output),
		outputPkg: path.Join(pkg.PkgPath, output),
		isSkipped: pkgMarkers.Get(skipMarker) != nil,
	}

	wholePackage, _ := pkgMarkers.Get(generateMarker).(bool)
	err = markers.EachType(collector, pkg, func(info *markers.TypeInfo) {
		isMarked := slices.ContainsFunc([]string{rootMarker, resourceMarker, genclient},
			func(name string) bool { return info.Markers.Get(name) != nil })
		isEnabled, isExplicit := info.Markers.Get(generateMarker).(bool)
		name, _ := pkg.TypesInfo.Defs[info.RawSpec.Name].(*types.TypeName)
		if name == nil || name.IsAlias() || !embeds(name.Type(), objectMeta) {
			return
		}
		hasTypeMeta := embeds(name.Type(), typeMeta)
		if !isMarked && (!hasTypeMeta || !isEnabled && pkg.Types.Scope().Lookup(info.Name+"List") == nil) {
			return
		}
		resource, _ := info.Markers.Get(resourceMarker).(crdmarkers.Resource)
		kind := Kind{
			GroupVersionKind:     schema.GroupVersionKind{Group: group, Version: api.version, Kind: info.Name},
			Type:                 name,
			File:                 fset.File(name.Pos()).Name(),
			Plural:               resource.Path,
			IsNamespaced:         resource.Scope != "Cluster" && info.Markers.Get(nonNamespaced) == nil,
			HasStatusSubresource: info.Markers.Get(statusMarker) != nil,
			IsEnabled:            isEnabled || !isExplicit && isMarked && wholePackage,
			IsOptedOut:           isExplicit && !isEnabled,
			tags:                 clientTags(info.Markers),
		}
		if api.declared = append(api.declared, kind); kind.IsEnabled && hasTypeMeta {
			api.kinds = append(api.kinds, kind)
		}
	})
	switch {
	case err != nil || api.declared == nil || !hasGroup && api.kinds == nil:
		return nil, err
	case !hasGroup:
		return nil, loader.ErrFromNode(fmt.Errorf("package %s has no +groupName marker", pkg.Name), pkg.Syntax[0].Name)
	}
	return api, nil
}

// embeds reports whether t has TypeMeta or ObjectMeta, at any depth.
func embeds(t types.Type, name string) bool {
	field, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	return field != nil && isMeta(field.Type(), name)
}

// describeKinds returns the package's kinds, each with what was generated for it.
func (m *model) describeKinds() []Kind {
	kinds := slices.Clone(m.api.declared)
	for i, kind := range kinds {
		if !slices.ContainsFunc(m.api.kinds, func(other Kind) bool { return other.Type == kind.Type }) {
			continue
		}
		config := &kinds[i].Configuration
		config.Package = m.acPath
		field, _, _ := types.LookupFieldOrMethod(kind.Type.Type(), true, nil, "Status")
		if field == nil {
			continue
		}
		if status := m.structs[deref(field.Type()).String()]; status != nil && m.acs[status.Name] == m.acPath {
			has := func(name, goType string) bool {
				member, _, _ := types.LookupFieldOrMethod(field.Type(), true, nil, name)
				return member != nil && deref(member.Type()).Underlying().String() == goType
			}
			config.Status = status.Name.Name
			config.HasConditions, config.HasObservedGeneration = has("Conditions", "[]"+metaPackage+".Condition"), has("ObservedGeneration", "int64")
		}
	}
	return kinds
}
