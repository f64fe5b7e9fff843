package apply

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// PruneAnnotation on a child, with the value "disabled", keeps it from being pruned, and lets it outlive its parent.
// With the value "enabled", it lets a child be pruned although it is retained.
const PruneAnnotation = ownership.PruneAnnotation

// AdoptAnnotation on an object that someone else made lets a parent take it over. Its value is the parent's
// Kind/name, or Kind/namespace/name if the object is outside the parent's namespace.
const AdoptAnnotation = ownership.AdoptAnnotation

// Keep leaves a child as it is in this reconcile: it is neither written nor pruned, and Ready still follows it.
// Use it before [Writer.Sync], for a child that is held back or that cannot be built now. Its config needs only the kind,
// the namespace and the name.
//
// The result's Object is nil if there is no such object.
func (w *Writer) Keep(ctx context.Context, config runtime.ApplyConfiguration) (Result, error) {
	t, resource, err := w.identify(config)
	c := w.ledger.enter(t)
	if c.intent == applied && c.err == nil {
		return c.result(), nil
	}
	if w.progress == synced {
		err = errAfterSync
	}
	if err == nil && c.intent < kept {
		config, attached := unwrap(config)
		c.Resource, c.options = resource, newOptions(attached)
		c.stated, _ = json.Marshal(config) // Only a checksum reads it, and can do without.
	}
	c.intent, c.engine = max(c.intent, kept), &w.engine
	if err == nil {
		err = w.observeKept(ctx, c)
	}
	if err != nil {
		c.options.flags &^= Optional // A kind that is not served has nothing to keep.
		w.fail(c, err)
		w.traceChild(ctx, c)
		return Result{}, c.err
	}
	c.outcome, c.action = max(c.outcome, succeeded), Unchanged
	c.hold = holdOf(c.live())
	c.observed.Exists = w.isChild(c)
	if c.intent == kept {
		c.Retain = kinds.Of(t.GVK).HoldsData
	}
	if c.finding != nil {
		w.reportFinding(c, len(c.finding.Repairs) == 0)
	}
	w.noteHold(t, c.hold)
	w.updateRecord(c)
	return c.result(), nil
}

func (w *Writer) observeKept(ctx context.Context, c *child) (err error) {
	policy := w.engine.Policy
	if c.plan.Live, err = w.server.Read(ctx, c.Target, w.state.lastApply(c.id).version); err != nil {
		return err
	}
	if c.live() == nil && kinds.Of(c.GVK).RunsOnce && policy.Note(policy.CompletedAnnotation(c.NamespacedName)) != "" {
		return nil
	}
	if c.live() == nil { // The child of an earlier operator has no label, and so is in no cache of Watch's.
		if err := w.cache.Follow(ctx, c.Target); err != nil {
			return err
		}
		if c.plan.Live, err = w.server.Get(ctx, c.Target); err != nil {
			return err
		}
	}
	if c.live() == nil {
		c.readiness = kinds.Readiness{State: kinds.InProgress, Words: "does not exist yet"}
		return nil
	}
	return w.judge(ctx, c)
}
