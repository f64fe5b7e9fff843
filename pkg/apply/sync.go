package apply

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Sync gives the parent these children, and deletes those that it has and no longer wants. The options are for every child;
// attach a child's own with [With]. It returns the errors of all children, and [Writer.Results] has what became of each.
//
// Call it once in a reconcile, after any Apply or Keep, whose children it counts as wanted. If a child could not be built, do not call it.
//
// It looks at all children before it writes one, and writes each after those that it refers to. A child that fails holds back only
// those that refer to it, and nothing is deleted then. See [Writer.Apply] for one child, and [Writer.Prune] for what may be deleted.
func (w *Writer) Sync(ctx context.Context, children []runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	if len(newOptions(opts).DryRun) > 0 { // It prunes nothing, and a real call may follow.
		return w.sync(ctx, w.prepareAll(ctx, children, opts), nil)
	}
	wanted := append(w.ledger.awaitingTakeover(), w.prepareAll(ctx, children, opts)...)
	w.progress = synced
	defer w.noteKinds()
	return w.sync(ctx, wanted, w.scopeOfSync(ctx))
}

// Apply makes an object a child of the parent, with the fields of config. Use it before [Writer.Sync], for a child whose result
// the others are built from. For a typed object use [FromObject], and for a kind that has no Go type,
// client.ApplyConfigurationFromUnstructured.
//
// Without client.ForceOwnership, a field that another manager changed gives [ReasonConflict].
// A resourceVersion in config is a precondition.
// If config refers to a child that this Writer could not write, a change to it waits, with [ReasonWaiting].
// A child that is held or queued for an upgrade stays as it is, with the action [Deferred]. So does one that is part
// of a takeover, which Sync or Prune then does whole. The result's Object is nil if such a child does not exist yet.
// Build the others without it then, and still call Sync.
// A Job runs once for each desired state, or for each value of its [RunAnnotation].
// A config that names the parent itself is applied only for as long as the parent exists.
func (w *Writer) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) (Result, error) {
	c := w.prepare(ctx, config, "", opts)
	if c.rolling != nil {
		w.fail(c, errRollNeedsSync)
	}
	if w.sync(ctx, []*child{c}, nil) != nil {
		return Result{}, c.err
	}
	return c.result(), nil
}

// Prune is the end of [Writer.Sync], for a reconciler that passes each child to Apply. It deletes the children of the given kinds,
// such as &corev1.Service{}, that are not wanted in this reconcile. Call it after the last Apply or Keep, and only if every
// child could be built. After Sync, it serves for kinds that only an earlier operator made.
//
// A child is an object that the parent controls, and that this field owner has applied or a manager named in MigrateFrom has written.
// It stays if it is retained or has a [PruneAnnotation] that says so, and for as long as a pod needs it.
//
// After a failure or a dry run, an old child's replacement may not exist. Prune then only logs what it would delete.
func (w *Writer) Prune(ctx context.Context, ofKinds ...client.Object) error {
	scope, kindErr := w.scopeOfPrune(ofKinds)
	var wanted []*child
	if w.progress == listing {
		wanted = w.ledger.awaitingTakeover()
		w.progress = pruned
	}
	return errors.Join(kindErr, w.sync(ctx, wanted, scope))
}

// sync takes prepared children through the steps of a reconcile. Any other child within the scope is unwanted, if there is a scope.
func (w *Writer) sync(ctx context.Context, wanted []*child, scope *pruneScope) error {
	w.override(wanted)
	overridesErr := w.checkOverrides(scope)
	w.observe(ctx, wanted)
	found, findErr := w.observeUnwanted(ctx, scope)
	all := slices.Concat(wanted, found)
	w.observeUpgrade(ctx, all)
	w.observeParent(ctx, all)
	w.decide(all)
	w.execute(ctx, wanted, found)
	w.tend(ctx, wanted)
	err := errors.Join(overridesErr, w.report(ctx, all))
	if findErr != nil {
		w.hasSearchFailed = true
		return errors.Join(err, findErr)
	}
	return errors.Join(err, w.forgetUnwanted(ctx, scope))
}
