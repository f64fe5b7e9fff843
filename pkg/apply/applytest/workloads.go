package applytest

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// podControllers give a workload its pods, and return its status.
var podControllers = map[string]func(context.Context, *podGroup) (content.Map, error){
	"DaemonSet.apps": runDaemonSet, "Deployment.apps": runDeployment, "StatefulSet.apps": runStatefulSet, "Job.batch": runJob,
}

// replaceAll makes some pods of the present template. The old ones stay until those are ready. It returns how many are new.
func replaceAll(ctx context.Context, pods *podGroup, count int64, hashLabel string) (int64, error) {
	var names []string
	areReady := true
	for i := range count {
		name := fmt.Sprintf("%s-%s-%d", pods.workload.GetName(), pods.hash, i)
		if pods.byName[name] == nil {
			if err := pods.create(ctx, pods.newPod(name, labels.Set{hashLabel: pods.hash})); err != nil {
				return 0, err
			}
		}
		names = append(names, name)
		areReady = areReady && kinds.IsPodReady(pods.byName[name])
	}
	if !areReady {
		return count, nil
	}
	return count, pods.keepOnly(ctx, names)
}

// runDeployment makes no ReplicaSet, so the pods belong to the Deployment itself.
func runDeployment(ctx context.Context, pods *podGroup) (content.Map, error) {
	count, _ := content.Field(pods.workload.Object, "spec", "replicas").(int64) // The server has defaulted it.
	updated, err := replaceAll(ctx, pods, count, appsv1.DefaultDeploymentUniqueLabelKey)
	ready := pods.count(kinds.IsPodReady)
	return content.Map{
		"observedGeneration": pods.workload.GetGeneration(), "replicas": int64(len(pods.byName)),
		"updatedReplicas": updated, "readyReplicas": ready, "availableReplicas": ready,
	}, err
}

// runDaemonSet acts as in a cluster of one node.
func runDaemonSet(ctx context.Context, pods *podGroup) (content.Map, error) {
	const nodes = int64(1)
	_, err := replaceAll(ctx, pods, nodes, appsv1.ControllerRevisionHashLabelKey)
	ready := pods.count(func(pod *corev1.Pod) bool {
		return kinds.IsPodReady(pod) && pod.Labels[appsv1.ControllerRevisionHashLabelKey] == pods.hash
	})
	return content.Map{
		"observedGeneration": pods.workload.GetGeneration(), "desiredNumberScheduled": nodes, "currentNumberScheduled": nodes,
		"updatedNumberScheduled": nodes, "numberReady": ready, "numberAvailable": ready,
	}, err
}

func runJob(ctx context.Context, pods *podGroup) (content.Map, error) {
	job := pods.workload
	if content.Field(job.Object, "status", "conditions") != nil || content.Field(job.Object, "spec", "suspend") == true {
		return nil, nil
	}
	name := job.GetName() + "-" + pods.hash
	if pods.byName[name] == nil {
		if err := pods.create(ctx, pods.newPod(name, nil)); err != nil {
			return nil, err
		}
	}
	now := time.Now().UTC().Format(time.RFC3339)
	condition := func(name, reason string) content.Value {
		return content.Map{"type": name, "status": "True", "reason": reason, "lastTransitionTime": now}
	}
	switch pods.byName[name].Status.Phase {
	case corev1.PodSucceeded:
		return content.Map{"startTime": now, "completionTime": now, "succeeded": int64(1),
			"conditions": content.List{condition("SuccessCriteriaMet", "CompletionsReached"), condition("Complete", "CompletionsReached")}}, nil
	case corev1.PodFailed:
		return content.Map{"startTime": now, "failed": int64(1),
			"conditions": content.List{condition("FailureTarget", "BackoffLimitExceeded"), condition("Failed", "BackoffLimitExceeded")}}, nil
	default:
		return nil, nil
	}
}

// budgetStatus takes the pods that exist for those that are expected.
func (c *Cluster) budgetStatus(ctx context.Context, obj *unstructured.Unstructured) (content.Map, error) {
	budget := &policyv1.PodDisruptionBudget{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, budget); err != nil {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return nil, err
	}
	pods := &corev1.PodList{}
	if err := c.admin.List(ctx, pods, client.InNamespace(budget.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, err
	}
	var healthy, desired int
	for i := range pods.Items {
		if kinds.IsPodReady(&pods.Items[i]) {
			healthy++
		}
	}
	// The server has checked both values.
	if limit := budget.Spec.MaxUnavailable; limit != nil {
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(limit, len(pods.Items), true)
		desired = max(len(pods.Items)-unavailable, 0)
	} else {
		desired, _ = intstr.GetScaledValueFromIntOrPercent(budget.Spec.MinAvailable, len(pods.Items), true)
	}
	return content.Map{
		"observedGeneration": budget.Generation, "expectedPods": int64(len(pods.Items)), "currentHealthy": int64(healthy),
		"desiredHealthy": int64(desired), "disruptionsAllowed": int64(max(healthy-desired, 0)),
	}, nil
}
