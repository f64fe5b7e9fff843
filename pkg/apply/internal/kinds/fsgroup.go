package kinds

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// AutoFSGroup is documented in the package apply. No common image or chart uses this number.
const AutoFSGroup int64 = 64123

const fsGroup Path = "spec template spec securityContext fsGroup"

// leaveGroupToPolicy drops AutoFSGroup where admission gives pods a group of its own. Such a policy refuses pods that name another.
// The answer is kept on the workload, since another answer would restart its pods.
func leaveGroupToPolicy(ctx context.Context, c Draft) error {
	if content.Field(c.Desired.Object, fsGroup.Names()...) != AutoFSGroup || hasPodsWithOurGroup(c) {
		return nil
	}
	if c.Live == nil || c.Live.GetAnnotations()[ownership.FSGroupAnnotation] == "" {
		if isAssigned, err := isGroupAssigned(ctx, c); err != nil || !isAssigned {
			return err
		}
	}
	unstructured.RemoveNestedField(c.Desired.Object, fsGroup.Names()...)
	return unstructured.SetNestedField(c.Desired.Object, "policy", "metadata", "annotations", ownership.FSGroupAnnotation)
}

// hasPodsWithOurGroup is false for a workload that has yet to get a pod past admission, so that a policy is noticed late too.
func hasPodsWithOurGroup(c Draft) bool {
	hasPods := !content.IsZero(content.Field(c.Stored, "status", "replicas"))
	wantsPods := !content.IsZero(content.Field(c.Stored, replicas.Names()...))
	return content.Field(c.Stored, fsGroup.Names()...) == AutoFSGroup && (hasPods || !wantsPods)
}

// isGroupAssigned makes a dry run of one of the workload's pods, with no group. A refusal shows no policy, and so counts as none.
func isGroupAssigned(ctx context.Context, c Draft) (bool, error) {
	template := PodTemplate(c.Desired.Object)
	template.Spec.SecurityContext.FSGroup = nil
	// A StatefulSet's claim templates are volumes only in its pods.
	for _, claim := range content.AsList(content.Field(c.Desired.Object, "spec", "volumeClaimTemplates")) {
		name, _ := content.Field(claim, "metadata", "name").(string)
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	fields, err := content.Of(&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
	if err != nil {
		return false, err
	}
	target := server.Target{GVK: corev1.SchemeGroupVersion.WithKind("Pod")}
	target.Namespace = c.Namespace
	pod := &unstructured.Unstructured{Object: fields}
	pod.SetGroupVersionKind(target.GVK)
	pod.SetNamespace(c.Namespace)
	pod.SetGenerateName(c.Name + "-")

	admitted, err := c.Server.Try(ctx, server.Object{Target: target, Manager: c.Manager}, server.Create{Object: pod})
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return content.Field(admitted.Object, "spec", "securityContext", "fsGroup") != nil, nil
}
