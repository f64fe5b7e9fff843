package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// Mutation is what the caller did to a copy of the live object.
type Mutation struct {
	managedfields.Mutation
	policy      ownership.Policy
	live, after *unstructured.Unstructured
	entries     managedfields.Entries
	rewritten   []string
}

// Mutable returns the part of an object that a Create or an Update can set, in one form for every source.
func Mutable(obj client.Object, identity *unstructured.Unstructured, policy ownership.Policy) (*unstructured.Unstructured, error) {
	stated, err := typed.WholeContent(obj)
	data, marshalErr := json.Marshal(stated)
	mutable := &unstructured.Unstructured{}
	if err := errors.Join(err, marshalErr, utiljson.Unmarshal(data, &mutable.Object)); err != nil {
		return nil, err
	}
	mutable.SetGroupVersionKind(identity.GroupVersionKind())
	for _, field := range []string{"deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(mutable.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(mutable.Object, "metadata", "annotations", policy.RewrittenAnnotation())
	if typed.IsBuiltin(obj) {
		delete(mutable.Object, statusField)
		for _, field := range []string{dataField, "binaryData"} {
			for key, value := range content.AsMap(mutable.Object[field]) {
				content.AsMap(mutable.Object[field])[key] = cmp.Or(value, "") // nil bytes are an empty value, and not none
			}
		}
		// The server sends these in JSON, and not in protobuf.
		for _, claim := range content.AsList(content.Field(mutable.Object, "spec", "volumeClaimTemplates")) {
			delete(content.AsMap(claim), "apiVersion")
			delete(content.AsMap(claim), "kind")
		}
	}
	spec, hasSpec := mutable.Object["spec"]
	if mutable = clean(mutable); hasSpec && mutable.Object["spec"] == nil { // which a CRD may require
		mutable.Object["spec"] = spec
	}
	return mutable, foldStringData(mutable)
}

// NewMutation compares the live object with after, which is from Mutable.
func NewMutation(live client.Object, after *unstructured.Unstructured, policy ownership.Policy) (m Mutation, err error) {
	m = Mutation{policy: policy, after: after, rewritten: strings.Fields(live.GetAnnotations()[policy.RewrittenAnnotation()])}
	if m.entries, err = managedfields.Decode(live.GetManagedFields()); err != nil {
		return m, err
	}
	if m.live, err = Mutable(live, after, policy); err != nil {
		return m, err
	}
	stated := after.DeepCopy()
	if slices.ContainsFunc(m.entries, func(e managedfields.Entry) bool { return e.Subresource == statusField }) {
		delete(m.live.Object, statusField)
		delete(stated.Object, statusField)
	}
	m.Mutation = m.entries.Compare(managedfields.Applier{Manager: policy.Manager}, m.isFormer, m.live.Object, stated.Object,
		func(change managedfields.Change) bool { return slices.Contains(m.rewritten, fingerprintOf(change)) })
	return m, nil
}

// isFormer reports whether an entry is the program's own, from a Create or an Update.
// Whatever its name was, that is who set the controller reference.
func (m Mutation) isFormer(entry managedfields.Entry) bool {
	if entry.Subresource != "" || (managedfields.Applier{Manager: m.policy.Manager}).Wrote(entry.ManagedFieldsEntry) {
		return false
	}
	controller := metav1.GetControllerOfNoCopy(m.live)
	return entry.Manager == m.policy.Manager || entry.Manager == beforeFirstApply || slices.Contains(m.policy.MigrateFrom, entry.Manager) ||
		controller != nil && entry.Operation == metav1.ManagedFieldsOperationUpdate && !managedfields.Within(entry.Fields,
			fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(controller.UID)))).Empty()
}

// IsEmpty reports whether an apply would change nothing. Without managedFields, any field may be the program's.
func (m Mutation) IsEmpty() bool {
	return m.Changes == nil && m.Removed.Empty() && (len(m.entries) > 0 || reflect.DeepEqual(m.live.Object, m.after.Object))
}

// HasSameContent reports whether two mutations are of live objects that differ in no mutable field.
func (m Mutation) HasSameContent(other Mutation) bool {
	return reflect.DeepEqual(m.live.Object, other.live.Object)
}

// Apply plans the apply of m.Desired, which must be in the input.
func (m Mutation) Apply(in Input) (Plan, error) {
	isKept := func(path fieldpath.Path) bool { return content.At(m.after.Object, path) != nil }
	if in.IsImmutable || slices.ContainsFunc(in.Culprits, isKept) {
		return refuse(Invalid, in.Rejection), nil
	}
	d, err := newDraft(in, in.Desired)
	if err != nil {
		return Plan{}, err
	}
	// The old code would have removed these, and an apply removes only what its own manager has.
	d.after = d.after.Move(d.us, func(entry managedfields.Entry) *fieldpath.Set {
		if !m.isFormer(entry) {
			return nil
		}
		return entry.Fields.Difference(entry.Fields.RecursiveDifference(m.Removed))
	})
	// The server then works them out again, as it did: a default may follow from what has changed, as policyTypes does.
	for _, path := range m.Defaults {
		d.after = d.after.Transfer(d.us, path)
	}
	if err := d.claim(append(obstacles(m.after, d.live), in.Culprits...)); err != nil {
		return refuse(Conflict, err), nil
	}
	d.Kind.IsBuiltin = false // so that an emptied struct stays, or the next call would add it, and roll the pods again
	return d.write(in.Live.GetResourceVersion()), nil
}

// NoteRewritten plans the note that these changes have no effect. It is for a mutation that is compared with the
// reply to its own apply: what still differs there, the server has defaulted or rewritten, and would again.
func (m Mutation) NoteRewritten() Plan {
	const maxFingerprints = 64
	if m.Changes == nil || isSecret(m.after) || len(m.Changes) > maxFingerprints {
		return Plan{}
	}
	all := slices.Clone(m.rewritten)
	for _, change := range m.Changes {
		all = append(all, fingerprintOf(change))
	}
	return Plan{Steps: []Step{annotate(m.policy.RewrittenAnnotation(), strings.Join(all[max(len(all)-maxFingerprints, 0):], " "))}}
}

// fingerprintOf covers the stored value too, so it holds for no other.
func fingerprintOf(change managedfields.Change) string {
	data, _ := json.Marshal(content.List{change.Path, change.Before, change.After}) // which were decoded from JSON
	return ownership.Digest(data)[:12]
}

// CreateOnly plans an apply that fails if the object exists.
func CreateOnly(desired *unstructured.Unstructured) Plan {
	desired = desired.DeepCopy()
	desired.SetResourceVersion(strconv.FormatInt(math.MaxInt64, 10)) // which no object has
	return Plan{Steps: []Step{Apply{Object: desired, Force: true}}}
}
