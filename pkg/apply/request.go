package apply

import (
	"encoding/json"
	"errors"
	"hash/maphash"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var seed = maphash.MakeSeed()

// request is one apply on its way.
type request struct {
	target
	subresource string
	options     client.ApplyOptions
	isParent    bool
	key         uint64 // of the object, the subresource and the owner
	json        []byte
	hash        uint64 // of json

	live          client.Object              // nil if there is none
	content       *unstructured.Unstructured // json, decoded once it is needed
	lockedVersion string                     // a resourceVersion that the caller set, or read with Get
}

// typedConfig is what the apply configuration of a kind has, and that of a mere field lacks.
type typedConfig interface {
	GetAPIVersion() *string
	GetKind() *string
	GetNamespace() *string
	GetName() *string
}

// identify does the little that a reconcile with nothing to do has to pay for.
func (r *request) identify(w *Writer, config runtime.ApplyConfiguration) (err error) {
	if value := reflect.ValueOf(config); config == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return errors.New("the apply configuration is nil")
	}
	if r.json, err = json.Marshal(config); err != nil {
		return err
	}
	switch config := config.(type) {
	case client.Object:
		r.target = target{config.GetObjectKind().GroupVersionKind(), client.ObjectKeyFromObject(config)}
	case typedConfig:
		// The getters allocate what is nil, so they are called on a copy.
		clone := reflect.New(reflect.TypeOf(config).Elem())
		clone.Elem().Set(reflect.ValueOf(config).Elem())
		config = clone.Interface().(typedConfig)
		r.target = target{
			schema.FromAPIVersionAndKind(ptr.Deref(config.GetAPIVersion(), ""), ptr.Deref(config.GetKind(), "")),
			types.NamespacedName{Namespace: ptr.Deref(config.GetNamespace(), ""), Name: ptr.Deref(config.GetName(), "")},
		}
	}
	if r.gvk.Version == "" || r.gvk.Kind == "" || r.Name == "" {
		return errors.New("the apply configuration needs an apiVersion, a kind and a name")
	}
	parent, err := w.parentTarget()
	r.isParent = r.gvk.GroupKind() == parent.gvk.GroupKind() && r.NamespacedName == parent.NamespacedName
	r.key = w.keyOf(r.target, r.subresource)
	r.hash = maphash.Bytes(seed, r.json) ^ maphash.String(seed, w.migrationMark())
	return err
}

func (w *Writer) parentTarget() (target, error) {
	gvk, err := w.client.GroupVersionKindFor(w.parent)
	return target{gvk, client.ObjectKeyFromObject(w.parent)}, err
}

func (w *Writer) keyOf(t target, subresource string) uint64 {
	return maphash.Comparable(seed, [...]string{t.gvk.Group, t.gvk.Kind, t.Namespace, t.Name, subresource, w.owner})
}

func (r *request) dryRun() bool { return len(r.options.DryRun) > 0 }

func (r *request) forced() bool { return ptr.Deref(r.options.Force, false) }

func (r *request) version() string {
	if r.live == nil {
		return ""
	}
	return r.live.GetResourceVersion()
}

// decode fills content, less the values that mean nothing and do harm.
func (r *request) decode() error {
	r.content = &unstructured.Unstructured{}
	if err := r.content.UnmarshalJSON(r.json); err != nil {
		return because(ReasonInvalid, err)
	}
	r.lockedVersion = r.content.GetResourceVersion()
	for _, serverSet := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(r.content.Object, "metadata", serverSet)
	}
	dropBlanks(r.content.Object)
	// Applied where the owner had fields before, an empty one of these turns into null, which is invalid.
	for _, key := range []string{"spec", statusField} {
		if len(asMap(r.content.Object[key])) == 0 {
			delete(r.content.Object, key)
		}
	}
	return foldStringData(r)
}

// dropBlanks removes an empty protocol, which adds a port on each apply,
// and empty collections in metadata, which cause a write on each.
func dropBlanks(value jsonValue) {
	for _, item := range asList(value) {
		if asMap(item)["protocol"] == "" {
			delete(asMap(item), "protocol")
		}
		dropBlanks(item)
	}
	metadata := asMap(asMap(value)["metadata"])
	for _, key := range []string{"labels", "annotations", "finalizers", "ownerReferences", "creationTimestamp"} {
		if metadata[key] != "" && isZero(metadata[key]) {
			delete(metadata, key)
		}
	}
	for _, member := range asMap(value) {
		dropBlanks(member)
	}
}
