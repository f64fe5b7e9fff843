// Package metrics counts applies in controller-runtime's registry.
package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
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
		if other, ok := failure.As[prometheus.AlreadyRegisteredError](runtimemetrics.Registry.Register(vector)); ok {
			if shared, ok := other.ExistingCollector.(*prometheus.CounterVec); ok {
				return shared
			}
		}
		return vector
	})
}

// CountApply counts an apply that succeeded.
func CountApply(t server.Target, result string) {
	appliesTotal().WithLabelValues(t.GVK.Group, t.GVK.Kind, t.Subresource, result).Inc()
}

// CountFailure counts an apply that failed.
func CountFailure(t server.Target, reason string) {
	CountApply(t, "failed")
	failuresTotal().WithLabelValues(t.GVK.Group, t.GVK.Kind, t.Subresource, reason).Inc()
}
