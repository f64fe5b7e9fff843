package scaffolds

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"text/template"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

//go:embed templates
var templates embed.FS

func render[View fields | *controllerView](name string, view View) (string, error) {
	parsed, err := template.New(name).Funcs(machinery.DefaultFuncMap()).ParseFS(templates, "templates/"+name)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = parsed.Execute(&text, view)
	return text.String(), err
}

// goFile is a file of the controller's package. Its template holds what follows the imports.
type goFile struct {
	path, template string
}

// rendered hands a file to kubebuilder's machinery, which adds the licence and formats it.
type rendered struct {
	machinery.TemplateMixin
	machinery.BoilerplateMixin
	Text string
}

func (f *rendered) SetTemplateDefaults() error {
	f.TemplateBody, f.IfExistsAction = "{{ .Boilerplate }}\n\n{{ .Text }}", machinery.OverwriteFile
	return nil
}

func writeGoFiles(files afero.Fs, cfg config.Config, view *controllerView, goFiles []goFile) error {
	boilerplate, err := textfile.Read(files, "hack/boilerplate.go.txt")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	builders := make([]machinery.Builder, len(goFiles))
	for i, file := range goFiles {
		slog.Info(file.path)
		body, err := render(file.template, view)
		if err != nil {
			return err
		}
		used, err := view.Imports.usedBy(body)
		if err != nil {
			return fmt.Errorf("%s: %w", file.path, err)
		}
		if strings.HasSuffix(file.path, "_test.go") {
			used = append(used, importSpec{".", "github.com/onsi/ginkgo/v2"}, importSpec{".", "github.com/onsi/gomega"})
		}
		builder := &rendered{Text: fmt.Sprintf("package %s\n\n%s\n\n%s", view.Package, used.block(), body)}
		builder.Path, builders[i] = file.path, builder
	}
	return machinery.NewScaffold(machinery.Filesystem{FS: files},
		machinery.WithConfig(cfg), machinery.WithBoilerplate(boilerplate)).Execute(builders...)
}
