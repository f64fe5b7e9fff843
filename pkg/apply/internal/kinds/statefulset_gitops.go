package kinds

import (
	"context"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// areClaimsTracked reports whether Argo CD would take a StatefulSet's claims for its own, and prune them once the parent is gone.
// When it tracks by label, it gives the parent its application's name as the instance. Claims get the labels of the selector.
func areClaimsTracked(in Inspection) bool {
	application := in.Parent.GetLabels()[ownership.InstanceLabel]
	if application == "" {
		return false
	}
	set := typedAs[appsv1.StatefulSet](in.Live)
	for _, template := range set.Spec.VolumeClaimTemplates {
		if set.Spec.Selector.MatchLabels[ownership.InstanceLabel] == application || template.Labels[ownership.InstanceLabel] == application {
			return true
		}
	}
	return false
}

// findTrackedClaims has the claims themselves annotated, since a stored claim template cannot change.
// It goes on past the last pod, for the claims that a larger StatefulSet has left.
func findTrackedClaims(ctx context.Context, in Inspection, set *appsv1.StatefulSet, found *Finding) error {
	if !areClaimsTracked(in) {
		return nil
	}
	for _, template := range set.Spec.VolumeClaimTemplates {
		for index := int32(0); ; index++ {
			name := fmt.Sprintf("%s-%s-%d", template.Name, set.Name, firstOrdinal(set)+index)
			claim, err := in.Server.Get(ctx, claimTarget(client.ObjectKey{Namespace: set.Namespace, Name: name}))
			if err != nil {
				return ignoreForbidden(err)
			}
			if claim == nil && index >= min(ptr.Deref(set.Spec.Replicas, 1), set.Status.Replicas) {
				break
			}
			if claim != nil {
				shieldClaim(in, typedAs[corev1.PersistentVolumeClaim](claim), found)
			}
		}
	}
	return nil
}

func shieldClaim(in Inspection, claim *corev1.PersistentVolumeClaim, found *Finding) {
	missing := ownership.Shields(claim, claim, true)
	maps.DeleteFunc(missing, func(key, value string) bool { return claim.Annotations[key] == value })
	if len(missing) > 0 {
		found.Repairs = append(found.Repairs, Repair{To: claimObject(in, claim), Step: server.PatchMetadata{Annotations: missing}})
	}
}
