package kinds

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"
)

const clientGoACs = "k8s.io/client-go/applyconfigurations"

// Kind is a kind that can be applied.
type Kind struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	// Package is the import path of its Go type, and Alias the name to import that by.
	Package, Alias string
	// ACPackage is that of its apply configuration. It is empty for a kind of the project: see Inspect.
	ACPackage string
	// ShortGroup is the group as the project or client-go names its folder, such as core or rbac.
	ShortGroup string
}

// String returns the form that a Catalog resolves without doubt.
func (k Kind) String() string { return path.Join(k.GroupVersion().String(), k.Kind) }

// IsBuiltin reports whether Kubernetes defines the kind.
func (k Kind) IsBuiltin() bool { return strings.HasPrefix(k.Package, "k8s.io/api/") }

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

// constructor matches the generated function that starts the apply configuration of a kind.
var constructor = regexp.MustCompile(
	`(?m)^func (\w+)\(name(, namespace)? string\) [^\n]*\n(?:\t[^\n]*\n)*?\tb\.WithAPIVersion\("([^"]+)"\)`)

// readConstructor returns the kind that a generated file is for, if any.
func readConstructor(src []byte) (Kind, bool) {
	match := constructor.FindSubmatch(src)
	if match == nil {
		return Kind{}, false
	}
	return Kind{
		GroupVersionKind: schema.FromAPIVersionAndKind(string(match[3]), string(match[1])),
		Namespaced:       len(match[2]) > 0,
	}, true
}

func readBuiltins() ([]Kind, error) {
	cmd := exec.Command("go", "list", "-find", "-f", "{{.Dir}}", clientGoACs+"/meta/v1")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	dir, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("cannot find the project's k8s.io/client-go: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	root := filepath.Join(strings.TrimSpace(string(dir)), "..", "..")
	var all []Kind
	err = filepath.WalkDir(root, func(file string, _ os.DirEntry, err error) error {
		rel, _ := filepath.Rel(root, filepath.Dir(file))
		group, version, isVersioned := strings.Cut(filepath.ToSlash(rel), "/")
		if err != nil || !isVersioned || filepath.Ext(file) != ".go" {
			return err
		}
		src, err := os.ReadFile(file)
		// An Eviction is a request, not a stored object.
		if kind, ok := readConstructor(src); ok && kind.Kind != "Eviction" {
			plural, _ := meta.UnsafeGuessKindToResource(kind.GroupVersionKind)
			kind.Plural, kind.ShortGroup, kind.Alias = plural.Resource, group, group+version
			kind.Package, kind.ACPackage = path.Join("k8s.io/api", group, version), path.Join(clientGoACs, group, version)
			all = append(all, kind)
		}
		return err
	})
	return all, err
}
