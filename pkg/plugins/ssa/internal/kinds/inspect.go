package kinds

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// Generated is what a reconciler can do with the apply configuration of one of the project's kinds.
type Generated struct {
	Package    string
	APIPackage string
	Namespaced bool
	// Status is the constructor of the status. It is empty if the kind has none.
	Status                               string
	HasConditions, HasObservedGeneration bool
}

var (
	statusSetter     = regexp.MustCompile(`\) WithStatus\(value \*(\w+)ApplyConfiguration\)`)
	conditionsSetter = regexp.MustCompile(`\) WithConditions\(values \.\.\.\*\w+\.ConditionApplyConfiguration\)`)
	extractParameter = regexp.MustCompile(`(?m)^func Extract\w+From\(\w+ \*(\w+)\.`)
)

// Inspect finds the generated apply configuration of a kind, wherever the project's markers put it.
func Inspect(files afero.Fs, kind Kind) (*Generated, error) {
	var found *Generated
	err := project.Walk(files, func(file string) error {
		if found != nil || filepath.Base(file) != fileOf(kind.Kind) {
			return nil
		}
		src, err := afero.ReadFile(files, file)
		generated, ok := readConstructor(bytes.ReplaceAll(src, []byte("\r"), nil))
		if !ok || generated.GroupVersionKind != kind.GroupVersionKind || !bytes.Contains(src, []byte("by applygen")) {
			return err
		}
		found = &Generated{Namespaced: generated.Namespaced}
		if found.Package, err = project.ImportPath(files, filepath.Dir(file)); err != nil {
			return err
		}
		if alias := extractParameter.FindSubmatch(src); alias != nil {
			found.APIPackage = string(regexp.MustCompile(`\t` + string(alias[1]) + ` "([^"]+)"`).FindSubmatch(src)[1])
		}
		if setter := statusSetter.FindSubmatch(src); setter != nil {
			found.Status = string(setter[1])
			status, err := afero.ReadFile(files, path.Join(filepath.Dir(file), fileOf(found.Status)))
			found.HasConditions = conditionsSetter.Match(status)
			found.HasObservedGeneration = bytes.Contains(status, []byte(") WithObservedGeneration(value int64)"))
			return err
		}
		return nil
	})
	if err == nil && found == nil {
		err = fmt.Errorf("no apply configuration was generated for %s; its type needs the marker +kubebuilder:ac:generate=true", kind)
	}
	return found, err
}

func fileOf(typeName string) string {
	return strings.ReplaceAll(strings.ToLower(typeName), "_", "-") + ".go"
}
