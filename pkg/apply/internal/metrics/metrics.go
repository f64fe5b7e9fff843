// Package metrics reports applies, conditions, holds and upgrades in controller-runtime's registry.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"sync"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

var (
	appliesTotal = counter("ssa_applies_total", "result",
		"Server-Side Applies by result: created, configured, unchanged or failed. Skipped ones count as unchanged.")
	failuresTotal = counter("ssa_apply_failures_total", "reason", "Server-Side Applies that failed, by reason.")

	ready    = gauge("ssa_parent_ready", "1 for each parent whose condition Ready is True, and 0 for the others.", "namespace", "name")
	upToDate = gauge("ssa_parent_up_to_date", "1 for each parent whose condition UpToDate is True, and 0 for the others.", "namespace", "name")

	holds   = gauge("ssa_holds", "Objects with a hold, by their parent.", "namespace", "name")
	parents = gauge("ssa_upgrade_parents", "Parents that are queued, upgrading, or upgraded by this process.", "state")
	places  = gauge("ssa_upgrade_place", "1 for each parent that has a place in an upgrade: upgrading, or stopped.", "namespace", "name", "state")
)

// register is called on first use, and shares a metric with another copy of this package in the same program.
func register[T prometheus.Collector](vector T) func() T {
	return sync.OnceValue(func() T {
		if other, ok := failure.As[prometheus.AlreadyRegisteredError](runtimemetrics.Registry.Register(vector)); ok {
			if shared, ok := other.ExistingCollector.(T); ok {
				return shared
			}
		}
		return vector
	})
}

func counter(name, lastLabel, help string) func() *prometheus.CounterVec {
	return register(prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"group", "kind", "subresource", lastLabel}))
}

func gauge(name, help string, labels ...string) func() *prometheus.GaugeVec {
	return register(prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append([]string{"group", "kind"}, labels...)))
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

// SetConditions says how a parent is.
func SetConditions(parent server.Target, isReady, isUpToDate bool) {
	labels := []string{parent.GVK.Group, parent.GVK.Kind, parent.Namespace, parent.Name}
	ready().WithLabelValues(labels...).Set(valueOf(isReady))
	upToDate().WithLabelValues(labels...).Set(valueOf(isUpToDate))
}

func valueOf(isTrue bool) float64 {
	if isTrue {
		return 1
	}
	return 0
}

// ForgetParent drops what SetConditions has set.
func ForgetParent(parent server.Target) {
	labels := []string{parent.GVK.Group, parent.GVK.Kind, parent.Namespace, parent.Name}
	ready().DeleteLabelValues(labels...)
	upToDate().DeleteLabelValues(labels...)
}

// SetHolds has no series for a parent without any.
func SetHolds(parent server.Target, count int) {
	if labels := []string{parent.GVK.Group, parent.GVK.Kind, parent.Namespace, parent.Name}; count > 0 {
		holds().WithLabelValues(labels...).Set(float64(count))
	} else {
		holds().DeleteLabelValues(labels...)
	}
}

// The states of a place.
const (
	Upgrading = "upgrading"
	Stopped   = "stopped"
)

// SetPlace takes an empty state for a parent that has no place.
func SetPlace(parent server.Target, state string) {
	for _, other := range []string{Upgrading, Stopped} {
		places().DeleteLabelValues(parent.GVK.Group, parent.GVK.Kind, parent.Namespace, parent.Name, other)
	}
	if state != "" {
		places().WithLabelValues(parent.GVK.Group, parent.GVK.Kind, parent.Namespace, parent.Name, state).Set(1)
	}
}

// SetUpgrade says how far an upgrade of a kind's parents is.
func SetUpgrade(kind server.Target, queued, upgrading, upgraded int) {
	for state, count := range map[string]int{"queued": queued, Upgrading: upgrading, "upgraded": upgraded} {
		parents().WithLabelValues(kind.GVK.Group, kind.GVK.Kind, state).Set(float64(count))
	}
}
