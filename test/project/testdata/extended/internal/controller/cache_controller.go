package controller

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datav1 "example.com/demo/api/v1"
	datav1ac "example.com/demo/api/v1/applyconfiguration/api/v1"
	"example.com/demo/internal/apply"
)

// cacheFieldOwner names this controller in managedFields. Renaming it strands the
// fields that the old name owns, unless you pass the old name to writer.MigrateFrom.
const cacheFieldOwner = client.FieldOwner("demo-cache-controller")

// CacheReconciler reconciles Cache objects through Server-Side Apply.
type CacheReconciler struct {
	client.Client
	Scheme *runtime.Scheme

	applier apply.Applier
}

// +kubebuilder:rbac:groups=data.example.com,resources=caches,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=data.example.com,resources=caches/status,verbs=patch
// +kubebuilder:rbac:groups=data.example.com,resources=caches/finalizers,verbs=update
// +kubebuilder:rbac:groups=core,resources=secrets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=core,resources=serviceaccounts,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=core,resources=services,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterrolebindings,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=core,resources=pods,verbs=list;delete
// +kubebuilder:rbac:groups=core,resources=persistentvolumeclaims,verbs=get;patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=list;create;patch

// Reconcile applies the whole desired state each time. The writer sends only what would change something.
func (r *CacheReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	cache := &datav1.Cache{}
	if err := r.Get(ctx, req.NamespacedName, cache); err != nil {
		if apierrors.IsNotFound(err) {
			r.applier.Forget(req.NamespacedName)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	writer := r.applier.For(r.Client, cache, cacheFieldOwner)
	if !cache.DeletionTimestamp.IsZero() {
		return apply.Requeue(writer.Finalize(ctx))
	}

	checksum, err := applySecret(ctx, writer, cache)
	if err == nil {
		err = writer.Sync(ctx, cacheChildren(cache, checksum), client.ForceOwnership)
	}

	// Apply the status once, and whole: a field that is left out is removed.
	status := datav1ac.Cache(cache.Name, cache.Namespace).
		WithStatus(datav1ac.CacheStatus().
			WithObservedGeneration(cache.Generation).
			WithConditions(writer.Ready(err)))
	_, statusErr := writer.Status().Apply(ctx, status, client.ForceOwnership)
	return apply.Requeue(err, statusErr)
}

// SetupWithManager sets up the controller with the Manager.
func (r *CacheReconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.applier.Setup(mgr, "cache")
	return ctrl.NewControllerManagedBy(mgr).
		For(&datav1.Cache{}).
		WatchesRawSource(r.applier.Watch()). // each kind of child
		Named("cache").
		Complete(r)
}
