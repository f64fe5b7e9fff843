package scaffolds

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/spf13/afero"
	goimports "golang.org/x/tools/imports"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

//go:embed templates
var templates embed.FS

// render runs a template, which may include those of the children by name.
func render[View []field | *controllerView | childView | overridesView](name string, view View) (string, error) {
	all := template.New(name).Funcs(machinery.DefaultFuncMap())
	execute := func(name string, data reflect.Value) (string, error) {
		var text strings.Builder
		err := all.ExecuteTemplate(&text, name, data)
		return text.String(), err
	}
	all.Funcs(template.FuncMap{"include": func(name string, data reflect.Value) (string, error) { return execute(name+".go.tmpl", data) }})
	if _, err := all.ParseFS(templates, "templates/*.tmpl", "templates/children/*"); err != nil {
		return "", err
	}
	return execute(name, reflect.ValueOf(view))
}

// goFile is a file of the controller's package. Its body is what follows the imports.
type goFile struct {
	path, body string
}

func writeGoFiles(files afero.Fs, view *controllerView, goFiles []goFile) error {
	licence, err := textfile.Read(files, "hack/boilerplate.go.txt")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	licence = strings.ReplaceAll(licence, " YEAR", " "+strconv.Itoa(time.Now().Year()))
	goimports.LocalPrefix = view.module // as kubebuilder sets it, but only in its own process
	for _, file := range goFiles {
		slog.Info(file.path)
		directive := ""
		if view.Manifests != nil && strings.HasPrefix(file.path, view.stem+"_children") {
			directive = "//nolint:goconst // Strings repeat as they do in the manifests.\n"
		}
		candidates := view.Imports
		if strings.Contains(file.body, "Describe(") { // goimports never removes a dot import.
			candidates = append(slices.Clone(candidates), importSpec{".", "github.com/onsi/ginkgo/v2"}, importSpec{".", "github.com/onsi/gomega"})
		}
		// This drops the imports that the file does not use.
		src, err := goimports.Process(file.path, fmt.Appendf(nil, "%s\n\n%spackage %s\n\n%s\n\n%s", licence, directive, view.Package, candidates.block(), file.body), nil)
		if err == nil {
			err = atomicfile.Write(files, file.path, src, machinery.DefaultFilePermission)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
