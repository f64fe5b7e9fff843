package apply

import (
	"encoding/json"
	"errors"
	"hash/maphash"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// request is one write that the caller asked for.
type request struct {
	target
	id       objectID
	kind     plan.Kind
	isParent bool
	// wasRead is true if the desired state depends on what Get returned: the object at readVersion, or none.
	wasRead     bool
	readVersion string
	options     client.ApplyOptions
	json        []byte // the desired state, which is decoded only if there is work to do
	hash        uint64 // of all that the plan depends on, besides the live object
}

// typedConfig is what the apply configuration of a kind has, and that of a mere field lacks.
type typedConfig interface {
	GetAPIVersion() *string
	GetKind() *string
	GetNamespace() *string
	GetName() *string
}

// newRequest does the little that a reconcile with nothing to do has to pay for.
func newRequest(r reader, policy ownership.Policy, config runtime.ApplyConfiguration, subresource string) (req request, err error) {
	req.subresource = subresource
	if value := reflect.ValueOf(config); config == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return req, withReason(ReasonInvalid, errors.New("the apply configuration is nil"))
	}
	if req.json, err = json.Marshal(config); err != nil {
		return req, withReason(ReasonInvalid, err)
	}
	switch config := config.(type) {
	case client.Object:
		req.gvk, req.NamespacedName = config.GetObjectKind().GroupVersionKind(), client.ObjectKeyFromObject(config)
	case typedConfig:
		// The getters allocate what is nil, so they are called on a copy.
		clone := reflect.New(reflect.TypeOf(config).Elem())
		clone.Elem().Set(reflect.ValueOf(config).Elem())
		config = clone.Interface().(typedConfig)
		req.gvk = schema.FromAPIVersionAndKind(ptr.Deref(config.GetAPIVersion(), ""), ptr.Deref(config.GetKind(), ""))
		req.Namespace, req.Name = ptr.Deref(config.GetNamespace(), ""), ptr.Deref(config.GetName(), "")
	}
	if req.gvk.Version == "" || req.gvk.Kind == "" || req.Name == "" {
		return req, withReason(ReasonInvalid, errors.New("the apply configuration needs an apiVersion, a kind and a name"))
	}
	if req.kind, err = r.describe(req.gvk); err != nil {
		return req, err
	} else if !req.kind.IsNamespaced {
		req.Namespace = "" // which the server ignores
	} else if req.Namespace == "" {
		return req, withReason(ReasonInvalid, errors.New("needs a namespace"))
	}
	parent, err := targetOf(policy.Scheme, policy.Parent)
	req.isParent = req.gvk.GroupKind() == parent.gvk.GroupKind() && req.NamespacedName == parent.NamespacedName
	req.id = req.target.id(policy.Manager)
	req.hash = maphash.Bytes(seed, req.json) ^ maphash.String(seed, policy.Migrated())
	return req, err
}

// decode returns the desired state. A request that has none, such as one to prune, gives the object's identity.
func (r request) decode() (*unstructured.Unstructured, error) {
	if r.json == nil {
		return r.blank(), nil
	}
	desired := &unstructured.Unstructured{}
	err := desired.UnmarshalJSON(r.json)
	if err == nil && desired.GetResourceVersion() == "" {
		desired.SetResourceVersion(r.readVersion)
	}
	return desired, err
}
