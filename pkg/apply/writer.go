package apply

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// Action is what an apply did.
type Action string

// The actions.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Unchanged  Action = "unchanged"
	// Skipped is for an [Optional] child whose CRD is not installed.
	Skipped Action = "skipped"
)

// Result is the outcome of an apply that succeeded.
type Result struct {
	Action Action
	// Object is the object as it now is: typed if the client's scheme knows its kind, else unstructured.
	// It is nil for a child that was skipped, and for a Job that has completed and is gone.
	Object client.Object
	// IsReady is true if the object has reached its desired state, as [Writer.Ready] judges it.
	IsReady bool
}

// Writer writes for one parent, in one reconcile, under one field owner. It is for one goroutine.
type Writer struct {
	reader   reader
	executor *executor
	recorder events.EventRecorder
	policy   ownership.Policy
	parents  *parentStates
	state    *parentState
	// isNewParent is true if neither the Applier nor the parent has a trace of an earlier reconcile.
	isNewParent bool

	// The rest is what this reconcile has done and learnt.
	wanted                      []objectID               // passed to Apply or Keep
	applied                     []objectID               // passed to Apply for real
	tried                       []objectID               // passed to Apply as a dry run
	firstChild                  target                   // of those that have an owner reference, and no time to live
	unwritten                   []corev1.ObjectReference // not brought to their desired state
	readVersions                map[objectID]string      // what Get returned; empty for no object
	ready                       []objectID               // the children that are
	failed, waitingFor, skipped []string                 // the other children, each with its reason
	jobs                        []string                 // the annotations that note the completion of the wanted Jobs
	facts                       plan.Facts               // those that hold for every child
	failure                     error                    // the first, after which nothing is pruned
	outdated                    error                    // set if the reconcile acts on an old view, so that no status is written
}

// MigrateFrom takes over the fields of earlier managers, once for each child and for the parent's status.
// What they wrote and the Writer does not is then removed. Name the manager that the operator had when it
// used Create and Update, or an earlier field owner. Finalizers and a replica count are left to them.
//
// Every program that is built as "manager" writes under that name, and its fields would be taken too.
func (w *Writer) MigrateFrom(managers ...string) {
	w.policy.MigrateFrom = slices.Compact(slices.Sorted(slices.Values(append(w.policy.MigrateFrom, managers...))))
}

// Get reads a child whose desired state depends on what it holds, such as a password that is generated once.
//
// Unlike a cache, it says NotFound only if the API server does, at the price of a request. If the object
// changes before it is passed to Apply in the same reconcile, that fails with [ReasonStale].
func (w *Writer) Get(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	t, err := targetOf(w.policy.Scheme, obj)
	if err != nil {
		return err
	}
	t.NamespacedName = key
	id := t.id(w.policy.Manager)
	if w.readVersions == nil {
		w.readVersions = map[objectID]string{}
	}
	w.readVersions[id] = ""
	if err := w.reader.getInto(ctx, t, obj, w.state.lastApply(id).version); err != nil {
		w.failure = cmp.Or(w.failure, client.IgnoreNotFound(err))
		return err
	}
	w.readVersions[id] = obj.GetResourceVersion()
	return nil
}

// GetAndWatch reads from the API server an object that is not a child, such as a Secret that the spec refers to.
// Under [Applier.Watch], the parent is reconciled when it is made, changed or deleted. Only its name is cached.
func (w *Writer) GetAndWatch(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	t, err := targetOf(w.policy.Scheme, obj)
	if t.NamespacedName = key; err == nil {
		err = w.reader.follow(ctx, w.policy.Parent, t)
	}
	if err == nil {
		err = w.reader.server().Get(ctx, key, obj)
	}
	w.failure = cmp.Or(w.failure, client.IgnoreNotFound(err))
	return err
}
