package apply

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	appliesTotal = counter("ssa_applies_total", "result",
		"Server-Side Applies by result: created, configured, unchanged or failed. Skipped ones count as unchanged.")
	failuresTotal = counter("ssa_apply_failures_total", "reason", "Server-Side Applies that failed, by reason.")
)

// counter registers on first use, and shares the metric with another copy of this package in the same program.
func counter(name, lastLabel, help string) func() *prometheus.CounterVec {
	return sync.OnceValue(func() *prometheus.CounterVec {
		vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"group", "kind", "subresource", lastLabel})
		if other, ok := as[prometheus.AlreadyRegisteredError](metrics.Registry.Register(vector)); ok {
			if shared, ok := other.ExistingCollector.(*prometheus.CounterVec); ok {
				return shared
			}
		}
		return vector
	})
}

func countApply(req request, result string) {
	appliesTotal().WithLabelValues(req.gvk.Group, req.gvk.Kind, req.subresource, result).Inc()
}

func countFailure(req request, reason Reason) {
	countApply(req, "failed")
	failuresTotal().WithLabelValues(req.gvk.Group, req.gvk.Kind, req.subresource, string(reason)).Inc()
}
