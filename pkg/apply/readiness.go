package apply

import (
	"context"
	"fmt"
	"hash/maphash"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// judge sets the readiness of a child that exists. It writes nothing.
func (w *Writer) judge(ctx context.Context, c *child) error {
	kind, live := kinds.Of(c.GVK), c.live()
	c.readiness = kind.ReadinessOf(live)
	switch isReady := c.options.isReady; {
	case live.GetDeletionTimestamp() != nil:
		return nil
	case isReady != nil && isReady(live):
		c.readiness = kinds.Readiness{}
	case isReady != nil:
		c.readiness = kinds.Readiness{State: kinds.InProgress, Words: "is not ready yet"}
	case !c.IsBuiltin && !kind.HasReported(live):
		hasStatus, err := w.server.HasSubresource(ctx, c.Target, server.Status)
		if hasStatus || err != nil && !apierrors.IsForbidden(err) {
			c.readiness = kinds.Readiness{State: kinds.InProgress, Words: "has no status yet"}
			return err
		}
	}
	return w.inspect(ctx, c)
}

// inspect looks at a child's pods or volumes, unless it has done so recently.
func (w *Writer) inspect(ctx context.Context, c *child) error {
	kind, policy := kinds.Of(c.GVK), w.engine.Policy
	if kind.Inspect == nil {
		return nil
	}
	if c.rolling != nil && c.rolling.IsUnfinished(c.live()) {
		c.waitToRoll("has members to restart or remove")
	}
	subject := kinds.Inspection{
		Server: c.engine.Server, Parent: policy.Parent, Readiness: c.readiness, IsRolling: c.isRolling(),
		Object: server.Object{Target: c.Target, Live: c.live(), Manager: policy.Manager},
	}
	last := w.state.lastApply(c.id).inspection
	if last != nil {
		subject.LastReason = last.readiness.Reason
	}
	if !kind.ShouldInspect(subject) {
		return nil
	}
	if w.isStillValid(last, c) {
		c.readiness, c.roll = last.readiness, last.roll
		w.awaitInspection(last)
		return nil
	}
	finding, err := kind.Inspect(ctx, subject)
	c.readiness = finding.Readiness
	if err == nil {
		c.finding = &finding
	}
	return err
}

// isStillValid keeps a hook from being asked in the reconcile that its own answer causes, by way of the status.
func (w *Writer) isStillValid(last *inspection, c *child) bool {
	if last == nil || last.version != c.live().GetResourceVersion() || !time.Now().Before(last.until) || c.engine.Server.IsDryRun() {
		return false
	}
	// In a test with no Watch, nothing would start a reconcile when the time is up.
	return !c.isRolling() || w.applier.source != nil && last.parent == w.parentDigest()
}

// parentDigest covers what a user may edit to end a hook's wait.
func (w *Writer) parentDigest() uint64 {
	parent := w.engine.Policy.Parent
	return maphash.String(seed, fmt.Sprint(parent.GetGeneration(), parent.GetAnnotations(), parent.GetLabels()))
}

// rememberInspection says when to look again. Pods and volumes are in no cache, so no event would tell of a change.
// While a child is not at rest, that is every two seconds at first, and once a minute in the end.
func (w *Writer) rememberInspection(c *child, readiness kinds.Readiness) {
	last, now := w.state.lastApply(c.id), time.Now()
	next := &inspection{version: c.live().GetResourceVersion(), readiness: readiness, roll: c.roll, since: now, until: now.Add(recheckDelay)}
	next.isPolled = readiness.State != kinds.Ready || c.isRolling() || c.finding != nil && c.finding.MayChange
	if before := last.inspection; before != nil && before.version == next.version && before.isPolled {
		next.since = before.since
	}
	if next.isPolled {
		next.until = now.Add(min(max(now.Sub(next.since)/4, 2*time.Second), time.Minute))
	}
	if c.isRolling() {
		next.parent = w.parentDigest()
	}
	if c.roll.askAgain > 0 {
		next.until = now.Add(c.roll.askAgain)
	}
	last.inspection = next
	w.state.setLastApply(c.id, last)
	w.awaitInspection(next)
}

func (w *Writer) awaitInspection(last *inspection) {
	if last.isPolled {
		w.cache.ReconcileAfter(time.Until(last.until))
	}
}
