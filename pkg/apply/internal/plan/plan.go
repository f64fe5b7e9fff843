// Package plan decides what to write. Its functions are pure: they take the desired state, the live object
// and the ownership policy, and return steps to execute, a question for the API server, or a refusal.
package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// Planner is each of the functions that plan one sort of write.
type Planner func(Input) (Plan, error)

// Input is all that a plan depends on. No planner changes it.
type Input struct {
	// Desired is the object as the caller stated it. A resourceVersion in it is a precondition.
	Desired        *unstructured.Unstructured
	Kind           Kind
	Subresource    string
	Force, Replace bool
	// Live is nil if there is no such object.
	Live   client.Object
	Policy ownership.Policy
	Now    time.Time
	// Unwritten are the children that this reconcile could not bring to their desired state.
	Unwritten []corev1.ObjectReference
	// WaitsFor is the reason to make no change yet, if the caller has ordered this child after another.
	WaitsFor error
	// Contested is the reason to write nothing for now, if another manager keeps undoing this desired state.
	Contested error
	// IsNewParent is true in the first reconcile of a parent, so that no child can have been collected.
	IsNewParent bool
	// Resend is true if it is time to send fields again that the server has dropped.
	Resend bool
	Facts
}

// Kind is what a plan needs to know of the object's kind.
type Kind struct{ IsNamespaced, IsBuiltin bool }

// Applier identifies our entry in managedFields.
func (in Input) Applier() managedfields.Applier {
	return managedfields.Applier{Manager: in.Policy.FieldManager(), Subresource: in.Subresource, APIVersion: in.Desired.GetAPIVersion()}
}

// Facts are what the API server has said so far, in answer to a Question or to a step.
type Facts struct {
	// LiveParent is the parent, once the server has confirmed that it is not being deleted.
	LiveParent client.Object
	// ParentDenied is the error for a change to the parent's metadata that the operator's role does not allow.
	ParentDenied error
	// Parents names each object of the parent's kind, by UID. It is nil until it is asked for.
	Parents map[types.UID]string
	// IsUncached is true if Live came from the server, so that nothing was stripped from it.
	IsUncached bool
	// OwnersChecked is true once a Live that had no managedFields has those that a first apply would give it.
	OwnersChecked bool
	// RefusesCreateGuard is true if the server takes no resourceVersion on a create, and has no such object.
	RefusesCreateGuard bool
	// Rejection is the error for an invalid object, and Culprits are the other managers' fields without which it is valid.
	Rejection error
	Culprits  []fieldpath.Path
	// IsImmutable is true if the Rejection is of a change, and IsCreatable once a new such object is known to be valid.
	IsImmutable, IsCreatable bool
	// HasScale says whether a custom kind has a scale subresource. It is nil until it is asked for.
	HasScale *bool
	// Defaulted is the object as the server returns it without some fields, or empty if it refuses that.
	Defaulted content.Map
	// IsAccepted is true once dry runs have shown that the apply will go through after its Patch.
	IsAccepted bool
	// VersionsChecked is true once the next two are known.
	VersionsChecked bool
	// Unconvertible are the API versions in managedFields to which the server cannot convert the object.
	Unconvertible []string
	// ConversionLosesMetadata is true if a conversion webhook fails on what is left without our fields.
	ConversionLosesMetadata bool
	// UnknownFields are the fields of the status that the CRD lacks, and SchemaError is the error for them.
	UnknownFields [][]string
	SchemaError   error
}

// OfParent returns those facts that hold for each of the parent's children.
func (f Facts) OfParent() Facts {
	return Facts{LiveParent: f.LiveParent, ParentDenied: f.ParentDenied, Parents: f.Parents}
}

// Question is something to find out before a plan can be made. Each costs a request, so it is asked only if it matters.
type Question int

const (
	// NoQuestion means that the plan is final.
	NoQuestion Question = iota
	// AskParent is for Facts.LiveParent.
	AskParent
	// AskParents is for Facts.Parents.
	AskParents
	// AskUncached is for Facts.IsUncached.
	AskUncached
	// AskOwners is for Facts.OwnersChecked.
	AskOwners
	// AskScale is for Facts.HasScale.
	AskScale

	// The rest come with steps, which are to be tried as dry runs.

	// AskVersions is for Facts.VersionsChecked.
	AskVersions
	// AskDefaults is for Facts.Defaulted.
	AskDefaults
	// AskAccepted is for Facts.IsAccepted.
	AskAccepted
	// AskCreatable is for Facts.IsCreatable.
	AskCreatable
)

// Plan is a question, a refusal, a change to the parent that must come first, or steps.
// With none of them, the object is as it should be.
type Plan struct {
	Question Question
	Refusal  *Refusal
	Parent   *SetMetadata
	Steps    []Step
	// IsPartial is true if the object is to be read and planned for again after the steps.
	IsPartial bool

	// The rest is for reports.

	// IsOutdated is true if there are no steps only because the object is being deleted.
	IsOutdated bool
	// IsRepair is true if the desired state is the one last applied, and someone has changed the object.
	IsRepair bool
	// Owners are the managedFields that the apply meets, and Claimed the fields of others that it removes.
	Owners  managedfields.Entries
	Claimed []managedfields.Loss
	// Dropped are fields that we own, and that the server did not store. It may be nil.
	Dropped *fieldpath.Set
}

// IsEmpty reports whether there is nothing to do or to ask.
func (p Plan) IsEmpty() bool {
	return p.Question == NoQuestion && p.Refusal == nil && p.Parent == nil && p.Steps == nil
}

// Reason has the values of apply.Reason.
type Reason string

// The reasons for which a planner refuses.
const (
	Invalid   Reason = "Invalid"
	NotOwned  Reason = "NotOwned"
	Conflict  Reason = "Conflict"
	Contested Reason = "Contested"
	Waiting   Reason = "Waiting"
	Failed    Reason = "Failed"
)

// Refusal says why the desired state is not written.
type Refusal struct {
	Reason Reason
	Err    error
}

func refuse(reason Reason, cause error) Plan {
	return Plan{Refusal: &Refusal{reason, cause}}
}
