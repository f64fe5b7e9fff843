package mutate

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// mutation is what the caller did to a copy of the live object.
type mutation struct {
	difference
	policy      ownership.Policy
	live, after *unstructured.Unstructured
	entries     managedfields.Entries
	rewritten   []string
}

// mutable returns the part of an object that a Create or an Update can set, in one form for every source.
func (c call) mutable(obj client.Object) (*unstructured.Unstructured, error) {
	mutable, err := c.asSent(obj)
	if err != nil {
		return nil, err
	}
	mutable.SetGroupVersionKind(c.GVK)
	for _, field := range []string{"deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(mutable.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(mutable.Object, "metadata", "annotations", c.policy.RewrittenAnnotation())
	if server.IsBuiltin(c.GVK.Group) {
		delete(mutable.Object, server.Status)
		for _, field := range []string{"data", "binaryData"} {
			for key, value := range content.AsMap(mutable.Object[field]) {
				// To an Update nil bytes are an empty value, and to a patch they are none.
				if content.AsMap(mutable.Object[field])[key] = cmp.Or(value, ""); value == nil && c.patch != nil {
					delete(content.AsMap(mutable.Object[field]), key)
				}
			}
		}
		content.DropNestedKinds(mutable.Object)
	}
	spec, hasSpec := mutable.Object["spec"]
	if mutable = change.Clean(mutable); hasSpec && mutable.Object["spec"] == nil { // A CRD may require it.
		mutable.Object["spec"] = spec
	}
	if normalize := kinds.Of(c.GVK).Normalize; normalize != nil {
		err = normalize(mutable)
	}
	return mutable, err
}

// asSent leaves out the zeros of a built-in kind, which mean nothing to the server. A CRD may give them a meaning, or defaults.
func (c call) asSent(obj client.Object) (*unstructured.Unstructured, error) {
	contentOf := typed.WholeContent
	if c.isTypedCustomKind() {
		contentOf = typed.SentContent
	}
	stated, err := contentOf(obj)
	data, marshalErr := json.Marshal(stated)
	sent := &unstructured.Unstructured{}
	return sent, errors.Join(err, marshalErr, utiljson.Unmarshal(data, &sent.Object))
}

func (c call) isTypedCustomKind() bool {
	_, isUnstructured := c.obj.(runtime.Unstructured)
	return !isUnstructured && !server.IsBuiltin(c.GVK.Group)
}

// compare takes an after that is from mutable.
func (c call) compare(live client.Object, after *unstructured.Unstructured) (m mutation, err error) {
	m = mutation{policy: c.policy, after: after, rewritten: strings.Fields(live.GetAnnotations()[c.policy.RewrittenAnnotation()])}
	if m.entries, err = managedfields.Decode(live.GetManagedFields()); err != nil {
		return m, err
	}
	if m.live, err = c.mutable(live); err != nil {
		return m, err
	}
	if c.sendsWhole && c.isTypedCustomKind() {
		dropUnstored(m.live.Object, m.entries)
	}
	stated := after.DeepCopy()
	if slices.ContainsFunc(m.entries, func(e managedfields.Entry) bool { return e.Subresource == server.Status }) {
		delete(m.live.Object, server.Status)
		delete(stated.Object, server.Status)
	}
	m.difference = differenceOf(m.entries, managedfields.Applier{Manager: c.policy.Manager}, m.isFormer, m.live.Object, stated.Object,
		func(set setValue) bool { return slices.Contains(m.rewritten, set.fingerprint()) },
		func(path fieldpath.Path) bool {
			return server.IsBuiltin(c.GVK.Group) && isStructField(reflect.TypeOf(c.obj), path)
		})
	return m, nil
}

// isFormer reports whether an entry is the program's own, from a Create or an Update.
// Whatever its name was, that is who set the controller reference.
func (m mutation) isFormer(entry managedfields.Entry) bool {
	if entry.Subresource != "" || (managedfields.Applier{Manager: m.policy.Manager}).Wrote(entry.ManagedFieldsEntry) {
		return false
	}
	controller := metav1.GetControllerOfNoCopy(m.live)
	return entry.Manager == m.policy.Manager || entry.Manager == managedfields.BeforeFirstApply || slices.Contains(m.policy.MigrateFrom, entry.Manager) ||
		controller != nil && entry.Operation == metav1.ManagedFieldsOperationUpdate && !managedfields.Within(entry.Fields,
			fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(controller.UID)))).Empty()
}

// isEmpty reports whether an apply would change nothing. Without managedFields, any field may be the program's.
func (m mutation) isEmpty() bool {
	return m.changes == nil && m.removals == nil && (len(m.entries) > 0 || reflect.DeepEqual(m.live.Object, m.after.Object))
}

// rewrittenNote returns the annotation which says that these changes have no effect, or nil. It is for a mutation that is
// compared with the reply to its own apply: what still differs there, the server has defaulted or rewritten, and would again.
func (m mutation) rewrittenNote() map[string]string {
	const maxFingerprints = 64
	changes := slices.Concat(m.changes, m.removals)
	if len(changes) == 0 || kinds.Of(m.after.GroupVersionKind()).SecretField != "" || len(changes) > maxFingerprints {
		return nil
	}
	all := slices.Clone(m.rewritten)
	for _, set := range changes {
		all = append(all, set.fingerprint())
	}
	return map[string]string{m.policy.RewrittenAnnotation(): strings.Join(all[max(len(all)-maxFingerprints, 0):], " ")}
}

// fingerprint covers the stored value too, so it holds for no other.
func (v setValue) fingerprint() string {
	data, _ := json.Marshal(content.List{v.path, v.before, v.after}) // These were decoded from JSON.
	return ownership.Digest(data)[:12]
}

// isStructField reports whether a path ends at a field of a Go struct.
func isStructField(t reflect.Type, path fieldpath.Path) bool {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case len(path) == 0:
		return true
	case t.Kind() == reflect.Slice:
		return len(path) > 1 && isStructField(t.Elem(), path[1:])
	case t.Kind() != reflect.Struct || path[0].FieldName == nil:
		return false
	}
	return slices.ContainsFunc(reflect.VisibleFields(t), func(field reflect.StructField) bool {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return name == *path[0].FieldName && isStructField(field.Type, path[1:])
	})
}
