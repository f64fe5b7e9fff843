package finalizer

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

type Reconciler struct {
	client.Client
	Scheme *runtime.Scheme
}

func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) {
	ctrl.NewControllerManagedBy(mgr).For(&corev1.Namespace{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Secret{})
}

func (r *Reconciler) finalize(ctx context.Context, parent *corev1.Namespace) error {
	if !controllerutil.ContainsFinalizer(parent, "example.com/a") {
		controllerutil.AddFinalizer(parent, "example.com/a")
		if err := r.Update(ctx, parent); err != nil {
			return err
		}
	}
	setDefaults(parent)
	r.Update(ctx, parent) // left: it writes the parent
	controllerutil.AddFinalizer(parent, "example.com/b")
	parent.Labels = nil
	r.Update(ctx, parent) // left: it writes the parent
	controllerutil.RemoveFinalizer(parent, "example.com/a")
	return r.Update(ctx, parent)
}

func (r *Reconciler) finalizeByHand(ctx context.Context, parent *corev1.Namespace) {
	protect(parent)
	r.Update(ctx, parent)
	parent.Finalizers = append(parent.Finalizers, "example.com/c")
	r.Update(ctx, parent)
}

func protect(obj client.Object) { obj.SetFinalizers(append(obj.GetFinalizers(), "example.com/d")) }

func (r *Reconciler) scale(ctx context.Context, key client.ObjectKey) {
	child, theirs := &appsv1.Deployment{}, &corev1.Secret{}
	r.Get(ctx, key, child)
	patch := client.MergeFrom(child.DeepCopy())
	child.Spec.Replicas = nil
	r.Patch(ctx, child, patch)
	r.Get(ctx, key, theirs)
	r.Patch(ctx, theirs, client.MergeFrom(theirs.DeepCopy())) // left: a patch
}

func setDefaults(*corev1.Namespace) {}
