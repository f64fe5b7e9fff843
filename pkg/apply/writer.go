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
)

// Result is the outcome of an apply that succeeded.
type Result struct {
	Action Action
	// Object is the object as it now is: typed if the client's scheme knows its kind, else unstructured.
	Object client.Object
}

// Writer writes for one parent, in one reconcile, under one field owner. It is for one goroutine.
type Writer struct {
	reader   reader
	executor *executor
	recorder events.EventRecorder
	policy   ownership.Policy
	parents  *parentStates
	state    *parentState

	// The rest is what this reconcile has done and learnt.
	wanted       []objectID               // passed to Apply or Keep
	applied      []objectID               // passed to Apply for real
	tried        []objectID               // passed to Apply as a dry run
	unwritten    []corev1.ObjectReference // not brought to their desired state
	readVersions map[objectID]string      // what Get returned; empty for no object
	waitingFor   []string                 // the children that are not ready, each with its reason
	facts        plan.Facts               // those that hold for every child
	failure      error                    // the first, after which nothing is pruned
	outdated     error                    // set if the reconcile acts on an old view, so that no status is written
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
	if err := w.reader.getInto(ctx, key, obj, w.state.lastApply(id).version); err != nil {
		w.failure = cmp.Or(w.failure, client.IgnoreNotFound(err))
		return err
	}
	w.readVersions[id] = obj.GetResourceVersion()
	return nil
}
