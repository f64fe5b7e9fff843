package apply

import (
	"bytes"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// observe finds what each wanted child needs. It may read and make dry runs, and it writes nothing.
func (w *Writer) observe(ctx context.Context, children []*child) {
	// A checksum covers the UIDs of Secrets, so the children that have one come last.
	for _, hasChecksum := range []bool{false, true} {
		for _, c := range children {
			if c.hasAutoChecksum() == hasChecksum {
				w.observeChild(ctx, c)
			}
		}
	}
	for _, c := range children {
		if err := w.observeSelector(ctx, c); err != nil {
			w.fail(c, err)
		}
	}
}

func (w *Writer) observeChild(ctx context.Context, c *child) {
	if c.decision == decide.WaitForTakeover { // Apply has left it for this call.
		c.outcome, c.decision, c.whyNotNow = pending, decide.Now, ""
	}
	if c.outcome == pending {
		if err := w.plan(ctx, c); err != nil {
			w.fail(c, err)
		}
	}
	w.observeOverrides(c)
	if c.isParent || c.intent == tried { // Nothing holds back a dry run, or the parent's own fields.
		return
	}

	policy, live := w.engine.Policy, c.live()
	c.isCompared = c.outcome != failed
	c.hold = holdOf(live)
	c.observed = decide.Observation{
		Need:              c.plan.Need,
		IsHeld:            c.hold != "",
		Exists:            w.isChild(c),
		WasChild:          w.wasChild(c),
		IsRetained:        c.Retain,
		IsFirstRunSkipped: c.options.has(SkipAtInstall) && policy.Note(policy.CompletedAnnotation(c.NamespacedName)) == "",
	}
	// An offered object that cannot be planned still keeps the others from being taken over without it.
	if c.outcome == failed && live != nil && c.Mode.IsChild() && !c.observed.Exists && policy.IsOffered(live) {
		c.observed.Need = decide.Adoption
	}
	if c.observed.Exists && c.outcome != failed {
		w.state.notePredecessor(ownership.MadeFor(live))
	}
	// A restored child may wait for an upgrade, a corrected patch or the end of a hold, and no watch finds it by its label until then.
	// If this fails, a resync does.
	mayStay := c.observed.IsHeld || c.observed.Exists && (c.observed.Need == decide.Change || c.patchErr != nil)
	if mayStay && ownership.MadeFor(live) != policy.Parent.GetUID() {
		_ = w.cache.Follow(ctx, c.Target)
	}
}

func (w *Writer) plan(ctx context.Context, c *child) (err error) {
	if c.Mode == ownership.FieldsOnly {
		if err := w.cache.Follow(ctx, c.Target); err != nil {
			return err
		}
	}
	if err := w.observeSecrets(ctx, c); err != nil {
		return err
	}
	w.setJSON(c, w.ledger.withChecksum(c))
	if c.plan, err = c.engine.Observe(ctx, c.Request); err != nil {
		return err
	}
	// A checksum of a Secret that is kept depends on the workload's present one, which is known only now.
	if c.plan.Need != decide.Change {
		return nil
	}
	if desired := w.ledger.withChecksum(c); !bytes.Equal(desired, c.JSON) {
		w.setJSON(c, desired)
		c.plan, err = c.engine.Observe(ctx, c.Request)
	}
	return err
}

// isChild reports whether the live object was made for this parent, or for an earlier one that this one succeeds.
func (w *Writer) isChild(c *child) bool {
	policy, live := w.engine.Policy, c.live()
	if live == nil || !c.Mode.IsChild() || c.err != nil && c.err.Reason == ReasonNotOwned {
		return false
	}
	return metav1.IsControlledBy(live, policy.Parent) || policy.HasMarks(live)
}

// observeSelector finds a Service whose new selector needs labels that its pods only get when they restart.
func (w *Writer) observeSelector(ctx context.Context, c *child) (err error) {
	isChanged := c.observed.Need == decide.Change || c.observed.Need == decide.Adoption || c.observed.Need == decide.Creation
	if !isChanged || c.outcome != pending || c.GVK.Group != "" || c.GVK.Kind != "Service" {
		return nil
	}
	if c.plan.Ignores(fieldpath.MakePathOrDie("spec", "selector")) {
		return nil
	}
	c.safeSelector, err = kinds.SafeSelector(ctx, w.server, c.desiredContent(), c.live(), w.workloadsBeside(c))
	c.observed.IsAheadOfPods = c.safeSelector != nil
	return err
}

// workloadsBeside returns the children whose pods a Service may select.
func (w *Writer) workloadsBeside(c *child) (workloads []kinds.Workload) {
	for _, other := range w.ledger.children {
		if other.intent != applied || other.Namespace != c.Namespace || kinds.Of(other.GVK).RunsOnce {
			continue
		}
		if c.live() == nil && other.live() == nil { // SafeSelector ignores a new workload beside a new Service, so it is not decoded.
			continue
		}
		workload := kinds.Workload{Desired: other.desiredContent(), Live: other.live()}
		workload.IsReady = workload.Live != nil && kinds.Of(other.GVK).ReadinessOf(workload.Live).State == kinds.Ready
		workloads = append(workloads, workload)
	}
	return workloads
}

// observeParent finds what the decision needs to know of the parent as a whole. A reconcile with nothing to write needs none of it.
func (w *Writer) observeParent(ctx context.Context, children []*child) {
	needy := slices.DeleteFunc(slices.Clone(children), func(c *child) bool { return c.observed.Need == decide.Nothing || c.outcome != pending })
	if len(needy) == 0 {
		return
	}
	w.observed.IsListWhole = w.progress != listing
	w.observed.HadChildren = w.hadChildren
	w.observed.MayOverwrite = w.engine.Policy.MayOverwrite()
	err := w.observeHold(ctx)
	if err == nil {
		err = w.observeTakeover(ctx, needy)
	}
	if err == nil {
		return
	}
	for _, c := range needy {
		w.fail(c, err)
	}
}
