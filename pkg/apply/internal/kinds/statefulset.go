package kinds

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
)

func adjustStatefulSet(ctx context.Context, c Draft) error {
	if err := keepRunningCount(ctx, c); err != nil {
		return err
	}
	if err := holdCount(ctx, c); err != nil {
		return err
	}
	if err := leaveGroupToPolicy(ctx, c); err != nil {
		return err
	}
	keepVersionLabels(c)
	return keepClaimTemplates(ctx, c)
}

func shouldInspectStatefulSet(in Inspection) bool {
	return hasMembersToInspect(in) || len(wantedSizes(in.Live)) > 0 || areClaimsTracked(in)
}

func inspectStatefulSet(ctx context.Context, in Inspection) (Finding, error) {
	set := typedAs[appsv1.StatefulSet](in.Live)
	found := Finding{Readiness: in.Readiness}
	for _, inspect := range []func(context.Context, Inspection, *appsv1.StatefulSet, *Finding) error{findMembers, findResizes, findTrackedClaims} {
		if err := inspect(ctx, in, set, &found); err != nil {
			return Finding{Readiness: found.Readiness}, err
		}
	}
	return found, nil
}

func hasMembersToInspect(in Inspection) bool {
	return hasPodsToInspect(in) || in.IsRolling && ObservedGeneration(in.Live) >= in.Live.GetGeneration()
}

func findMembers(ctx context.Context, in Inspection, set *appsv1.StatefulSet, found *Finding) error {
	if !hasMembersToInspect(in) {
		return nil
	}
	pods, err := podsOf(ctx, in)
	if apierrors.IsForbidden(err) && !in.IsRolling {
		found.Readiness = withoutRight(in.Readiness, "list pods")
		return nil
	}
	if err != nil {
		return err
	}
	if found.Readiness, err = explainPods(ctx, in, pods); err != nil {
		return err
	}
	found.Roster = newRoster(set, pods)
	// Just after an eviction, the pods show what the status does not yet.
	if found.Readiness.State == Ready && found.Roster != nil && !found.Roster.Members(nil).IsReady() {
		found.Readiness = rolledOut(false, "")
	}
	if found.Readiness.State != Ready {
		found.Readiness.Words += found.Roster.advice()
	}
	return nil
}

// keepRunningCount gives a new StatefulSet the count of the pods that an old one has left for it.
// With the default of one it would delete the others, and by its retention policy, their claims.
func keepRunningCount(ctx context.Context, c Draft) error {
	if c.Live != nil || content.Field(c.Desired.Object, replicas.Names()...) != nil {
		return nil
	}
	count, err := runningCount(ctx, c, func(*corev1.Pod) bool { return true })
	if count > 0 {
		content.AsMap(c.Desired.Object["spec"])["replicas"] = count
	}
	return err
}

// replaceStatefulSet leaves the pods running, for the new StatefulSet to adopt. Pods that it
// does not select would keep their names from it.
func replaceStatefulSet(_ context.Context, c Draft) (metav1.DeletionPropagation, error) {
	desired, live := decode[appsv1.StatefulSet](c.Desired.Object), decode[appsv1.StatefulSet](c.Stored)
	selector, err := metav1.LabelSelectorAsSelector(desired.Spec.Selector)
	isNew := func(template corev1.PersistentVolumeClaim) bool { return templateNamed(live, template.Name) == nil }
	switch status := live.Status; {
	case err != nil || !selector.Matches(labels.Set(live.Spec.Template.Labels)):
		return "", failure.Errorf(failure.Invalid,
			"is not replaced, as its pods would not match the new selector; roll out the labels in its template first")
	case status.Replicas > 0 && (desired.Spec.ServiceName != live.Spec.ServiceName || slices.ContainsFunc(desired.Spec.VolumeClaimTemplates, isNew)):
		return "", failure.Errorf(failure.Invalid,
			"is not replaced, as running pods cannot take a new serviceName or claim template; scale it to zero first")
	case !equality.Semantic.DeepEqual(desired.Spec.Selector, live.Spec.Selector) &&
		(status.ObservedGeneration != live.Generation || status.UpdatedReplicas != status.Replicas):
		return "", failure.Errorf(failure.Waiting, "is replaced for its new selector once all its pods have the current template")
	}
	return metav1.DeletePropagationOrphan, nil
}

func statefulSetReadiness(obj *appsv1.StatefulSet) Readiness {
	status, wanted, strategy := obj.Status, ptr.Deref(obj.Spec.Replicas, 1), obj.Spec.UpdateStrategy
	if status.Replicas == 0 && wanted > 0 && len(status.UpdateRevision) > validation.LabelValueMaxLength {
		return Readiness{State: Failed, Reason: failedCreate, Words: "cannot make pods, as its name has more than 52 characters"}
	}
	toUpdate := wanted
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		toUpdate = 0
	} else if strategy.RollingUpdate != nil {
		toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	return rolledOut(status.ObservedGeneration >= obj.Generation && status.AvailableReplicas >= wanted &&
		status.UpdatedReplicas >= toUpdate, "")
}
