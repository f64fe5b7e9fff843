package apply

import (
	"context"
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
	subject := kinds.Inspection{
		Server: c.engine.Server, Parent: policy.Parent, Readiness: c.readiness,
		Object: server.Object{Target: c.Target, Live: c.live(), Manager: policy.Manager},
	}
	if kind.Inspect == nil || !kind.ShouldInspect(subject) {
		return nil
	}
	last := w.state.lastApply(c.id).inspection
	if last != nil && last.version == c.live().GetResourceVersion() && time.Now().Before(last.until) && !c.engine.Server.IsDryRun() {
		c.readiness = last.readiness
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

// rememberInspection says when to look again. Pods and volumes are in no cache, so no event would tell of a change.
// While a child is not ready, that is every two seconds at first, and once a minute in the end.
func (w *Writer) rememberInspection(c *child, readiness kinds.Readiness) {
	last, now := w.state.lastApply(c.id), time.Now()
	next := &inspection{version: c.live().GetResourceVersion(), readiness: readiness, since: now, until: now.Add(recheckDelay)}
	if before := last.inspection; before != nil && before.version == next.version && before.readiness.State != kinds.Ready {
		next.since = before.since
	}
	if readiness.State != kinds.Ready {
		next.until = now.Add(min(max(now.Sub(next.since)/4, 2*time.Second), time.Minute))
	}
	last.inspection = next
	w.state.setLastApply(c.id, last)
	w.awaitInspection(next)
}

func (w *Writer) awaitInspection(last *inspection) {
	if last.readiness.State != kinds.Ready {
		w.cache.ReconcileAfter(time.Until(last.until))
	}
}
