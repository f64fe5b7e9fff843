package apply

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// typedConfig is what the apply configuration of a kind has, and that of a mere field lacks.
type typedConfig interface {
	GetAPIVersion() *string
	GetKind() *string
	GetNamespace() *string
	GetName() *string
}

// identify returns the object that a configuration names, or as much of its name as there is.
func (w *Writer) identify(config runtime.ApplyConfiguration) (t server.Target, kind server.Resource, err error) {
	config, _ = unwrap(config)
	if isNil(reflect.ValueOf(config)) {
		return t, kind, failure.Errorf(failure.Invalid, "the apply configuration is nil")
	}
	switch config := config.(type) {
	case *objectConfig:
		if isNil(reflect.ValueOf(config.object)) {
			return t, kind, failure.Errorf(failure.Invalid, "the object is nil")
		} else if t, err = server.TargetOf(w.engine.Policy.Scheme, config.object); err != nil {
			return t, kind, failure.Errorf(failure.Invalid, "%w", err)
		}
	case client.Object:
		t.GVK, t.NamespacedName = config.GetObjectKind().GroupVersionKind(), client.ObjectKeyFromObject(config)
	case typedConfig:
		// The getters allocate what is nil, so they are called on a copy.
		clone := reflect.New(reflect.TypeOf(config).Elem())
		clone.Elem().Set(reflect.ValueOf(config).Elem())
		config = clone.Interface().(typedConfig)
		t.GVK = schema.FromAPIVersionAndKind(ptr.Deref(config.GetAPIVersion(), ""), ptr.Deref(config.GetKind(), ""))
		t.Namespace, t.Name = ptr.Deref(config.GetNamespace(), ""), ptr.Deref(config.GetName(), "")
	}
	if t.GVK.Version == "" || t.GVK.Kind == "" || t.Name == "" {
		return t, kind, failure.Errorf(failure.Invalid, "the apply configuration needs an apiVersion, a kind and a name")
	}
	switch kind, err = w.describe(t.GVK); {
	case err != nil:
	case !kind.IsNamespaced:
		t.Namespace = "" // The server ignores it.
	case t.Namespace == "":
		err = failure.Errorf(failure.Invalid, "needs a namespace")
	}
	return t, kind, err
}

func isNil(value reflect.Value) bool {
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}

// describe makes no request for a kind that the cache is waiting for.
func (w *Writer) describe(gvk schema.GroupVersionKind) (server.Resource, error) {
	if err := w.cache.Missing(gvk); err != nil {
		return server.Resource{}, err
	}
	kind, err := w.server.Describe(gvk)
	if server.IsMissingKind(err) {
		err = w.noteMissing(gvk, err)
	}
	return kind, err
}

// missingKind is the error for a kind that is not served, with what a user has to know of it.
type missingKind struct {
	error
	words string
}

func (e missingKind) Unwrap() error { return e.error }

func (w *Writer) noteMissing(gvk schema.GroupVersionKind, err error) missingKind {
	missing, isNoted := failure.As[missingKind](err)
	if !isNoted {
		missing = missingKind{err, "its CRD is not installed"}
		if others, _ := w.server.Versions(gvk.GroupKind()); len(others) > 0 && !slices.Contains(others, gvk.Version) {
			missing.words = "its CRD does not serve " + gvk.Version
		}
		w.cache.NoteMissing(gvk, missing)
	}
	return missing
}
