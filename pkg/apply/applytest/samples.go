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

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Sample is one parent in a folder of samples.
type Sample[Parent any] struct {
	// Name is the file's name, with a number if the file has several objects.
	Name   string
	Parent *Parent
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
		name := file
		for i, document := range slices.DeleteFunc(documents, func(u *unstructured.Unstructured) bool { return u.GroupVersionKind() != want }) {
			if i > 0 {
				name = fmt.Sprintf("%s_%d.yaml", strings.TrimSuffix(file, filepath.Ext(file)), i+1)
			}
			document.SetNamespace(cmp.Or(document.GetNamespace(), metav1.NamespaceDefault))
			samples = append(samples, Sample[Parent]{name, new(Parent)})
			if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(document.Object, samples[len(samples)-1].Parent, true); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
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
