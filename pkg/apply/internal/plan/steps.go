package plan

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// Step is one write. Each but Apply fails if the object has changed since the read or the step before.
type Step interface{ isStep() }

// RewriteManagedFields changes who owns which fields, and no value. A plan that is cut short after it is made again.
type RewriteManagedFields struct {
	Entries     managedfields.Entries
	Annotations map[string]string
}

// Apply is a Server-Side Apply. The object's uid and resourceVersion are its preconditions.
type Apply struct {
	Object      *unstructured.Unstructured
	Subresource string
	Force       bool
}

// SetMetadata patches the metadata alone. An Update would make us an owner of the spec,
// and an Apply cannot remove a finalizer that another manager also owns.
type SetMetadata struct {
	Finalizers  *[]string
	Annotations map[string]string // one that is empty is removed
}

// Create is only ever tried as a dry run. The server validates an object before it finds that the name is taken.
type Create struct{ Object *unstructured.Unstructured }

// Patch makes the changes that lead from one content to the other, and touches nothing else.
type Patch struct{ From, To content.Map }

// Delete deletes the object. Its dependents follow in the background, unless they are orphaned.
type Delete struct{ Orphan bool }

func (RewriteManagedFields) isStep() {}
func (Apply) isStep()                {}
func (Create) isStep()               {}
func (SetMetadata) isStep()          {}
func (Patch) isStep()                {}
func (Delete) isStep()               {}
