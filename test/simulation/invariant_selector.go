package simulation

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

var _ = addInvariant("A Service never loses its last ready pod to a selector that its pods have yet to follow", invariant{
	onWrite: func(w *world, request write) error {
		live, sent := &corev1.Service{}, &corev1.Service{}
		isApply := request.Method == http.MethodPatch && yaml.Unmarshal(request.Body, sent) == nil && sent.Spec.Selector != nil
		if request.resource != "services" || !isApply || !w.read(request.name, live) || live.Spec.Selector["tier"] != "" {
			return nil
		}
		pods := w.pods()
		// A pod that has only just become ready may not have been so when the operator looked.
		selectsReady := func(selector labels.Set, minReady time.Duration) bool {
			return slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
				since := readySince(&pod)
				return !since.IsZero() && time.Since(since) > minReady && selector.AsSelector().Matches(labels.Set(pod.Labels))
			})
		}
		withoutNewLabel := maps.Clone(sent.Spec.Selector)
		delete(withoutNewLabel, "tier")
		if selectsReady(live.Spec.Selector, 0) && selectsReady(withoutNewLabel, 2*time.Second) && !selectsReady(sent.Spec.Selector, 0) {
			return errors.New("no ready pod has the new label yet")
		}
		return nil
	},
})
