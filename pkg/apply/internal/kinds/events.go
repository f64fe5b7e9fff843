package kinds

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Kubernetes tells of some failures only in Events. Those of one object are read while it is stuck, and none is cached.

// setupFailures are the reasons of the Events for a pod whose volumes or network cannot be set up.
var setupFailures = []string{"FailedMount", "FailedMapVolume", "FailedAttachVolume", "FailedCreatePodSandBox"}

// failedCreate is the reason of the Event for a workload whose pods are refused, as by a quota.
const failedCreate = "FailedCreate"

// latestWarning returns an object's last Event, if that is a warning of one of some reasons. Any later Event shows that it is over.
func latestWarning(ctx context.Context, srv server.Server, obj client.Object, reasons ...string) (*eventsv1.Event, error) {
	list := &eventsv1.EventList{}
	err := srv.List(ctx, list, client.InNamespace(obj.GetNamespace()), client.MatchingFields{"regarding.uid": string(obj.GetUID())})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	// Their times are in whole seconds, and so do not order them.
	latest := slices.MaxFunc(list.Items, func(a, b eventsv1.Event) int {
		order, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion) // Two that cannot be compared count as equal.
		return order
	})
	if latest.Type != corev1.EventTypeWarning || !slices.Contains(reasons, latest.Reason) {
		return nil, nil
	}
	return &latest, nil
}
