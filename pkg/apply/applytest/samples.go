package applytest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/golden"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Sample is one parent in a folder of samples.
type Sample[Parent any] struct {
	// Name is the file's name, with a number if the file has several objects.
	Name   string
	Parent *Parent
	// Fixtures are the objects of other kinds in the same file, and the parents that stand before this one.
	Fixtures *Fixtures
}

// Samples returns the objects of a Go type's kind in a folder, such as config/samples. The namespace defaults to "default".
// It fails for a field that the type does not have, and if there is no such object.
func Samples[Parent any](dir string, version schema.GroupVersion) (samples []Sample[Parent], err error) {
	want := version.WithKind(reflect.TypeFor[Parent]().Name())
	files, err := fs.Glob(os.DirFS(dir), "*.y*ml")
	for _, file := range files {
		documents, err := readDocuments(filepath.Join(dir, file))
		if err != nil {
			return nil, err
		}
		var fixtures []fixture
		var parents []*unstructured.Unstructured
		for _, document := range documents {
			document.SetNamespace(cmp.Or(document.GetNamespace(), metav1.NamespaceDefault))
			if document.GroupVersionKind() == want {
				parents = append(parents, document)
			} else if document.GroupVersionKind().GroupKind() != want.GroupKind() {
				fixtures = append(fixtures, fixture{object: document})
			}
		}
		for i, document := range parents {
			// A file may hold several forms of one parent.
			fixtures = slices.DeleteFunc(slices.Clone(fixtures), func(f fixture) bool { return golden.Name(f.object.Object) == golden.Name(document.Object) })
			sample := Sample[Parent]{Name: file, Parent: new(Parent), Fixtures: &Fixtures{slices.Clone(fixtures)}}
			if i > 0 {
				sample.Name = fmt.Sprintf("%s_%d.yaml", strings.TrimSuffix(file, filepath.Ext(file)), i+1)
			}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(document.Object, sample.Parent, true); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			samples = append(samples, sample)
			fixtures = append(fixtures, fixture{object: document, isParent: true})
		}
	}
	if err == nil && samples == nil {
		err = fmt.Errorf("%s has no sample of %s", dir, want.Kind)
	}
	return samples, err
}

func readDocuments(path string) (all []*unstructured.Unstructured, err error) {
	text, err := os.ReadFile(path)
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); err == nil; {
		var document []byte
		var fields content.Map
		if document, err = reader.Read(); err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		if err == nil {
			err = utiljson.Unmarshal(document, &fields)
		}
		if fields != nil {
			all = append(all, &unstructured.Unstructured{Object: fields})
		}
	}
	if errors.Is(err, io.EOF) {
		return all, nil
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}
