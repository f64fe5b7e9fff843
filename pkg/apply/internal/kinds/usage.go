package kinds

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Needs reports whether a pod, or the pods of a workload, cannot start without an object of their namespace.
func Needs(user client.Object, used server.Target) bool {
	fields, _ := content.Of(user) // It was decoded from JSON.
	return slices.Contains(referencesIn(fields["spec"]), Reference{Kind: used.GVK.Kind, Name: used.Name}) || namedIn(fields["spec"], used)
}

// namedIn finds what a pod needs besides its ConfigMaps and Secrets.
func namedIn(value content.Value, used server.Target) bool {
	fields := content.AsMap(value)
	switch kind := used.GVK.Kind; {
	case kind == "ServiceAccount" && fields["serviceAccountName"] == used.Name,
		kind == "PersistentVolumeClaim" && fields["claimName"] == used.Name,
		kind == "Secret" && slices.Contains(namesOf(fields[pullSecrets]), used.Name):
		return true
	}
	for _, member := range fields {
		if namedIn(member, used) {
			return true
		}
	}
	return slices.ContainsFunc(content.AsList(value), func(item content.Value) bool { return namedIn(item, used) })
}

// PodThatNeeds returns the name of a pod that has not ended and needs an object, or nothing.
// It reads a page at a time, since a namespace may have thousands of other people's pods.
func PodThatNeeds(ctx context.Context, srv server.Server, used server.Target) (string, error) {
	options := client.ListOptions{Namespace: used.Namespace, Limit: 100}
	for page, err := range server.Pages(ctx, srv, &corev1.PodList{}, options) {
		if err != nil {
			return "", err
		}
		for _, pod := range page.Items {
			hasEnded := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
			if !hasEnded && pod.DeletionTimestamp == nil && Needs(&pod, used) {
				return pod.Name, nil
			}
		}
	}
	return "", nil
}

// ObservedGeneration returns the last generation that an object's controller has seen, or zero.
func ObservedGeneration(obj client.Object) int64 {
	observed, _ := statusOf(obj)["observedGeneration"].(int64)
	return observed
}
