package applytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/golden"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// act does once what Kubernetes' controllers would, for the objects that the reconciler has made. It reports whether it changed any.
func (c *Cluster) act(ctx context.Context) (hasActed bool, err error) {
	all, err := c.created(ctx)
	for _, obj := range all {
		before := obj.DeepCopy()
		if isGarbage, err := c.collect(ctx, obj); err != nil {
			return false, err
		} else if isGarbage {
			hasActed = true
			continue
		}
		status, err := c.statusOf(ctx, obj)
		stored := content.AsMap(obj.Object["status"])
		for field, value := range status {
			if !content.IsZero(value) || !content.IsZero(stored[field]) {
				err = errors.Join(err, unstructured.SetNestedField(obj.Object, value, "status", field))
			}
		}
		if err == nil && !equality.Semantic.DeepEqual(obj.Object, before.Object) {
			hasActed, err = true, c.admin.Status().Update(ctx, obj)
		}
		if err != nil {
			return false, fmt.Errorf("cannot stand in for the controller of %s: %w", golden.Name(obj.Object), err)
		}
	}
	return hasActed, err
}

// statusOf returns the fields that an object's controller would set.
func (c *Cluster) statusOf(ctx context.Context, obj *unstructured.Unstructured) (content.Map, error) {
	spec := content.AsMap(obj.Object["spec"])
	switch obj.GroupVersionKind().GroupKind().String() {
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps":
		return c.workloadStatus(ctx, obj)
	case "Job.batch":
		return c.jobStatus(ctx, obj)
	case "PersistentVolumeClaim":
		return content.Map{"phase": "Bound", "capacity": content.Field(spec, "resources", "requests")}, nil
	case "PodDisruptionBudget.policy":
		return content.Map{"observedGeneration": obj.GetGeneration()}, nil
	case "Service":
		if spec["type"] == "LoadBalancer" {
			return content.Map{"loadBalancer": content.Map{"ingress": content.List{content.Map{"hostname": "balancer.invalid"}}}}, nil
		}
	}
	return nil, nil
}

func (c *Cluster) workloadStatus(ctx context.Context, obj *unstructured.Unstructured) (content.Map, error) {
	count, ready := cmp.Or[content.Value](content.Field(obj.Object, "spec", "replicas"), int64(1)), content.Value(int64(0))
	pod, err := c.runPod(ctx, obj)
	if pod.Status.Conditions[0].Status == corev1.ConditionTrue {
		ready = count
	}
	if obj.GetKind() == "DaemonSet" {
		return content.Map{"observedGeneration": obj.GetGeneration(), "desiredNumberScheduled": count, "currentNumberScheduled": count,
			"updatedNumberScheduled": count, "numberReady": ready, "numberAvailable": ready}, err
	}
	status := content.Map{"observedGeneration": obj.GetGeneration(), "replicas": count, "updatedReplicas": count, "readyReplicas": ready, "availableReplicas": ready}
	if obj.GetKind() == "StatefulSet" {
		status["currentReplicas"], status["currentRevision"], status["updateRevision"] = count, revision, revision
	}
	return status, err
}

const revision = "current"

func (c *Cluster) jobStatus(ctx context.Context, obj *unstructured.Unstructured) (content.Map, error) {
	if content.Field(obj.Object, "status", "conditions") != nil || content.Field(obj.Object, "spec", "suspend") == true {
		return nil, nil
	}
	now := time.Now().UTC().Format(time.RFC3339)
	condition := func(name, reason string) content.Value {
		return content.Map{"type": name, "status": "True", "reason": reason, "lastTransitionTime": now}
	}
	switch pod, err := c.runPod(ctx, obj); pod.Status.Phase {
	case corev1.PodSucceeded:
		return content.Map{"startTime": now, "completionTime": now, "succeeded": int64(1),
			"conditions": content.List{condition("SuccessCriteriaMet", "CompletionsReached"), condition("Complete", "CompletionsReached")}}, err
	case corev1.PodFailed:
		return content.Map{"startTime": now, "failed": int64(1),
			"conditions": content.List{condition("FailureTarget", "BackoffLimitExceeded"), condition("Failed", "BackoffLimitExceeded")}}, err
	default:
		return nil, err
	}
}

// runPod returns what would become of a workload's pods. It stores one only while that is in trouble, for the reconciler to find.
func (c *Cluster) runPod(ctx context.Context, workload *unstructured.Unstructured) (*corev1.Pod, error) {
	template := kinds.PodTemplate(workload.Object)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: workload.GetNamespace(), Name: workload.GetName() + "-0",
		Labels:          labels.Merge(template.Labels, labels.Set{appsv1.StatefulSetRevisionLabel: revision}),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(workload, workload.GroupVersionKind())},
	}, Spec: corev1.PodSpec{RestartPolicy: template.Spec.RestartPolicy}}
	for _, container := range template.Spec.Containers {
		if c.broken.Has(workload.GetUID()) {
			container.Image = node.CrashingImage
		}
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: container.Name, Image: container.Image})
	}
	node.SetStatus(pod)
	stored := pod.DeepCopy()
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Conditions[0].Status == corev1.ConditionTrue {
		return pod, c.delete(ctx, stored)
	} else if err := c.admin.Create(ctx, stored); err != nil {
		return pod, client.IgnoreAlreadyExists(err)
	}
	stored.Status.Phase, stored.Status.ContainerStatuses = pod.Status.Phase, pod.Status.ContainerStatuses
	return pod, c.admin.Status().Update(ctx, stored)
}

// kubernetesFinalizers wait for a controller that envtest lacks.
var kubernetesFinalizers = []string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents, "kubernetes.io/pvc-protection", "kubernetes.io/pv-protection"}

// collect deletes an object whose owners are gone, and lets go of one that is being deleted. It reports whether it did either.
func (c *Cluster) collect(ctx context.Context, obj *unstructured.Unstructured) (bool, error) {
	if obj.GetDeletionTimestamp() != nil {
		before := obj.DeepCopy()
		obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return slices.Contains(kubernetesFinalizers, name) }))
		if len(obj.GetFinalizers()) == len(before.GetFinalizers()) {
			return false, nil
		}
		return true, client.IgnoreNotFound(c.admin.Patch(ctx, obj, client.MergeFrom(before)))
	}
	for _, ref := range obj.GetOwnerReferences() {
		owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		err := c.admin.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: ref.Name}, owner)
		if !apierrors.IsNotFound(err) && (err != nil || owner.UID == ref.UID) {
			return false, err
		}
	}
	if obj.GetOwnerReferences() == nil {
		return false, nil
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName() + "-0"}}
	if content.Field(obj.Object, "spec", "template") != nil {
		return true, errors.Join(c.delete(ctx, pod), c.delete(ctx, obj))
	}
	return true, c.delete(ctx, obj)
}
