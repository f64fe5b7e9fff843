package applytest

import (
	"context"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// read leaves no field from before, as decoding into a used object would.
func (c *Cluster) read(ctx context.Context, obj client.Object) error {
	fresh := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(client.Object)
	fresh.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	if err := c.admin.Get(ctx, client.ObjectKeyFromObject(obj), fresh); err != nil {
		return err
	}
	return typed.Fill(obj, fresh)
}

// created returns the objects that the reconciler has made, and that still exist.
func (c *Cluster) created(ctx context.Context) (all []*unstructured.Unstructured, err error) {
	for _, known := range c.recorder.createdObjects() {
		obj := known.DeepCopy()
		if err := c.read(ctx, obj); err == nil {
			all = append(all, obj)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return all, nil
}

func (c *Cluster) delete(ctx context.Context, obj client.Object) error {
	return client.IgnoreNotFound(c.admin.Delete(ctx, obj, client.PropagationPolicy(metav1.DeletePropagationBackground), client.GracePeriodSeconds(0)))
}
