package apply

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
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
	options     options
	mode        ownership.Mode
	manager     string // in managedFields
	waitsFor    error  // set by the option After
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
func newRequest(
	r reader, policy ownership.Policy, config runtime.ApplyConfiguration, subresource string, opts []client.ApplyOption,
) (req request, err error) {
	config, attached := unwrap(config)
	req.options = newOptions(slices.Concat(opts, attached))
	req.target, req.kind, err = identify(r, config)
	if req.subresource = subresource; err != nil {
		return req, err
	}
	if req.json, err = json.Marshal(config); err != nil {
		return req, withReason(ReasonInvalid, err)
	}
	parent, err := targetOf(policy.Scheme, policy.Parent)
	req.isParent = req.gvk.GroupKind() == parent.gvk.GroupKind() && req.NamespacedName == parent.NamespacedName
	req.id = req.target.id(policy.Manager)
	req.hash = maphash.Bytes(seed, req.json) ^ maphash.String(seed, policy.Migrated())
	if req.options.flags != 0 || req.isJob() { // whose plans read the parent's annotations
		req.hash ^= maphash.String(seed, fmt.Sprint(req.options.flags, policy.Parent.GetAnnotations(), policy.Parent.GetFinalizers()))
	}

	switch {
	case err != nil || req.isParent:
	case req.options.has(FieldsOnly):
		req.mode = ownership.FieldsOnly
	case parent.Namespace == "" || parent.Namespace == req.Namespace:
	case req.options.has(OwnByLabel):
		req.mode = ownership.ByLabel
	default:
		err = withReason(ReasonInvalid, errors.New("is outside the parent's namespace, so it needs the option apply.OwnByLabel"))
	}
	return req, err
}

// identify returns the object that a configuration names.
func identify(r reader, config runtime.ApplyConfiguration) (t target, kind plan.Kind, err error) {
	config, _ = unwrap(config)
	if isNil(reflect.ValueOf(config)) {
		return t, kind, withReason(ReasonInvalid, errors.New("the apply configuration is nil"))
	}
	switch config := config.(type) {
	case *objectConfig:
		if isNil(reflect.ValueOf(config.object)) {
			return t, kind, withReason(ReasonInvalid, errors.New("the object is nil"))
		} else if t, err = targetOf(r.client.Scheme(), config.object); err != nil {
			return t, kind, withReason(ReasonInvalid, err)
		}
	case client.Object:
		t.gvk, t.NamespacedName = config.GetObjectKind().GroupVersionKind(), client.ObjectKeyFromObject(config)
	case typedConfig:
		// The getters allocate what is nil, so they are called on a copy.
		clone := reflect.New(reflect.TypeOf(config).Elem())
		clone.Elem().Set(reflect.ValueOf(config).Elem())
		config = clone.Interface().(typedConfig)
		t.gvk = schema.FromAPIVersionAndKind(ptr.Deref(config.GetAPIVersion(), ""), ptr.Deref(config.GetKind(), ""))
		t.Namespace, t.Name = ptr.Deref(config.GetNamespace(), ""), ptr.Deref(config.GetName(), "")
	}
	if t.gvk.Version == "" || t.gvk.Kind == "" || t.Name == "" {
		return t, kind, withReason(ReasonInvalid, errors.New("the apply configuration needs an apiVersion, a kind and a name"))
	}
	switch kind, err = r.describe(t.gvk); {
	case err != nil:
	case !kind.IsNamespaced:
		t.Namespace = "" // which the server ignores
	case t.Namespace == "":
		err = withReason(ReasonInvalid, errors.New("needs a namespace"))
	}
	return t, kind, err
}

func isNil(value reflect.Value) bool {
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}

func (r request) isJob() bool { return r.gvk.Group == "batch" && r.gvk.Kind == "Job" }

func (r request) planner() plan.Planner {
	switch {
	case r.subresource != "":
		return plan.Status
	case r.isParent:
		return plan.Parent
	case r.mode == ownership.FieldsOnly:
		return plan.Fields
	case r.isJob():
		return plan.Job
	}
	return plan.Child
}

// decode returns the desired state. A request that has none, such as one to prune, gives the object's identity.
func (r request) decode() (*unstructured.Unstructured, error) {
	if r.json == nil {
		return r.blank(), nil
	}
	desired := &unstructured.Unstructured{}
	err := utiljson.Unmarshal(r.json, &desired.Object)
	desired.SetGroupVersionKind(r.gvk) // which a typed object lacks
	if err == nil && desired.GetResourceVersion() == "" {
		desired.SetResourceVersion(r.readVersion)
	}
	return desired, err
}
