package apply

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/upgrade"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/watch"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// Writer writes for one parent, in one reconcile, under one field owner. It is for one goroutine.
type Writer struct {
	applier *Applier
	state   *parentState
	ledger  ledger

	cache  watch.Cache
	server *server.Client
	write  write.Writer

	turn     *upgrade.Turn // nil unless upgrades are limited
	takeover *takeover
	verdict  verdict

	parent    server.Target
	parentErr error // if the scheme lacks the parent's type
}

// MigrateFrom takes over the fields of earlier managers, once for each child and for the parent's status.
// What they wrote and the Writer does not is then removed. Name the manager that the operator had when it
// used Create and Update, or an earlier field owner. Finalizers and a replica count are left to them.
//
// Every program that is built as "manager" writes under that name, and its fields would be taken too.
func (w *Writer) MigrateFrom(managers ...string) {
	all := slices.Concat(w.write.Policy.MigrateFrom, managers)
	slices.Sort(all)
	w.write.Policy.MigrateFrom = slices.Compact(all)
}

// Get reads a child whose desired state depends on what it holds, such as a password that is generated once.
//
// Unlike a cache, it says NotFound only if the API server does, at the price of a request. If the object
// changes before it is passed to Apply in the same reconcile, that fails with [ReasonStale].
func (w *Writer) Get(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	t, err := server.TargetOf(w.write.Policy.Scheme, obj)
	if err != nil {
		return err
	}
	t.NamespacedName = key
	e := w.ledger.enter(t)
	e.wasRead, e.readVersion = true, ""
	if err := w.server.ReadInto(ctx, t, obj, w.state.lastApply(e.id).version); err != nil {
		e.err = cmp.Or(e.err, client.IgnoreNotFound(err))
		return err
	}
	e.readVersion = obj.GetResourceVersion()
	return nil
}

// GetAndWatch reads from the API server an object that is not a child, such as a Secret that the spec refers to.
// Under [Applier.Watch], the parent is reconciled when it is made, changed or deleted. Nothing of it is cached.
func (w *Writer) GetAndWatch(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	t, err := server.TargetOf(w.write.Policy.Scheme, obj)
	t.NamespacedName = key
	e := w.ledger.enter(t)
	if err == nil {
		err = w.cache.Follow(ctx, t)
	}
	if err == nil {
		err = w.server.GetInto(ctx, key, obj)
	}
	e.err = cmp.Or(e.err, client.IgnoreNotFound(err))
	return err
}

// verdict is the condition that Ready last returned.
type verdict struct{ isGiven, isReady, isComplete bool }
