package kinds

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Workload is a child that has a pod template.
type Workload struct {
	Desired content.Map
	// Live is nil if it does not exist yet.
	Live client.Object
	// IsReady is true if Live is rolled out.
	IsReady bool
}

// SafeSelector returns the selector that a Service is to have until a workload's pods have the labels of its new one.
// It returns nil if the new selector need not wait. live is nil for a Service that is missing.
//
// Only labels that come with a pod template wait. A selector that moves to another member, or to no pod on purpose, does so at once.
func SafeSelector(ctx context.Context, srv server.Server, desired content.Map, live client.Object, workloads []Workload) (map[string]string, error) {
	service := decode[corev1.Service](desired)
	wanted := service.Spec.Selector
	for _, workload := range workloads {
		ofTemplate := PodTemplate(workload.Desired).Labels
		if len(ofTemplate) == 0 {
			continue
		}
		var stored map[string]string
		var err error
		if live != nil {
			stored = typedAs[corev1.Service](live).Spec.Selector
		} else if stored, err = selectorOfPods(ctx, srv, wanted, workload); err != nil {
			return nil, err
		}
		safe := withoutNewLabels(wanted, stored, ofTemplate)
		if len(stored) == 0 || maps.Equal(safe, wanted) {
			continue
		}
		if len(safe) == 0 { // An empty selector would be none.
			safe = stored
		}
		isAhead, err := isAheadOfPods(ctx, srv, service.Namespace, wanted, safe, workload)
		if err != nil || isAhead {
			return safe, err
		}
	}
	return nil, nil
}

// withoutNewLabels undoes the changes of a selector that follow a pod template's labels.
func withoutNewLabels(wanted, stored, ofTemplate map[string]string) map[string]string {
	safe := maps.Clone(wanted)
	for key, value := range wanted {
		if hasLabel(stored, key, value) || !hasLabel(ofTemplate, key, value) {
			continue
		}
		delete(safe, key)
		if old, wasSelected := stored[key]; wasSelected {
			safe[key] = old
		}
	}
	return safe
}

// hasLabel tells an empty value from a missing one.
func hasLabel(set map[string]string, key, value string) bool {
	found, exists := set[key]
	return exists && found == value
}

// selectorOfPods stands for the selector of a Service that is missing: the wanted one, with the values of the workload's oldest pod.
func selectorOfPods(ctx context.Context, srv server.Server, wanted map[string]string, workload Workload) (map[string]string, error) {
	if workload.Live == nil || len(wanted) == 0 {
		return nil, nil
	}
	fields, _ := content.Of(workload.Live) // It was decoded from JSON.
	selector := decode[metav1.LabelSelector](content.AsMap(content.Field(fields, "spec", "selector")))
	pods, err := listPods(ctx, srv, workload.Live.GetNamespace(), selector)
	if len(pods) == 0 {
		return nil, ignoreForbidden(err)
	}
	oldest := slices.MinFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	maps.DeleteFunc(oldest.Labels, func(key, _ string) bool { return !labels.Set(wanted).Has(key) })
	return oldest.Labels, nil
}

// isAheadOfPods reports whether the wanted selector would leave the Service with fewer ready pods than the safe one.
func isAheadOfPods(ctx context.Context, srv server.Server, namespace string, wanted, safe map[string]string, workload Workload) (bool, error) {
	var liveFields content.Map
	if workload.Live != nil {
		liveFields, _ = content.Of(workload.Live) // It was decoded from JSON.
	}
	oldPods, err := listPods(ctx, srv, namespace, &metav1.LabelSelector{MatchLabels: safe})
	if apierrors.IsForbidden(err) { // The workload's own status is then all that shows how far its pods are.
		hasLabels := maps.Equal(withoutNewLabels(wanted, safe, PodTemplate(liveFields).Labels), safe)
		return !hasLabels || !workload.IsReady, nil
	}
	if err != nil {
		return false, err
	}
	newPods, err := listPods(ctx, srv, namespace, &metav1.LabelSelector{MatchLabels: wanted})
	if err != nil {
		return false, err
	}

	needed := countReady(oldPods)
	// A pod that is down for the moment comes back without the label.
	if needed == 0 && slices.ContainsFunc(oldPods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && !labels.SelectorFromSet(wanted).Matches(labels.Set(pod.Labels))
	}) {
		needed = 1
	}
	// The selector may move to a workload that is meant to have fewer pods.
	for _, fields := range []content.Map{workload.Desired, liveFields} {
		if replicas, isSet := content.Field(fields, "spec", "replicas").(int64); isSet {
			needed = min(needed, int(replicas))
			break
		}
	}
	return countReady(newPods) < needed, nil
}

func countReady(pods []corev1.Pod) (count int) {
	for _, pod := range pods {
		if IsPodReady(&pod) {
			count++
		}
	}
	return count
}
