package apply

import (
	"cmp"
	"errors"
	"hash/maphash"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// intent is what the reconciler asked for. A later call can only raise it.
type intent uint8

const (
	mentioned intent = iota // read with Get, pruned, or the parent's metadata
	kept
	tried // applied as a dry run
	applied
)

// outcome is what came of it.
type outcome uint8

const (
	pending outcome = iota
	succeeded
	skipped  // because its kind is not served
	outdated // not written, because it is being deleted
	failed
)

// deferral is why a write is left for later, though nothing has failed.
type deferral uint8

const (
	byHold deferral = iota + 1
	byTakeover
	byQueue
)

var errPutOff = errors.New("put off")

// putOff returns the error with which a gate stops a write.
func (e *entry) putOff(cause deferral, words string) error {
	e.deferral, e.deferralWords = cause, words
	return errPutOff
}

// entry is all that a reconcile knows of one object.
type entry struct {
	server.Target
	id       objectID
	isParent bool
	// isScopeUnknown is true if the kind is not served at this version, so that the namespace may mean nothing.
	isScopeUnknown bool

	intent    intent
	outcome   outcome
	readiness kinds.Readiness
	notice    string
	action    Action
	desired   []byte // as JSON
	object    client.Object
	preview   *unstructured.Unstructured
	// hold describes the object's own hold. deferral is why a write to it was put off, if one was.
	hold, deferralWords string
	deferral            deferral
	// awaited are the children that its first creation waits for.
	awaited []objectID
	// err is the first error, also of a read.
	err error
	// wasRead is true once Get has returned the object at readVersion, or none.
	wasRead     bool
	readVersion string
}

// ledger has an entry for each object that a reconcile names, made before anything can fail.
// Prune, Ready and After only query it.
type ledger struct {
	fieldOwner string
	entries    []*entry
}

// objectID stands for a target at any API version, as one field owner writes it.
type objectID uint64

var seed = maphash.MakeSeed()

func (l *ledger) idOf(t server.Target) objectID {
	return objectID(maphash.Comparable(seed, [...]string{t.GVK.Group, t.GVK.Kind, t.Namespace, t.Name, t.Subresource, l.fieldOwner}))
}

// find returns nil for an object that has no entry.
func (l *ledger) find(id objectID) *entry {
	for _, e := range l.entries {
		if e.id == id {
			return e
		}
	}
	return nil
}

// enter returns an object's entry, which it makes if there is none.
func (l *ledger) enter(t server.Target) *entry {
	id := l.idOf(t)
	e := l.find(id)
	if e == nil {
		e = &entry{id: id}
		l.entries = append(l.entries, e)
	}
	e.Target = t
	return e
}

// isWanted reports whether an object was passed to Apply or Keep.
func (l *ledger) isWanted(t server.Target) bool {
	return slices.ContainsFunc(l.entries, func(e *entry) bool {
		return e.intent != mentioned && e.Name == t.Name && e.GVK.GroupKind() == t.GVK.GroupKind() && e.Subresource == "" &&
			(e.Namespace == t.Namespace || e.isScopeUnknown && (e.Namespace == "" || t.Namespace == ""))
	})
}

func (l *ledger) isReady(t server.Target) bool {
	e := l.find(l.idOf(t))
	return e != nil && (e.outcome == skipped || e.deferral == byTakeover || // The others of a takeover are yet to be tried.
		e.outcome == succeeded && e.readiness.State == kinds.Ready && e.deferral == 0)
}

func (l *ledger) isAllReady() bool {
	return !slices.ContainsFunc(l.entries, func(e *entry) bool {
		return e.intent != tried && (e.outcome == failed || e.readiness.State != kinds.Ready)
	})
}

// isCreatedAfter reports whether a child does not exist yet because it waits for another.
func (l *ledger) isCreatedAfter(t server.Target, other *entry) bool {
	e := l.find(l.idOf(t))
	return e != nil && e.outcome == failed && slices.Contains(e.awaited, other.id)
}

// unwritten returns the children that could not be brought to their desired state.
func (l *ledger) unwritten() (children []server.Target) {
	for _, e := range l.entries {
		if e.intent >= tried && !e.isParent && (e.outcome == failed || e.outcome == outdated || e.deferral == byHold) {
			children = append(children, e.Target)
		}
	}
	return children
}

// unfinishedJob returns a Job that was applied before an object and has not completed, or nil.
func (l *ledger) unfinishedJob(before *entry) *entry {
	for _, e := range l.entries {
		if e != before && e.intent >= kept && e.GVK.Group == "batch" && e.GVK.Kind == "Job" && !l.isReady(e.Target) {
			return e
		}
	}
	return nil
}

// pruneObstacle returns why pruning is unsafe now, since an old child's replacement may not exist. It is nil if pruning is safe.
func (l *ledger) pruneObstacle() error {
	for _, e := range l.entries {
		if e.intent == tried {
			return errors.New("an object was applied as a dry run only")
		} else if e.err != nil {
			return e.err
		} else if e.deferral != 0 {
			return errors.New(e.String() + " " + e.deferralWords)
		}
	}
	return nil
}

// hasFailed reports whether anything but a dry run has failed for a reason.
func (l *ledger) hasFailed(reason Reason) bool {
	return slices.ContainsFunc(l.entries, func(e *entry) bool { return e.err != nil && e.intent != tried && ReasonOf(e.err) == reason })
}

// describe returns a sentence for each child that has one of the outcomes, and is in a state.
func (l *ledger) describe(state kinds.State, outcomes ...outcome) (sentences []string) {
	for _, e := range l.entries {
		if e.intent != tried && e.readiness.State == state && e.readiness.Words != "" && slices.Contains(outcomes, e.outcome) {
			sentences = append(sentences, e.String()+" "+e.readiness.Words)
		}
	}
	return sentences
}

// notices returns a sentence for each thing that a user should know, though it is no failure.
func (l *ledger) notices() []string {
	sentences := l.describe(kinds.Ready, skipped, succeeded)
	for _, e := range l.entries {
		if e.notice != "" {
			sentences = append(sentences, e.String()+" "+e.notice)
		}
	}
	return sentences
}

// failureReason returns the reason of the first child that has failed.
func (l *ledger) failureReason() string {
	i := slices.IndexFunc(l.entries, func(e *entry) bool { return e.outcome == succeeded && e.readiness.State == kinds.Failed })
	return cmp.Or(l.entries[i].readiness.Reason, "ChildFailed")
}
