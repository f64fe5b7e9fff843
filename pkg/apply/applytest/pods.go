package applytest

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// podGroup is the pods of one workload, in one round of standing in for its controller. The pods have no address.
type podGroup struct {
	cluster  *Cluster
	workload *unstructured.Unstructured
	byName   map[string]*corev1.Pod
	// hash names the workload's present template.
	hash string
}

// podsOf also makes the pods crash or run again, as [Cluster.Break] and [Cluster.Repair] have asked.
func (c *Cluster) podsOf(ctx context.Context, workload *unstructured.Unstructured) (*podGroup, error) {
	const hashLength = 10
	template, _ := json.Marshal(content.Field(workload.Object, "spec", "template")) // It was decoded from JSON.
	g := &podGroup{cluster: c, workload: workload, byName: map[string]*corev1.Pod{}, hash: ownership.Digest(template)[:hashLength]}
	list := &corev1.PodList{}
	err := c.admin.List(ctx, list, client.InNamespace(workload.GetNamespace()))
	for i := range list.Items {
		if pod := &list.Items[i]; metav1.IsControlledBy(pod, workload) {
			g.byName[pod.Name] = pod
			err = errors.Join(err, g.run(ctx, pod))
		}
	}
	return g, err
}

// newPod leaves out the classes that a pod may name, since the test's server has none and would refuse the pod.
func (g *podGroup) newPod(name string, more labels.Set) *corev1.Pod {
	template := kinds.PodTemplate(g.workload.Object)
	template.Spec.PriorityClassName, template.Spec.RuntimeClassName = "", nil
	return &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: g.workload.GetNamespace(), Name: name, Labels: labels.Merge(template.Labels, more), Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(g.workload, g.workload.GroupVersionKind())},
	}}
}

func (g *podGroup) create(ctx context.Context, pod *corev1.Pod) error {
	if err := g.cluster.admin.Create(ctx, pod); err != nil {
		return err
	}
	g.byName[pod.Name] = pod
	g.cluster.podOwners[client.ObjectKeyFromObject(pod)] = g.workload.GetUID()
	return g.run(ctx, pod)
}

// run gives a pod its status. It leaves alone a status that the test has set, unless the workload is broken or repaired.
func (g *podGroup) run(ctx context.Context, pod *corev1.Pod) error {
	c, isBroken := g.cluster, g.cluster.broken.Has(g.workload.GetUID())
	if len(pod.Status.Conditions) > 0 && isBroken == c.brokenPods.Has(pod.UID) {
		return nil
	}
	model := pod.DeepCopy()
	model.Spec.NodeSelector = nil // An author's selector stands for nodes that exist.
	c.brokenPods.Delete(pod.UID)
	if isBroken {
		model.Spec.Containers[0].Image = node.CrashingImage
		c.brokenPods.Insert(pod.UID)
	}
	node.SetStatus(model)
	model.Status.QOSClass = pod.Status.QOSClass // The server has set it, and it cannot change.
	pod.Status = model.Status
	c.havePodsChanged = true
	return c.admin.Status().Update(ctx, pod)
}

func (g *podGroup) delete(ctx context.Context, name string) error {
	pod := g.byName[name]
	delete(g.byName, name)
	g.cluster.havePodsChanged = true
	return g.cluster.delete(ctx, pod)
}

// keepOnly deletes the other pods.
func (g *podGroup) keepOnly(ctx context.Context, names []string) (err error) {
	for name := range g.byName {
		if !slices.Contains(names, name) {
			err = errors.Join(err, g.delete(ctx, name))
		}
	}
	return err
}

func (g *podGroup) count(matches func(*corev1.Pod) bool) (count int64) {
	for _, pod := range g.byName {
		if matches(pod) {
			count++
		}
	}
	return count
}

// collectPods deletes the pods of all but some workloads.
func (c *Cluster) collectPods(ctx context.Context, workloads sets.Set[types.UID]) (err error) {
	for key, owner := range c.podOwners {
		if !workloads.Has(owner) {
			delete(c.podOwners, key)
			err = errors.Join(err, c.delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}))
		}
	}
	return err
}
