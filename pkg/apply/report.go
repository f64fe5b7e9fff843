package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// maxNote is the server's limit for the text of an Event.
const maxNote = 1024

var applies = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "ssa_applies_total",
	Help: "Server-Side Applies by result: created, configured, unchanged or failed. Skipped ones count as unchanged.",
}, []string{"group", "kind", "subresource", "result"})

func init() { metrics.Registry.MustRegister(applies) }

func count(req *request, result string) {
	if !req.dryRun() {
		applies.WithLabelValues(req.gvk.Group, req.gvk.Kind, req.subresource, result).Inc()
	}
}

// reportFight names the managers that lost fields to an apply. It names no values.
func (w *Writer) reportFight(ctx context.Context, p *plan) {
	after, err := ownersOf(p.req.live)
	if err != nil {
		return
	}
	ours := after.applied(w.owner, p.req.subresource)
	var losses []string
	for _, other := range p.before {
		if other.Manager == w.owner || other.Manager == handoverManager ||
			p.changed && slices.Contains(w.migrateFrom, other.Manager) {
			continue
		}
		lost := other.fields.Intersection(ours).Leaves().Union(other.fields.Intersection(p.claimed))
		for _, now := range after {
			if now.Manager == other.Manager {
				lost = lost.Difference(now.fields)
			}
		}
		var paths []string
		lost.Iterate(func(path fieldpath.Path) { paths = append(paths, path.String()) })
		if paths != nil {
			losses = append(losses, fmt.Sprintf("from %q: %s", other.Manager, strings.Join(paths, ", ")))
		}
	}
	if losses == nil {
		return
	}
	note := truncate(fmt.Sprintf("%s: took back fields %s", p.req, strings.Join(losses, "; ")), maxNote)
	logf.FromContext(ctx).Info("Took back fields", "detail", note)
	if w.applier.recorder != nil {
		w.applier.recorder.Eventf(w.parent, p.req.live, corev1.EventTypeWarning, "FieldsTakenBack", "Apply", "%s", note)
	}
}
