package apply_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime/pprof"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimeconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	runtimereconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/watch"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var (
	theManager manager.Manager
	// watches is the source of the applier, or nil if that has none.
	watches     *watch.Source
	stopWatches = func() {}
	// queued is the queue of that source. Nothing takes a parent from it.
	queued workqueue.TypedInterface[ctrl.Request]
)

// newManager returns one that is limited to the spec's namespace.
func newManager(as *rest.Config, options cache.Options) manager.Manager {
	GinkgoHelper()
	options.DefaultNamespaces = map[string]cache.Config{ns: {}}
	all := manager.Options{
		Scheme: scheme, Cache: options, Metrics: metricsserver.Options{BindAddress: "0"}, Client: client.Options{Cache: &client.CacheOptions{}},
		Controller: runtimeconfig.Controller{SkipNameValidation: ptr.To(true)},
	}
	if os.Getenv("PLAIN_QUEUE") != "" { // Before v0.25, the priority queue may hang when a manager stops, which these specs often do.
		all.Controller.UsePriorityQueue = ptr.To(false)
	}
	if os.Getenv("READ_YOUR_WRITES") != "" { // Older releases of controller-runtime lack the field.
		reflect.ValueOf(all.Client.Cache).Elem().FieldByName("EnableReadYourWritesConsistency").Set(reflect.ValueOf(ptr.To(true)))
	}
	return must(manager.New(wire.Wrap(as), all))
}

func run(mgr manager.Manager) (stop func()) {
	running, cancel := context.WithCancel(ctx)
	done := make(chan error)
	go func() { done <- mgr.Start(running) }()
	stop = sync.OnceFunc(func() {
		cancel()
		Expect(<-done).To(Succeed(), func() string { // The stacks show what did not stop.
			var stacks strings.Builder
			_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
			return stacks.String()
		})
	})
	DeferCleanup(stop)
	return stop
}

// runAs starts the operator anew, with these rights. It is set up as a scaffold's is, but the spec calls its reconciles.
func runAs(as *rest.Config) {
	GinkgoHelper()
	operator = must(client.New(wire.Wrap(as), client.Options{Scheme: scheme, Mapper: admin.RESTMapper()}))
	theManager = newManager(as, cache.Options{})
	run(theManager)
	DeferCleanup(func() { stopWatches() })
	restart()
}

// restart loses all that the operator remembers.
func restart() {
	GinkgoHelper()
	stopWatches()
	applier = &apply.Applier{}
	applier.Setup(theManager, "test")
	watches = applier.Watch().(*watch.Source)
	running, cancel := context.WithCancel(ctx)
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[ctrl.Request]())
	queued = queue
	stopWatches = func() {
		cancel()
		queue.ShutDown()
	}
	Expect(watches.Start(running, queue)).To(Succeed())
}

// awaitWatches waits until the applier's cache has seen every change, as it has by the last reconcile that they start.
func awaitWatches() {
	GinkgoHelper()
	if watches == nil {
		return
	}
	for scope, store := range watches.Stores {
		Eventually(func(g Gomega) {
			live, cached, list := map[string]string{}, map[string]string{}, &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(scope.GVK)
			if err := admin.List(ctx, list, client.InNamespace(scope.Namespace), client.HasLabels{apply.ParentLabel}); apierrors.IsNotFound(err) {
				return // The spec has removed the kind.
			}
			for _, obj := range list.Items {
				if scope.Holds(&obj) {
					live[obj.Name] = obj.ResourceVersion
				}
			}
			for _, obj := range store.List() {
				cached[obj.(client.Object).GetName()] = obj.(client.Object).GetResourceVersion()
			}
			g.Expect(cached).To(Equal(live))
		}).WithPolling(2 * time.Millisecond).Should(Succeed())
	}
}

// startManager makes the operator one with no Watch, that reads from the manager's cache.
func startManager(options cache.Options) {
	GinkgoHelper()
	mgr := newManager(server.Admin, options)
	applier, watches, operator = &apply.Applier{}, nil, mgr.GetClient()
	applier.Setup(mgr, "test")
	run(mgr)
	Expect(mgr.GetCache().WaitForCacheSync(ctx)).To(BeTrue())
}

// controller is one that reconciles by itself. Its only watch, besides that of the parents, is the Applier's.
type controller struct {
	manager.Manager
	stop func()
}

func runController(as *rest.Config, work func(*apply.Writer) error) controller {
	GinkgoHelper()
	mgr, own := newManager(as, cache.Options{}), &apply.Applier{}
	own.Setup(mgr, "test")
	Expect(ctrl.NewControllerManagedBy(mgr).For(&parent.Parent{}).WatchesRawSource(own.Watch()).Complete(
		runtimereconcile.Func(func(_ context.Context, req ctrl.Request) (ctrl.Result, error) {
			p := &parent.Parent{}
			if err := mgr.GetClient().Get(ctx, req.NamespacedName, p); err != nil {
				own.Forget(req.NamespacedName)
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			p.CreationTimestamp = metav1.Time{} // It is to look older than the program.
			writer := own.For(mgr.GetClient(), p, us)
			if p.DeletionTimestamp != nil {
				return apply.Requeue(writer.Finalize(ctx))
			}
			err := work(writer)
			_, statusErr := writer.Status().Apply(ctx, p.WithConditions(writer.Ready(err)), force)
			return apply.Requeue(err, statusErr)
		}))).To(Succeed())
	return controller{mgr, run(mgr)}
}

// applyAll applies children as a scaffolded reconciler does.
func applyAll(writer *apply.Writer, children ...runtime.ApplyConfiguration) (err error) {
	for _, child := range children {
		_, childErr := writer.Apply(ctx, child, force)
		err = errors.Join(err, childErr)
	}
	return err
}

// runOperator runs a controller whose children follow from the image in the parent's spec.
func runOperator(as *rest.Config, children func(image string) []runtime.ApplyConfiguration) controller {
	GinkgoHelper()
	from, at := admin, key()
	return runController(as, func(writer *apply.Writer) error {
		p := &parent.Parent{}
		if err := from.Get(ctx, at, p); err != nil {
			return err
		}
		return writer.Sync(ctx, children(p.Spec.Image), force)
	})
}

func setImage(image string) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, owner, mergePatch(fmt.Sprintf("spec: {image: %q}", image)))).To(Succeed())
}

// reconciled runs a whole reconcile, with Prune and the status, and returns its error.
func reconciled(children ...runtime.ApplyConfiguration) error {
	GinkgoHelper()
	writer := reconcile()
	err := applyAll(writer, children...)
	if err == nil {
		err = writer.Prune(ctx, &batchv1.Job{}, &corev1.ConfigMap{}, &rbacv1.ClusterRole{})
	}
	_, statusErr := writer.Status().Apply(ctx, owner.WithConditions(writer.Ready(err)), force)
	return errors.Join(err, statusErr)
}

// syncWith runs the rest of a reconcile as a scaffold does, and returns its error.
func syncWith(writer *apply.Writer, children ...runtime.ApplyConfiguration) error {
	err := writer.Sync(ctx, children, force)
	_, statusErr := writer.Status().Apply(ctx, owner.WithConditions(writer.Ready(err)), force)
	return errors.Join(err, statusErr)
}

func synced(children ...runtime.ApplyConfiguration) error {
	GinkgoHelper()
	return syncWith(reconcile(), children...)
}
