package applytest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/golden"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// UpdateVariable is the environment variable with which [CheckGolden] writes its file again. `make golden` sets it.
const UpdateVariable = "UPDATE_GOLDEN"

// CheckGolden fails if some children are not those in a file, and says which workloads would restart.
// It writes the file if there is none. No value of a Secret is written.
func CheckGolden(path string, children []runtime.ApplyConfiguration) error {
	objects := make([]golden.Object, len(children))
	for i, child := range children {
		var err error
		if objects[i], err = contentOf(child); err != nil {
			return err
		}
	}
	text, err := golden.Format(objects)
	if err != nil {
		return err
	}
	stored, err := readDocuments(path)
	before, after := state{}, state{}
	for _, obj := range stored {
		before[golden.Name(obj.Object)] = normalized(obj.Object)
	}
	for _, obj := range objects {
		after[golden.Name(obj)] = normalized(obj)
	}
	switch differences := before.differences(after); {
	case err == nil && differences == nil: // The file stays as it is, also if it was written in another way.
		return nil
	case errors.Is(err, fs.ErrNotExist) || os.Getenv(UpdateVariable) != "":
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, 0o644))
	case err != nil:
		return err
	default:
		return fmt.Errorf("the children differ from %s:\n%s\n%s\nIf that is intended, run `make golden`",
			path, strings.Join(differences, "\n"), restarts(before, after))
	}
}

func contentOf(child runtime.ApplyConfiguration) (content.Map, error) {
	if wrapped, hasOptions := child.(interface {
		Unwrap() runtime.ApplyConfiguration
	}); hasOptions {
		child = wrapped.Unwrap()
	}
	obj, err := typed.Unstructured(child)
	if err != nil {
		return nil, err
	}
	return obj.Object, nil
}

// normalized returns a built-in object as a server would read it, so that 0.5 equals 500m, and false equals nothing.
func normalized(fields content.Map) content.Map {
	obj, err := clientgoscheme.Scheme.New((&unstructured.Unstructured{Object: fields}).GroupVersionKind())
	if data, _ := json.Marshal(fields); err != nil || json.Unmarshal(data, obj) != nil {
		return fields
	}
	fields, _ = typed.ObjectContent(obj) // It was decoded from JSON.
	dropDefaultProtocols(fields)
	return fields
}

func dropDefaultProtocols(value content.Value) {
	maps.DeleteFunc(content.AsMap(value), func(key string, member content.Value) bool { return key == "protocol" && member == "TCP" })
	for _, member := range append(slices.Collect(maps.Values(content.AsMap(value))), content.AsList(value)...) {
		dropDefaultProtocols(member)
	}
}

// restarts names the workloads whose pod template changes, or whose configuration does under a checksum.
func restarts(before, after state) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		template := content.AsMap(content.Field(after[name], "spec", "template"))
		if template == nil || before[name] == nil {
			continue
		}
		hasChanged := !reflect.DeepEqual(template, content.Field(before[name], "spec", "template"))
		if content.Field(template, "metadata", "annotations", apply.ChecksumAnnotation) == apply.AutoChecksum {
			data, _ := json.Marshal(template) // It was decoded from JSON.
			for _, reference := range kinds.ReferencesOf(data) {
				used := golden.Name(content.Map{"kind": reference.Kind, "metadata": content.Map{
					"namespace": content.Field(after[name], "metadata", "namespace"), "name": reference.Name,
				}})
				hasChanged = hasChanged || !reflect.DeepEqual(before[used]["data"], after[used]["data"]) || !reflect.DeepEqual(before[used]["stringData"], after[used]["stringData"])
			}
		}
		if hasChanged {
			names = append(names, name)
		}
	}
	if names == nil {
		return "No workload would restart."
	}
	return "These would restart: " + strings.Join(names, ", ") + "."
}
