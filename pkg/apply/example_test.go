package apply_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

type Reconciler struct {
	client.Client
	applier apply.Applier
}

func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	account := &corev1.ServiceAccount{}
	if err := r.Get(ctx, req.NamespacedName, account); err != nil {
		r.applier.Forget(req.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	writer := r.applier.For(r.Client, account, client.FieldOwner("account-info"))
	info := corev1ac.ConfigMap(account.Name, account.Namespace).WithData(map[string]string{"uid": string(account.UID)})
	return apply.Requeue(writer.Sync(ctx, []runtime.ApplyConfiguration{info}, client.ForceOwnership))
}

// This controller keeps a ConfigMap beside each ServiceAccount.
func Example() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err != nil {
		panic(err)
	}
	r := &Reconciler{Client: mgr.GetClient()}
	r.applier.Setup(mgr, "account-info")
	if err := ctrl.NewControllerManagedBy(mgr).For(&corev1.ServiceAccount{}).WatchesRawSource(r.applier.Watch()).Complete(r); err != nil {
		panic(err)
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		panic(err)
	}
}

func ExampleLabels() {
	fmt.Println(apply.Labels("database", "orders"))
	// Output: map[app.kubernetes.io/instance:orders app.kubernetes.io/name:database]
}
