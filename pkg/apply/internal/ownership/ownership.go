// Package ownership decides which objects a parent may write and delete. In doubt, it may do neither.
package ownership

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Policy says who is writing.
type Policy struct {
	Parent client.Object
	Scheme *runtime.Scheme
	// Manager is the field owner, and MigrateFrom are the sorted names of those that came before it.
	Manager     string
	MigrateFrom []string
	Mode        Mode
	// IsRetained is true for a child that is to outlive the parent, and so has no owner reference.
	IsRetained bool
	// Notes are what the parent remembers about its children, by the keys of its annotations.
	Notes map[string]string
}

// Mode is how an object is tied to the parent.
type Mode int

const (
	// ByReference is for a child with an owner reference.
	ByReference Mode = iota
	// ByLabel is for a child that cannot have an owner reference.
	ByLabel
	// FieldsOnly is for someone else's object.
	FieldsOnly
	// Itself is for the parent.
	Itself
)

// IsChild reports whether the parent makes and deletes the object.
func (m Mode) IsChild() bool { return m != FieldsOnly && m != Itself }

// Note returns what the parent remembers under a key, or nothing.
func (p Policy) Note(key string) string { return cmp.Or(p.Parent.GetAnnotations()[key], p.Notes[key]) }
