package apply

import (
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var applies = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "ssa_applies_total",
	Help: "Server-Side Applies by result: created, configured, unchanged or failed. Skipped ones count as unchanged.",
}, []string{"group", "kind", "subresource", "result"})

func init() { metrics.Registry.MustRegister(applies) }

func count(req request, result string) {
	if !req.isDryRun() {
		applies.WithLabelValues(req.gvk.Group, req.gvk.Kind, req.subresource, result).Inc()
	}
}
