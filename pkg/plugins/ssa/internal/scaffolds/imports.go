package scaffolds

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

type importSpec struct {
	Name, Path string
}

// String returns the line of an import block.
func (s importSpec) String() string {
	if s.Name == path.Base(s.Path) {
		return strconv.Quote(s.Path)
	}
	return s.Name + " " + strconv.Quote(s.Path)
}

// imports are those that a template may use. Each file keeps the ones that it does.
type imports []importSpec

func newImports(applyPackage string) imports {
	return imports{
		{"cmp", "cmp"},
		{"context", "context"},
		{"errors", "errors"},
		{"maps", "maps"},
		{"slices", "slices"},
		{"strconv", "strconv"},
		{"strings", "strings"},
		{"testing", "testing"},
		{"time", "time"},
		{"appsv1", "k8s.io/api/apps/v1"},
		{"corev1", "k8s.io/api/core/v1"},
		{"apierrors", "k8s.io/apimachinery/pkg/api/errors"},
		{"meta", "k8s.io/apimachinery/pkg/api/meta"},
		{"resource", "k8s.io/apimachinery/pkg/api/resource"},
		{"metav1", "k8s.io/apimachinery/pkg/apis/meta/v1"},
		{"unstructured", "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"},
		{"labels", "k8s.io/apimachinery/pkg/labels"},
		{"runtime", "k8s.io/apimachinery/pkg/runtime"},
		{"intstr", "k8s.io/apimachinery/pkg/util/intstr"},
		{"batchv1ac", "k8s.io/client-go/applyconfigurations/batch/v1"},
		{"appsv1ac", "k8s.io/client-go/applyconfigurations/apps/v1"},
		{"corev1ac", "k8s.io/client-go/applyconfigurations/core/v1"},
		{"metav1ac", "k8s.io/client-go/applyconfigurations/meta/v1"},
		{"ptr", "k8s.io/utils/ptr"},
		{"ctrl", "sigs.k8s.io/controller-runtime"},
		{"client", "sigs.k8s.io/controller-runtime/pkg/client"},
		{"controllerutil", "sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"},
		{"reconcile", "sigs.k8s.io/controller-runtime/pkg/reconcile"},
		{"metricsserver", "sigs.k8s.io/controller-runtime/pkg/metrics/server"},
		{"apply", applyPackage},
		{"applytest", applyPackage + "/applytest"},
	}
}

func (all imports) block() string {
	lines := make([]string, len(all))
	for i, spec := range all {
		lines[i] = spec.String()
	}
	return "import (\n" + strings.Join(lines, "\n") + "\n)"
}

func (all imports) has(name string) bool {
	return slices.ContainsFunc(all, func(spec importSpec) bool { return spec.Name == name })
}

// add imports a kind's packages. A project's group may be named like a built-in one, such as apps.
func (all *imports) add(kind kinds.Kind) kindView {
	view := kindView{Kind: kind, API: all.name(kind.Package, kind.Alias, "api"+kind.Version)}
	if kind.ACPackage != "" {
		view.AC = all.name(kind.ACPackage, view.API+"ac", view.API+"apply")
	}
	return view
}

// nameOf imports a package of Kubernetes under its group and version.
func (all *imports) nameOf(importPath string) string {
	name := path.Base(path.Dir(importPath)) + path.Base(importPath)
	if strings.Contains(importPath, "/applyconfigurations/") {
		name += "ac"
	}
	return all.name(importPath, name, "k8s"+name)
}

func (all *imports) name(importPath, name, fallback string) string {
	if i := slices.IndexFunc(*all, func(spec importSpec) bool { return spec.Path == importPath }); i >= 0 {
		return (*all)[i].Name
	}
	name = strings.ToLower(name)
	for ; all.has(name); fallback += "x" {
		name = fallback
	}
	*all = append(*all, importSpec{name, importPath})
	return name
}
