package applytest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/golden"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// act does once what Kubernetes' controllers would, for the objects that the reconciler has made. It reports whether it changed any.
func (c *Cluster) act(ctx context.Context) (hasActed bool, err error) {
	all, err := c.created(ctx)
	if err != nil {
		return false, err
	}
	owners := sets.New[types.UID]()
	for _, obj := range slices.Concat(all, c.fixtures) {
		owners.Insert(obj.GetUID())
	}
	if err := c.collectPods(ctx, owners); err != nil {
		return false, err
	}
	c.havePodsChanged = false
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
	return hasActed || c.havePodsChanged, nil
}

// statusOf returns the fields that an object's controller would set.
func (c *Cluster) statusOf(ctx context.Context, obj *unstructured.Unstructured) (content.Map, error) {
	spec := content.AsMap(obj.Object["spec"])
	kind := obj.GroupVersionKind().GroupKind().String()
	if run := podControllers[kind]; run != nil && obj.GetDeletionTimestamp() == nil {
		pods, err := c.podsOf(ctx, obj)
		if err != nil {
			return nil, err
		}
		return run(ctx, pods)
	}
	switch kind {
	case "PersistentVolumeClaim":
		return content.Map{"phase": "Bound", "capacity": content.Field(spec, "resources", "requests")}, nil
	case "PodDisruptionBudget.policy":
		return c.budgetStatus(ctx, obj)
	case "Service":
		if spec["type"] == "LoadBalancer" {
			return content.Map{"loadBalancer": content.Map{"ingress": content.List{content.Map{"hostname": "balancer.invalid"}}}}, nil
		}
	}
	return nil, nil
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
	return true, c.delete(ctx, obj)
}
