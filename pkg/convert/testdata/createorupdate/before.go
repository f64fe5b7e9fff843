package createorupdate

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	helpers "sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;create;update
// +kubebuilder:rbac:groups="",resources=secrets;leases,verbs={create,update}
// +kubebuilder:rbac:groups=core,resources=configmaps,verbs=create;update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=patch

type Reconciler struct {
	client.Client
	Scheme *runtime.Scheme
}

func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) {
	ctrl.NewControllerManagedBy(mgr).For(&corev1.Namespace{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Secret{})
}

var upsert = helpers.CreateOrUpdate

func (r *Reconciler) children(ctx context.Context, parent *corev1.Namespace, d *appsv1.Deployment) {
	ctrl.CreateOrUpdate(ctx, r.Client, d, func() error { return nil })
	setStatus := func() { d.Status.Replicas = 1 }
	helpers.CreateOrPatch(ctx, r.Client, d, func() error {
		setStatus()
		return ctrl.SetControllerReference(parent, d, r.Scheme)
	})
	r.save(ctx, parent)
	ctrl.CreateOrUpdate(ctx, r.Client, parent, nil) // left: it changes the parent
	CreateOrUpdate(ctx, r.Client, d, nil)
}

func (r *Reconciler) save(ctx context.Context, obj client.Object) {
	helpers.CreateOrPatch(ctx, r.Client, obj, nil) // left: the object may be a parent
}

func helper(ctx context.Context, c client.Client, obj client.Object, mutate func() error) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := helpers.CreateOrUpdate(ctx, c, obj, mutate)
		return err
	})
}

// CreateOrUpdate only has the name.
func CreateOrUpdate(context.Context, client.Client, client.Object, func() error) {}
