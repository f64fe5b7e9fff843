package createthenupdate

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Reconciler struct {
	client.Client
	Scheme *runtime.Scheme
}

func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) {
	ctrl.NewControllerManagedBy(mgr).For(&corev1.Namespace{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Secret{})
}

func (r *Reconciler) config(ctx context.Context, key client.ObjectKey) error {
	var found corev1.ConfigMap
	if r.Get(ctx, key, &found) != nil {
		return r.Create(ctx, &found)
	}
	return r.Client.Update(ctx, &found)
}

func (r *Reconciler) secrets(ctx context.Context, theirKey, ourKey client.ObjectKey, desired *corev1.Secret) {
	var theirs, found corev1.Secret
	r.Get(ctx, theirKey, &theirs)
	r.Update(ctx, &theirs) // left: the object may be someone else's
	if r.Get(ctx, ourKey, &found) != nil {
		r.Create(ctx, desired)
	} else {
		r.Update(ctx, found.DeepCopy())
	}
}

func (r *Reconciler) createFirst(ctx context.Context, desired, found *corev1.Secret) {
	if r.Create(ctx, desired) == nil {
		return
	}
	r.Get(ctx, client.ObjectKeyFromObject(desired), found)
	r.Update(ctx, found)
}

func (r *Reconciler) uncached(ctx context.Context, reader client.Reader, account *corev1.ServiceAccount) error {
	if reader.Get(ctx, client.ObjectKeyFromObject(account), account) != nil {
		return r.Create(ctx, account)
	}
	return r.Update(ctx, account) // left: the package reads no such object through a whole client
}

func (r *Reconciler) scale(ctx context.Context, d *appsv1.Deployment) error { return r.Update(ctx, d) }

func (r *Reconciler) others(ctx context.Context, parent *corev1.Namespace, theirs *corev1.Secret, writer client.Writer, mutator int) {
	r.Update(ctx, theirs)                                 // left: the object may be someone else's
	r.Update(ctx, parent)                                 // left: it writes the parent
	r.Status().Update(ctx, parent)                        // left: it writes a status
	r.Patch(ctx, theirs, client.Merge)                    // left: a patch
	r.Create(ctx, &appsv1.Deployment{}, client.DryRunAll) // left: it has options
	r.Create(ctx, &corev1.Event{})                        // left: such an object is a message
	r.Create(ctx, &corev1.Pod{})                          // left: nothing shows that it is a child
	writer.Create(ctx, &appsv1.Deployment{})              // left: it is not called on a whole client
}
