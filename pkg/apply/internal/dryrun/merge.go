package dryrun

import (
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"slices"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/spec3"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// schemas holds the server's OpenAPI document for each API version, which anyone may read.
type schemas struct{ sync.Map }

func (s *schemas) documentFor(r request) (*document, error) {
	target := path.Join("/", r.root, "openapi/v3/apis", r.group, r.version)
	if r.group == "" {
		target = path.Join("/", r.root, "openapi/v3/api", r.version)
	}
	if known, ok := s.Load(target); ok {
		return known.(*document), nil
	}
	answer, err := r.get(target, nil)
	data, _ := json.Marshal(answer.fields) // They were decoded from JSON.
	api := spec3.OpenAPI{Components: &spec3.Components{}}
	if err := errors.Join(err, answer.err(), json.Unmarshal(data, &api)); err != nil {
		return nil, err
	}
	found := &document{isOfCRDs: api.Info != nil && api.Info.Title == "Kubernetes CRD Swagger"}
	if found.converter, err = managedfields.NewTypeConverter(api.Components.Schemas, false); err == nil {
		s.Store(target, found)
	}
	return found, err
}

type document struct {
	converter managedfields.TypeConverter
	isOfCRDs  bool
}

// honoursDryRun is true only for what kube-apiserver stores by itself. An aggregated API may ignore dryRun, and act.
func (s *schemas) honoursDryRun(r request) bool {
	if server.IsBuiltin(r.group) {
		return slices.Contains([]string{"", "status", "scale", "eviction", "binding", "token", "finalize", "approval", "resize", "ephemeralcontainers"}, r.subresource)
	}
	found, err := s.documentFor(r)
	return err == nil && found.isOfCRDs
}

// merge returns what a patch or an update makes of an object, by the server's own field manager.
func (s *schemas) merge(r request, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	found, err := s.documentFor(r)
	if err != nil {
		return nil, err
	}
	gvk := live.GroupVersionKind()
	manager, err := managedfields.NewDefaultCRDFieldManager(found.converter, sameVersion{}, unstructuredscheme.NewUnstructuredDefaulter(),
		unstructuredscheme.NewUnstructuredCreator(), gvk, gvk.GroupVersion(), "", nil)
	if err != nil {
		return nil, err
	}
	var merged runtime.Object
	if r.isApply() {
		merged, err = manager.Apply(inOneVersion(live), r.object(), managerOf(r), r.query.Get("force") == "true")
	} else if merged, err = patched(r, live); err == nil {
		merged = manager.UpdateNoErrors(inOneVersion(live), inOneVersion(merged.(*unstructured.Unstructured)), managerOf(r))
	}
	if err != nil {
		return nil, err
	}
	return merged.(*unstructured.Unstructured), nil
}

func patched(r request, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if r.method == http.MethodPut {
		return r.object(), nil
	}
	data, dataErr := json.Marshal(live.Object)
	patch, err := json.Marshal(r.fields)
	if err := errors.Join(dataErr, err); err != nil {
		return nil, err
	}
	switch types.PatchType(r.contentType) {
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(r.operations); err == nil {
			data, err = operations.Apply(data)
		}
	case types.StrategicMergePatchType:
		var blank runtime.Object
		if blank, err = scheme.Scheme.New(live.GroupVersionKind()); err == nil {
			data, err = strategicpatch.StrategicMergePatch(data, patch, blank)
		}
	default:
		data, err = jsonpatch.MergePatch(data, patch)
	}
	result := &unstructured.Unstructured{}
	if err == nil {
		err = result.UnmarshalJSON(data)
	}
	return result, err
}

// inOneVersion returns a copy whose managedFields all name its own API version, since only the server can convert.
func inOneVersion(obj *unstructured.Unstructured) *unstructured.Unstructured {
	obj = obj.DeepCopy()
	entries := obj.GetManagedFields()
	for i := range entries {
		entries[i].APIVersion = obj.GetAPIVersion()
	}
	obj.SetManagedFields(entries)
	return obj
}

// sameVersion is the converter for such an object. The field manager calls only this one of its methods.
type sameVersion struct{ runtime.ObjectConvertor }

func (sameVersion) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}
