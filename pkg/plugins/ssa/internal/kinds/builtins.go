package kinds

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
)

const clientGoACs = "k8s.io/client-go/applyconfigurations"

// constructor matches client-go's function that starts the apply configuration of a kind.
var constructor = regexp.MustCompile(
	`(?m)^func (\w+)\(name(, namespace)? string\) [^\n]*\n(?:\t[^\n]*\n)*?\tb\.WithAPIVersion\("([^"]+)"\)`)

// readConstructor returns the kind that a file of client-go is for, if any.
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

// oldestServer is the minor version of the oldest Kubernetes that scaffolds are tested on.
const oldestServer = 31

// checkServed refuses a version of a built-in kind that no supported server has.
func checkServed(kind Kind, builtins []Kind) error {
	var current Kind
	for _, other := range builtins {
		// The kinds of the group extensions have all moved to others.
		if other.Kind == kind.Kind && (other.Group == kind.Group || kind.Group == "extensions") &&
			version.CompareKubeAwareVersionStrings(other.Version, cmp.Or(current.Version, kind.Version)) > 0 {
			current = other
		}
	}
	isGone := current.isStable() && strings.Contains(kind.Version, "alpha")
	obj, _ := clientgoscheme.Scheme.New(kind.GroupVersionKind) // nil if only the project's client-go has it
	if lifecycle, ok := obj.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
		_, minor := lifecycle.APILifecycleRemoved()
		isGone = minor <= oldestServer
	}
	switch {
	case !isGone:
		return nil
	case current == Kind{}:
		return fmt.Errorf("%s is no longer served", kind)
	}
	return fmt.Errorf("%s is no longer served; use %s", kind, current)
}
