package apply

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// readinessOf judges a child that exists.
func (w *Writer) readinessOf(ctx context.Context, req *request, live client.Object) (kinds.Readiness, error) {
	kind := kinds.Of(req.GVK)
	readiness := kind.ReadinessOf(live)
	switch isReady := req.options.isReady; {
	case live.GetDeletionTimestamp() != nil:
		return readiness, nil
	case isReady != nil && isReady(live):
		readiness = kinds.Readiness{}
	case isReady != nil:
		readiness = kinds.Readiness{State: kinds.InProgress, Words: "is not ready yet"}
	case !req.IsBuiltin && !kind.HasReported(live):
		if hasStatus, err := w.server.HasSubresource(ctx, req.Target, server.Status); hasStatus || err != nil && !apierrors.IsForbidden(err) {
			return kinds.Readiness{State: kinds.InProgress, Words: "has no status yet"}, err
		}
	}
	if kind.Inspect == nil || !kind.ShouldInspect(live, readiness) {
		return readiness, nil
	}
	return w.inspect(ctx, req, live, readiness)
}

// inspect looks at a child's pods or volumes. They are in no cache, so it looks again while the
// child is not ready: every two seconds at first, and once a minute in the end.
func (w *Writer) inspect(ctx context.Context, req *request, live client.Object, readiness kinds.Readiness) (kinds.Readiness, error) {
	last, now := w.state.lastApply(req.entry.id), time.Now()
	found := ptr.Deref(last.inspection, inspection{})
	if found.version != live.GetResourceVersion() || !now.Before(found.until) || req.writer.Server.IsDryRun() {
		warn := func(reason, note string) {
			if !req.writer.Server.IsDryRun() {
				w.raiseEvent(req.Target, reason, "", req.String()+": "+note)
			}
		}
		readiness, err := kinds.Of(req.GVK).Inspect(ctx, kinds.Inspection{
			Server: req.writer.Server, Object: server.Object{Target: req.Target, Live: live, Manager: w.write.Policy.Manager},
			Readiness: readiness, IsReadOnly: req.isReadOnly || !req.Mode.IsChild(), Warn: warn,
		})
		if err != nil || req.writer.Server.IsDryRun() {
			return readiness, err
		}
		if readiness.Reason != "" && readiness != found.readiness {
			warn(readiness.Reason, readiness.Words)
		}
		if found.readiness.State == kinds.Ready || found.version != live.GetResourceVersion() {
			found.since = now
		}
		found.version, found.readiness, found.until = live.GetResourceVersion(), readiness, now.Add(recheckDelay)
		if readiness.State != kinds.Ready {
			found.until = now.Add(min(max(now.Sub(found.since)/4, 2*time.Second), time.Minute))
		}
		last.inspection = &found
		w.state.setLastApply(req.entry.id, last)
	}
	if found.readiness.State != kinds.Ready {
		w.cache.ReconcileAfter(found.until.Sub(now))
	}
	return found.readiness, nil
}
