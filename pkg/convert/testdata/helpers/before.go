package helpers

import (
	"context"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Reconciler struct{ client.Client }

func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) {
	ctrl.NewControllerManagedBy(mgr).For(&corev1.Namespace{})
}

func (r *Reconciler) fetch(ctx context.Context, name string, into client.Object) error {
	return r.Get(ctx, client.ObjectKey{Name: name}, into)
}

func newDeployment(parent *corev1.Namespace) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(parent, parent.GroupVersionKind())},
	}}
}

func (r *Reconciler) deploy(ctx context.Context, parent *corev1.Namespace) error {
	desired, live := newDeployment(parent), &appsv1.Deployment{}
	if apierrors.IsNotFound(r.fetch(ctx, parent.Name, live)) {
		return r.Create(ctx, desired)
	}
	if reflect.DeepEqual(live.Spec.Template.Spec.Containers[0].Env, desired.Spec.Template.Spec.Containers[0].Env) { // noted
		return nil
	}
	live.Spec = desired.Spec
	return r.Update(ctx, live)
}

func (r *Reconciler) expose(ctx context.Context, parent *corev1.Namespace) error {
	service := &corev1.Service{}
	service.OwnerReferences = newDeployment(parent).OwnerReferences
	if apierrors.IsNotFound(r.fetch(ctx, parent.Name, service)) {
		return r.Create(ctx, service)
	}
	if reflect.DeepEqual(service.Spec.Type, corev1.ServiceTypeClusterIP) {
		return nil
	}
	return r.Update(ctx, service)
}

// Nothing gives this one an owner, so it may be a user's.
func (r *Reconciler) label(ctx context.Context, name string) error {
	theirs := &corev1.Secret{}
	r.fetch(ctx, name, theirs)
	return r.Update(ctx, theirs) // left: the object may be someone else's
}

func save[T client.Object](ctx context.Context, c client.Client, obj T) {
	ctrl.CreateOrUpdate(ctx, c, obj, nil) // left: the object may be a parent
}

func saveCopy[T client.Object](ctx context.Context, c client.Client, obj T) {
	fresh := obj.DeepCopyObject().(T)
	save(ctx, c, fresh)
}

func saveEach[T client.Object](ctx context.Context, c client.Client, objects ...T) {
	for _, obj := range objects {
		ctrl.CreateOrPatch(ctx, c, obj, nil) // left: the object may be a parent
	}
}

func (r *Reconciler) annotate(ctx context.Context, parent *corev1.Namespace) {
	saveCopy(ctx, r.Client, parent)
	saveEach[client.Object](ctx, r.Client, &corev1.ConfigMap{}, parent)
}
