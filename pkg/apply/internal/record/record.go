// Package record is what a controller keeps in a parent's status for its later reconciles, and for its later builds.
//
// Whoever may write the status can forge a record, so it never shows that an object is a child. Marks on the object do.
package record

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Field is the field of the status that has a record for each field owner.
const Field = "applyRecords"

// Record is stored in clusters, so its fields keep their names and their meanings.
type Record struct {
	// Children are sorted, so that the same ones give the same status.
	Children []Child `json:"children"`
	// IsPartial is true until the parent's other children have been looked for.
	IsPartial bool `json:"partial,omitempty"`
	// MigratedFrom names the earlier managers whose children have been looked for.
	MigratedFrom string `json:"migratedFrom,omitempty"`
	// Build is the one that last brought the children up to date. It is empty while they may have parts of two.
	Build   string  `json:"build,omitempty"`
	Upgrade Upgrade `json:"upgrade,omitzero"`
}

// Child is an object that the parent has, or is about to get.
type Child struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Namespace is empty for the parent's, so that a record holds after a restore into another, and for a cluster-scoped kind.
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	IsRetained bool   `json:"retained,omitempty"`
	// Generated are the keys of a Secret that some build has generated. A build that does not know them leaves their values.
	Generated []string `json:"generated,omitempty"`
}

// GroupVersionKind returns the child's.
func (c Child) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(c.APIVersion, c.Kind)
}

// NewChild returns the entry for an object of a parent in a namespace.
func NewChild(t server.Target, parentNamespace string) Child {
	c := Child{APIVersion: t.GVK.GroupVersion().String(), Kind: t.GVK.Kind, Name: t.Name}
	if t.Namespace != parentNamespace {
		c.Namespace = t.Namespace
	}
	return c
}

// compare leaves out the version, at which the object is the same.
func compare(a, b Child) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.GroupVersionKind().Group, b.GroupVersionKind().Group))
}

// Find returns the entry of the same object.
func (r *Record) Find(c Child) (entry Child, exists bool) {
	if i, exists := slices.BinarySearchFunc(r.Children, c, compare); exists {
		return r.Children[i], true
	}
	return Child{}, false
}

// Put adds an entry, or replaces that of the same object.
func (r *Record) Put(c Child) {
	if i, exists := slices.BinarySearchFunc(r.Children, c, compare); exists {
		r.Children[i] = c
	} else {
		r.Children = slices.Insert(r.Children, i, c)
	}
}

// Remove drops the entry of an object.
func (r *Record) Remove(c Child) {
	r.Children = slices.DeleteFunc(r.Children, func(other Child) bool { return compare(c, other) == 0 })
}

// HasKind reports whether there is a child of a kind, at any version.
func (r *Record) HasKind(kind schema.GroupKind) bool {
	return slices.ContainsFunc(r.Children, func(c Child) bool { return c.GroupVersionKind().GroupKind() == kind })
}

// Content returns the record as it is sent.
func (r *Record) Content() content.Map {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(r) // This cannot fail for strings and numbers.
	if len(r.Children) == 0 {
		fields["children"] = content.List{} // A list that is left out would keep what someone else has written there.
	}
	return fields
}

// Read returns the record of a field owner. It is empty, and exists is false, if there is none that can be decoded.
func Read(parent client.Object, fieldOwner string) (r Record, exists bool) {
	records, _ := recordsOf(parent)
	if json.Unmarshal(records[fieldOwner].Raw, &r) != nil {
		return Record{}, false
	}
	slices.SortFunc(r.Children, compare)
	return r, true
}

// IsSupported reports whether a parent's Go type has the field.
func IsSupported(parent client.Object) bool {
	_, hasField := recordsOf(parent)
	return hasField
}

func recordsOf(parent client.Object) (records map[string]runtime.RawExtension, hasField bool) {
	status := reflect.Indirect(reflect.ValueOf(parent)).FieldByName("Status")
	if status.Kind() == reflect.Pointer && status.IsNil() {
		status = reflect.New(status.Type().Elem())
	}
	status = reflect.Indirect(status)
	if status.Kind() != reflect.Struct {
		return nil, false
	}
	field := status.FieldByName("ApplyRecords")
	if !field.IsValid() {
		return nil, false
	}
	return reflect.TypeAssert[map[string]runtime.RawExtension](field)
}
