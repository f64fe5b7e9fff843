// Package write finds what one object needs, and writes it. To follow that, read [Engine.Observe] and then [Engine.Apply].
package write

import (
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Engine reads and writes objects for one parent, in one reconcile.
type Engine struct {
	Server server.Server
	// Policy says who is writing. Its Parent follows our own writes to the parent.
	Policy ownership.Policy
	// IsNewParent is true in a parent's first reconcile, when no child can have been collected.
	IsNewParent bool
	// Stripped logs, once for a controller, that its cache strips managedFields.
	Stripped *sync.Once
	// Written holds the parent that any reconcile of the controller wrote last.
	Written *WrittenParent
}

// Request is one write that the caller asked for.
type Request struct {
	server.Target
	server.Resource
	Mode ownership.Mode
	// JSON is the desired state. It is decoded only if there is work to do.
	JSON []byte
	// Unpatched is JSON without the users' overrides. It is nil if there are none.
	Unpatched []byte
	// Ignored are the JSON pointers of fields that are left to someone else.
	Ignored        []string
	Force, Replace bool
	// RollsPods is true for a StatefulSet whose pods the operator replaces itself.
	RollsPods bool
	// Retain is true for a child that is to outlive the parent, and Generated are the keys of a Secret to fill once.
	Retain    bool
	Generated map[string]int
	// Predecessor lets Remove delete a child of the parent of that UID, from which this one was restored.
	Predecessor types.UID
	// WasRead is true if the desired state depends on a read, which gave the object at ReadVersion, or none.
	WasRead     bool
	ReadVersion string
	// Unwritten are the children that this reconcile could not bring to their desired state.
	Unwritten []server.Target
	// These are the reasons to wait, if the caller has ordered this child after another: with any change,
	// with its creation, or with a change to its pod template.
	WaitsFor, CreateWaitsFor, RolloutWaitsFor error
	// Conditions are added to a status.
	Conditions []metav1.Condition
	// Record is added to a status, if it is not nil.
	Record *record.Record

	Last Last
}

// Last is what is remembered of the last apply of an object.
type Last struct {
	// Version is the resourceVersion that it left, or nothing for an object that does not exist.
	Version string
	// IsSame is true if it had the same desired state, and IsExpired if it is too old to be relied on.
	IsSame, IsExpired bool
	Rejection         error
	Notice            string
	// Contested is the reason to write nothing for now, if another manager keeps undoing this desired state.
	Contested error
}

// holdsFor reports whether the same desired state would meet the same object, and so have the same outcome.
func (last Last) holdsFor(live client.Object) bool {
	return last.IsSame && !last.IsExpired && last.Version == server.VersionOf(live) && (live != nil || last.Rejection != nil)
}

// Outcome is what became of a request. After a failure, Live is the object as it was last seen.
type Outcome struct {
	Before, Live client.Object
	IsWritten    bool
	// IsOutdated is true if nothing was written only because the object is being deleted.
	IsOutdated bool
	// IsProvisional is true if the next apply has work to do, also with the same desired state.
	IsProvisional bool
	// Preview is what a child that waits is to become. It is set only in a diff.
	Preview *unstructured.Unstructured
	// Notice follows the child's name in a sentence, if a user should know of something that is no failure.
	Notice string
	// Losses are what the apply took from other managers, or what it put back.
	Losses []managedfields.Loss
	// Dropped are fields that we own, and that the server did not store. It may be nil.
	Dropped *fieldpath.Set
}

func unchanged(live client.Object) Outcome { return Outcome{Before: live, Live: live} }

func (e *Engine) policyFor(req Request) ownership.Policy {
	policy := e.Policy
	policy.Mode, policy.IsRetained = req.Mode, req.Retain
	return policy
}

func (e *Engine) object(req Request, live client.Object) server.Object {
	return server.Object{Target: req.Target, Live: live, Manager: e.policyFor(req).FieldManager()}
}

// Explain rephrases an error of the server so that a user can act on it.
func Explain(resource server.Resource, err error) error {
	switch isOutdated := failure.ReasonOf(err) == failure.OutdatedCRD; {
	case isOutdated && resource.IsBuiltin:
		return failure.Errorf(failure.OutdatedCluster, "the cluster is too old for a field that the operator sets: %w", err)
	case isOutdated:
		return failure.Errorf(failure.OutdatedCRD, "the operator sets a field that the cluster does not know; upgrade the CRD: %w", err)
	case server.IsAllocated(err):
		return fmt.Errorf("%w; if the object that has it is an old child, delete that: none is pruned until this one exists", err)
	case runtime.IsMissingKind(err):
		return fmt.Errorf("written, but the reply is not JSON; do not set a protobuf ContentType in rest.Config: %w", err)
	}
	return err
}
