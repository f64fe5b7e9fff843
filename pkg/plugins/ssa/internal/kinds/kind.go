package kinds

import (
	"cmp"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// Kind is a kind that can be applied.
type Kind struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	// Package is the import path of its Go type, and Alias the name to import that by.
	Package, Alias string
	// ACPackage is that of its apply configuration. For a kind of the project it is known once that is generated.
	ACPackage string
	// ShortGroup is the group as the project or client-go names its folder, such as core or rbac.
	ShortGroup string
}

// String returns the form that a Catalog resolves without doubt.
func (k Kind) String() string { return path.Join(k.GroupVersion().String(), k.Kind) }

// IsBuiltin reports whether Kubernetes defines the kind.
func (k Kind) IsBuiltin() bool { return strings.HasPrefix(k.Package, "k8s.io/api/") }

// Child is an object of a kind. It is named as its parent is, and then by a hyphen and Name if there is one.
type Child struct {
	Kind
	Name string
}

// String returns the form that a Catalog resolves without doubt.
func (c Child) String() string { return strings.TrimSuffix(c.Kind.String()+"="+c.Name, "=") }

// OfResource describes a resource of PROJECT.
func OfResource(res resource.Resource) Kind {
	return Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: res.QualifiedGroup(), Version: res.Version, Kind: res.Kind},
		Plural:           res.Plural,
		Namespaced:       !res.HasAPI() || res.API.Namespaced,
		Package:          res.Path,
		Alias:            res.ImportAlias(),
		ShortGroup:       res.Group,
	}
}

// OfProject describes a kind of the project's source.
func OfProject(kind project.Kind) Kind {
	short, _, _ := strings.Cut(kind.Group, ".")
	return Kind{
		GroupVersionKind: kind.GroupVersionKind,
		Plural:           cmp.Or(kind.Plural, resource.RegularPlural(kind.Kind)),
		Namespaced:       kind.IsNamespaced,
		Package:          kind.Type.Pkg().Path(),
		Alias:            resource.Resource{GVK: resource.GVK{Group: short, Version: kind.Version}}.ImportAlias(),
		ACPackage:        kind.Configuration.Package,
		ShortGroup:       short,
	}
}

func (k Kind) isStable() bool { return k.Version != "" && !strings.ContainsAny(k.Version, "ab") }
