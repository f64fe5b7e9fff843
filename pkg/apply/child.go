package apply

import (
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// child is all that a reconcile knows of one object. Each step of [Writer.Sync] fills in its part.
// An object that is only read has one too, and so have the parent and its status.
type child struct {
	// These are set by prepare.
	write.Request
	id       objectID
	intent   intent
	options  options
	isParent bool
	// isScopeUnknown is true if the kind is not served at this version, so that the namespace may mean nothing.
	isScopeUnknown bool
	// engine makes dry runs if the options ask for that.
	engine *write.Engine
	// stated is the desired state before its checksum is filled in, and sources are the children that the checksum may cover.
	stated  []byte
	sources []*child
	// hash covers all that the outcome depends on, besides the live object.
	hash uint64

	// These are set by override. unpatched is what stated was before.
	unpatched []byte
	// patches names those that match, and patchErr those of them that were left out of stated.
	patches  []string
	patchErr error

	// These are set by observe. A write replaces the plan's Outcome.
	plan     write.Plan
	observed decide.Observation
	// hold describes the object's own hold, and user names the pod or workload that needs an unwanted child.
	hold, user string
	// differences are the values that an adoption would change.
	differences []string
	// safeSelector is what a Service gets while its new selector is ahead of the pods.
	safeSelector map[string]string
	// safePart is what it gets while the rest of its change waits for an upgrade.
	safePart kinds.SafeFields
	// isCompared is true if its need was found, even if a write has failed since.
	isCompared bool

	// These are set by decide. whyNotNow follows the child's name in a message.
	decision  decide.Decision
	whyNotNow string

	// These are set by execute and tend.
	outcome   outcome
	action    Action
	readiness kinds.Readiness
	// finding is nil unless the child's pods or volumes were inspected in this reconcile.
	finding *kinds.Finding
	// rolling is nil unless the child has RollPods, and roll is zero unless that has work left.
	rolling *kinds.Rolling
	roll    rollState
	// waitsForRoll is true if it is ordered after a StatefulSet that has members to restart or remove.
	waitsForRoll bool
	// awaited are the children that its first creation waits for.
	awaited []objectID
	// err is set if the outcome is failed. readErr is that of a read by the reconciler.
	err     *Error
	readErr error
}

// rollState says what comes next for the members of a StatefulSet.
type rollState struct {
	// words follow the child's name.
	words string
	// askAgain is set if a hook has answered NotYet.
	askAgain time.Duration
}

func (c *child) isRolling() bool { return c.roll.words != "" }

// waitToRoll leaves alone a StatefulSet that Kubernetes or a person rolls.
func (c *child) waitToRoll(words string) {
	if c.rolling != nil {
		c.roll = rollState{words: words}
	}
}

// intent is what the reconciler asked for. Of two calls for one object, the greater one counts.
type intent uint8

const (
	mentioned intent = iota // It was read, or it is the parent's metadata.
	unwanted                // It is a child that was passed to no call.
	kept
	tried // It was applied as a dry run.
	applied
)

// outcome is what came of it. The values after pending go from better to worse.
type outcome uint8

const (
	pending outcome = iota
	succeeded
	skipped  // Its kind is not served.
	outdated // It was not written, because it is being deleted.
	failed
)

// live returns the object as it was last seen, or nil.
func (c *child) live() client.Object { return c.plan.Live }

// desiredContent returns nil for a child that could not be built.
func (c *child) desiredContent() (desired content.Map) {
	_ = utiljson.Unmarshal(c.stated, &desired) // The write path names a fault in it.
	return desired
}

// liveContent returns nil for a child that does not exist.
func (c *child) liveContent() content.Map {
	if c.live() == nil {
		return nil
	}
	fields, _ := content.Of(c.live()) // It was decoded from JSON.
	return fields
}

func (c *child) isWanted() bool { return c.intent >= kept }

// isOwned reports whether the reconciler wants the object as a child, and not only some fields of it.
func (c *child) isOwned() bool {
	return (c.intent == kept || c.intent == applied) && !c.isParent && c.Mode.IsChild() && c.Name != ""
}

// isReady reports whether the children that are ordered after this one may go on.
func (c *child) isReady() bool {
	return c.outcome == skipped || c.outcome == succeeded && c.readiness.State == kinds.Ready && !c.decision.IsWait() && !c.isRolling()
}

// hasFailedForGood reports whether the child has a fault that waiting does not end.
func (c *child) hasFailedForGood() bool {
	if c.err != nil && (c.err.Reason == ReasonInvalid || apierrors.IsForbidden(c.err)) {
		return true
	}
	return c.readiness.State == kinds.Failed && !c.readiness.MayPass()
}

// isBlockedByPatch is also true for a child that the server has refused, if that may be a patch's doing.
func (c *child) isBlockedByPatch() bool {
	return c.err != nil && (c.err.Reason == ReasonInvalidPatch || c.err.Reason == ReasonInvalid && c.patches != nil)
}

// namePatches adds to a refusal of the server that it may not be the builder's fault.
func (c *child) namePatches(err error) error {
	reason := failure.ReasonOf(err)
	if c.patches == nil || reason != failure.Invalid && reason != failure.OutdatedCRD {
		return err
	}
	return failure.Errorf(failure.Invalid, "is refused by the server, perhaps for %s: %w", strings.Join(c.patches, " or "), err)
}
