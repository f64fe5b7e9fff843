package apply

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// execute makes the writes that were decided on, each after those that it depends on, and the removals last.
func (w *Writer) execute(ctx context.Context, wanted, toRemove []*child) {
	w.noteAssumedRuns(ctx, wanted)
	// The children that stay as they are come first, since the others may wait for them to be ready.
	var toWrite, toPatch []*child
	for _, c := range wanted {
		switch {
		case c.outcome != pending:
		case c.decision == decide.WaitForTurn && len(c.safePart) > 0 && c.live() != nil:
			toPatch = append(toPatch, c)
		case c.plan.Need == decide.Nothing || c.decision.IsWait():
			w.finish(ctx, c, w.leave(ctx, c))
		default:
			toWrite = append(toWrite, c)
		}
	}

	toWrite = w.inOrder(toWrite)
	for i, c := range toWrite {
		if c.decision.IsWait() {
			w.finish(ctx, c, w.leave(ctx, c))
			continue
		}
		w.finish(ctx, c, w.write(ctx, c))
		if c.outcome == failed && c.err.Reason != ReasonWaiting {
			w.stopTakeover(c, toWrite[i+1:])
		}
	}
	for _, c := range toPatch {
		w.finish(ctx, c, w.writeSafePart(ctx, c))
	}
	for _, c := range wanted {
		if err := w.writeUrgentPart(ctx, c); err != nil {
			w.fail(c, err)
		}
	}
	for _, c := range toWrite {
		if !c.decision.IsWait() {
			c.observed.Need = decide.Nothing // A later call decides only for its own children.
		}
	}
	w.remove(ctx, toRemove)
}

// leave is for a child that is not written.
func (w *Writer) leave(ctx context.Context, c *child) error {
	if c.decision == decide.WaitForHold && c.live() == nil {
		return failure.Errorf(failure.Waiting, "does not exist, and %s", c.whyNotNow)
	}
	if c.decision == decide.WaitForTakeover {
		return nil
	}
	if err := c.engine.UpdateNotes(ctx, c.plan); err != nil || c.decision.IsWait() {
		return err
	}
	return w.noteCreated(ctx, c)
}

func (w *Writer) write(ctx context.Context, c *child) error {
	if err := w.checkOrder(ctx, c); err != nil {
		return err
	}
	if err := w.recordBeforeWrite(ctx, c); err != nil {
		return err
	}
	// The children before it may have changed what its checksum covers.
	switch {
	case c.decision == decide.KeepSelector:
		w.setJSON(c, c.withSafeSelector())
	case c.live() == nil || c.hasAutoChecksum():
		w.setJSON(c, w.ledger.withChecksumOfStored(c))
	}
	var err error
	if c.plan.Outcome, err = c.engine.Apply(ctx, c.Request, c.live()); err == nil {
		return w.noteCreated(ctx, c)
	}
	if failure.ReasonOf(err) != failure.Waiting {
		return c.namePatches(err)
	}
	if err := w.scaleUp(ctx, c); err != nil {
		return err
	}
	// A child that exists goes on working as it is. So it is no error that it waits for one which a hold or a queue keeps back.
	// Nor is a wait for a roll, which may itself wait for a maintenance window.
	if c.waitsForRoll || c.live() != nil && w.ledger.has(func(other *child) bool { return other.isWanted() && other.decision.IsWait() }) {
		c.decision, c.whyNotNow = decide.WaitForOther, err.Error()
		return nil
	}
	return err
}

func (c *child) withSafeSelector() []byte {
	desired := c.desiredContent()
	_ = unstructured.SetNestedStringMap(desired, c.safeSelector, "spec", "selector") // The stated selector was read from there.
	data, _ := json.Marshal(desired)                                                 // It was decoded from JSON.
	return data
}

// finish judges a child's readiness at once, since the next child may wait for it.
func (w *Writer) finish(ctx context.Context, c *child, err error) {
	c.action = actionOf(c.plan.Outcome, c.engine.Server.IsDryRun())
	if c.whyNotNow != "" && c.action == Unchanged {
		c.action = Deferred
	}
	// A Job that has completed and is gone is ready.
	if err == nil && c.live() != nil && (c.Mode.IsChild() || c.options.isReady != nil) {
		err = w.judge(ctx, c)
	}
	switch {
	case err != nil:
		w.fail(c, err)
	case c.plan.IsOutdated:
		c.outcome = outdated
	default:
		c.outcome = succeeded
	}
}

// noteAssumedRuns comes before any other write. After a crash, nothing else would show that the Jobs belonged to a takeover or an install.
func (w *Writer) noteAssumedRuns(ctx context.Context, children []*child) {
	for _, c := range children {
		kind := kinds.Of(c.GVK)
		// Without the note, a Job that differs would be replaced and run.
		isAdoptedComplete := kind.RunsOnce && c.outcome == pending && c.decision == decide.Now &&
			c.observed.Need == decide.Adoption && kind.ReadinessOf(c.live()).State == kinds.Ready
		if c.decision != decide.AssumeRun && !isAdoptedComplete {
			continue
		}
		err := c.engine.NoteCompleted(ctx, c.plan)
		// Under a role that may not patch the parent, a Job that is not replaced stays as the record of its own run.
		if apierrors.IsForbidden(err) && isAdoptedComplete && !c.observed.Differs {
			continue
		}
		if err != nil {
			w.fail(c, err)
			w.stopTakeover(c, children)
			return
		}
		if c.decision == decide.AssumeRun {
			logf.FromContext(ctx).Info("The Job counts as complete, and is not run", "object", c.String())
			c.plan.Need, c.observed.Need, c.decision = decide.Nothing, decide.Nothing, decide.Now
		}
	}
}

// stopTakeover leaves the rest of a takeover unwritten, after a write of it has failed that its dry run had passed.
func (w *Writer) stopTakeover(cause *child, rest []*child) {
	for _, c := range rest {
		isAssumedRun := c.decision == decide.AssumeRun
		if c.outcome == pending && w.takeover.Includes(cause.observed) && w.takeover.Includes(c.observed) {
			c.setDecision(decide.WaitForTakeover)
		} else if c.outcome == pending && isAssumedRun {
			w.fail(c, cause.err.Err)
		}
	}
}

// remove deletes the unwanted children, or withdraws their fields, unless a replacement may be missing.
func (w *Writer) remove(ctx context.Context, children []*child) {
	if !slices.ContainsFunc(children, func(c *child) bool { return c.plan.Need == decide.Removal }) {
		return
	}
	obstacle := w.ledger.pruneObstacle()
	for _, c := range children {
		switch {
		case c.plan.Need != decide.Removal || c.outcome != pending || c.decision.IsWait():
		case obstacle != nil && w.engine.Policy.Parent.GetDeletionTimestamp() == nil:
			logf.FromContext(ctx).Info("Not pruned yet", "object", c.String(), "reason", obstacle.Error())
		default:
			out, err := w.engine.Remove(ctx, c.Request, c.live())
			c.plan.Outcome, c.outcome = out, succeeded
			if err != nil {
				w.fail(c, err)
			}
		}
	}
}
