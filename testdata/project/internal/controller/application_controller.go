package controller

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "example.com/demo/api/v1"
	apiv1ac "example.com/demo/api/v1/applyconfiguration/api/v1"
	"example.com/demo/internal/apply"
)

// applicationFieldOwner names this controller in managedFields. Renaming it strands the
// fields that the old name owns, unless you pass the old name to writer.MigrateFrom.
const applicationFieldOwner = client.FieldOwner("demo-application-controller")

// ApplicationReconciler reconciles Application objects through Server-Side Apply.
type ApplicationReconciler struct {
	client.Client
	Scheme *runtime.Scheme

	applier apply.Applier
}

// +kubebuilder:rbac:groups=apps.example.com,resources=applications,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=apps.example.com,resources=applications/status,verbs=patch
// +kubebuilder:rbac:groups=apps.example.com,resources=applications/finalizers,verbs=update
// +kubebuilder:rbac:groups=core,resources=configmaps,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=core,resources=services,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=core,resources=pods,verbs=list
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=list;create;patch

// Reconcile applies the whole desired state each time. The writer sends only what would change something.
func (r *ApplicationReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	application := &apiv1.Application{}
	if err := r.Get(ctx, req.NamespacedName, application); err != nil {
		if apierrors.IsNotFound(err) {
			r.applier.Forget(req.NamespacedName)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	writer := r.applier.For(r.Client, application, applicationFieldOwner)
	if !application.DeletionTimestamp.IsZero() {
		return apply.Requeue(writer.Finalize(ctx))
	}

	// Ownership is forced because a controller has no one to ask about a conflict. Only the fields
	// that it sets are taken back; those of people, Helm and autoscalers stay.
	err := writer.Sync(ctx, applicationChildren(application), client.ForceOwnership)

	// Apply the status once, and whole: a field that is left out is removed.
	status := apiv1ac.Application(application.Name, application.Namespace).
		WithStatus(apiv1ac.ApplicationStatus().
			WithObservedGeneration(application.Generation).
			WithConditions(writer.Ready(err)))
	_, statusErr := writer.Status().Apply(ctx, status, client.ForceOwnership)
	return apply.Requeue(err, statusErr)
}

// SetupWithManager sets up the controller with the Manager.
func (r *ApplicationReconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.applier.Setup(mgr, "application")
	return ctrl.NewControllerManagedBy(mgr).
		For(&apiv1.Application{}).
		WatchesRawSource(r.applier.Watch()). // each kind of child
		// A new build of the operator changes one Application first, then a tenth at a time, and stops at a failure.
		WatchesRawSource(r.applier.LimitUpgrades(apply.UpgradeLimits{First: 1, Percent: 10, MinReadySeconds: 30})).
		Named("application").
		Complete(r)
}
