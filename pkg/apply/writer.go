package apply

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/override"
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
	engine write.Engine

	// overrides is nil if the parent has none.
	overrides           *override.Set
	areOverridesChecked bool
	// hasStrayOverride is true if one is at fault, and it is not known which children it is for.
	hasStrayOverride bool

	record parentRecord
	// hadChildren is true if an earlier reconcile is known to have made or taken over a child.
	hadChildren bool
	// mayHaveUnlabelled is the parent's state at the start, which holds for a Prune after Sync too.
	mayHaveUnlabelled bool
	hasSearchFailed   bool
	progress          progress

	observed          decide.Parent
	isReleaseObserved bool
	takeover          decide.Takeover
	turn              *upgrade.Turn // It is nil unless upgrades are limited.
	verdict           verdict

	parent    server.Target
	parentErr error // if the scheme lacks the parent's type
}

// progress is how far the reconciler has come with naming its children.
type progress uint8

const (
	listing progress = iota // More may follow.
	pruned
	synced
)

// MigrateFrom takes over the fields of earlier managers, once for each child and for the parent's status.
// What they wrote and the Writer does not is then removed. Name the manager that the operator had when it
// used Create and Update, or an earlier field owner. Finalizers and a replica count are left to them.
//
// Every program that is built as "manager" writes under that name, and its fields would be taken too.
func (w *Writer) MigrateFrom(managers ...string) {
	all := slices.Concat(w.engine.Policy.MigrateFrom, managers)
	slices.Sort(all)
	w.engine.Policy.MigrateFrom = slices.Compact(all)
}

// Get reads a child whose desired state depends on what it holds, such as a password that is generated once.
//
// Unlike a cache, it says NotFound only if the API server does, at the price of a request. If the object
// changes before it is passed to Apply in the same reconcile, that fails with [ReasonStale].
func (w *Writer) Get(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	t, err := server.TargetOf(w.engine.Policy.Scheme, obj)
	if err != nil {
		return err
	}
	t.NamespacedName = key
	c := w.ledger.enter(t)
	c.WasRead, c.ReadVersion = true, ""
	if err := w.server.ReadInto(ctx, t, obj, w.state.lastApply(c.id).version); err != nil {
		c.readErr = cmp.Or(c.readErr, client.IgnoreNotFound(err))
		return err
	}
	c.ReadVersion = obj.GetResourceVersion()
	return nil
}

// GetAndWatch reads from the API server an object that is not a child, such as a Secret that the spec refers to.
// Under [Applier.Watch], the parent is reconciled when it is made, changed or deleted. Nothing of it is cached.
func (w *Writer) GetAndWatch(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	t, err := server.TargetOf(w.engine.Policy.Scheme, obj)
	t.NamespacedName = key
	c := w.ledger.enter(t)
	if err == nil {
		err = w.cache.Follow(ctx, t)
	}
	if err == nil {
		err = w.server.GetInto(ctx, key, obj)
	}
	c.readErr = cmp.Or(c.readErr, client.IgnoreNotFound(err))
	return err
}
