package ownership

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Item is an object that the garbage collector knows nothing of, and that is therefore listed on the parent.
type Item struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// FieldsOnly is true for someone else's object, and false for a child.
	FieldsOnly bool `json:"fieldsOnly,omitempty"`
	// WhenDeleted is what becomes of a child with its parent, if that is not the default for its kind.
	WhenDeleted string `json:"whenDeleted,omitempty"`
}

// The values of WhenDeleted.
const (
	Retain = "Retain"
	Delete = "Delete"
)

// IsSameObject reports whether two items name one object, at whatever version.
func (i Item) IsSameObject(other Item) bool {
	return i.GroupVersionKind().GroupKind() == other.GroupVersionKind().GroupKind() && i.Namespace == other.Namespace && i.Name == other.Name
}

// GroupVersionKind returns the item's.
func (i Item) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(i.APIVersion, i.Kind)
}

// InventoryAnnotation holds the parent's items, as JSON.
func (p Policy) InventoryAnnotation() string { return annotation("inventory", p.Manager) }

// Finalizer is on a parent that has items.
func (p Policy) Finalizer() string { return annotation("cleanup", p.Manager) }

// Inventory returns the parent's items. Whoever may edit the parent can forge them, so they only say where to look.
func (p Policy) Inventory() (items []Item) {
	if text := p.Note(p.InventoryAnnotation()); text != "" && json.Unmarshal([]byte(text), &items) != nil {
		return nil
	}
	return items
}

// OrphanCheckAnnotation is where format version 2 names one child that has an owner reference.
func (p Policy) OrphanCheckAnnotation() string { return annotation("orphan-check", p.Manager) }

// OrphanCheck returns that child, or the zero item.
func (p Policy) OrphanCheck() (item Item) {
	if json.Unmarshal([]byte(p.Parent.GetAnnotations()[p.OrphanCheckAnnotation()]), &item) != nil {
		return Item{}
	}
	return item
}

// CompletedAnnotation holds, on the parent, the hash of what a Job has run to completion.
func (p Policy) CompletedAnnotation(job client.ObjectKey) string {
	return p.CompletedPrefix() + Digest([]byte(p.firstKey(job).String()))[:8]
}

// CompletedPrefix starts each CompletedAnnotation.
func (p Policy) CompletedPrefix() string { return annotation("completed", p.Manager) + "-" }

// CreatedAnnotation is on the parent of a child whose first creation had to wait, once that child exists.
func (p Policy) CreatedAnnotation(kind string, child client.ObjectKey) string {
	return p.CreatedPrefix() + Digest([]byte(kind + "/" + p.firstKey(child).String()))[:8]
}

// CreatedPrefix starts each CreatedAnnotation.
func (p Policy) CreatedPrefix() string { return annotation("created", p.Manager) + "-" }

// IsAboutRuns reports whether a key is a CompletedAnnotation or a CreatedAnnotation.
func (p Policy) IsAboutRuns(key string) bool {
	return strings.HasPrefix(key, p.CompletedPrefix()) || strings.HasPrefix(key, p.CreatedPrefix())
}

// NamespaceAnnotation holds the namespace that the parent was in when it got those notes. Their keys hash it,
// and must still be found after a restore into another namespace.
func (p Policy) NamespaceAnnotation() string { return annotation("namespace", p.Manager) }

// FirstNamespace returns that namespace.
func (p Policy) FirstNamespace() string {
	return cmp.Or(p.Note(p.NamespaceAnnotation()), p.Parent.GetNamespace())
}

// LacksNamespaceNote is true for a parent of format version 3 or earlier that has notes about runs.
func (p Policy) LacksNamespaceNote() bool {
	if len(p.Notes) == 0 || p.Parent.GetNamespace() == "" || p.Note(p.NamespaceAnnotation()) != "" {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.Notes)), p.IsAboutRuns)
}

func (p Policy) firstKey(child client.ObjectKey) client.ObjectKey {
	if child.Namespace == p.Parent.GetNamespace() {
		child.Namespace = p.FirstNamespace()
	}
	return child
}

// OthersFieldsAnnotation holds, on the parent, what other managers had set on a child that is being replaced.
func (p Policy) OthersFieldsAnnotation(kind string, child client.ObjectKey) string {
	return annotation("fields", kind+"/"+child.String())
}

// ReplicasAnnotation holds, on the parent, the replica count of a child that is being replaced.
func (p Policy) ReplicasAnnotation(kind string, child client.ObjectKey) string {
	return annotation("replicas", kind+"/"+child.String())
}
