package bench

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var ctx = context.Background()

func startCluster(b *testing.B) *cluster.Cluster {
	server := must(cluster.Start())
	b.Cleanup(func() { check(server.Stop()) })
	must(envtest.InstallCRDs(server.Admin, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{parent.CRD()}}))
	return server
}

// fleet is a cluster of parents, and a manager that reconciles them.
type fleet struct {
	cluster.Recorder
	*operator
	server   *cluster.Cluster
	strategy strategy
	parents  int
	stop     func()
	// version tells builds apart, and namespaceOf places each parent.
	version     string
	namespaceOf func(i int) string
	// usesWatch is true for the cache that a scaffold has. The peers need Owns.
	usesWatch bool
}

// newFleet returns once every parent is reconciled.
func newFleet(b *testing.B, s strategy, parents, children int) *fleet {
	return newFleetIn(b, s, parents, children, func(int) string { return metav1.NamespaceDefault })
}

func newFleetIn(b *testing.B, s strategy, parents, children int, namespaceOf func(int) string) *fleet {
	f := &fleet{operator: &operator{children: children}, server: startCluster(b), strategy: s, parents: parents, namespaceOf: namespaceOf}
	admin := must(client.New(f.server.Admin, client.Options{Scheme: parent.Scheme()}))
	settle := f.start()
	for i := range parents {
		if namespace := namespaceOf(i); namespace != metav1.NamespaceDefault {
			check(admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
		}
		check(admin.Create(ctx, &parent.Parent{
			ObjectMeta: metav1.ObjectMeta{Name: f.key(i).Name, Namespace: namespaceOf(i)}, Spec: parent.Spec{Image: "web"},
		}))
	}
	settle()
	return f
}

func (f *fleet) key(i int) client.ObjectKey {
	return client.ObjectKey{Namespace: f.namespaceOf(i), Name: fmt.Sprint("parent-", i)}
}

func (f *fleet) reconcile(ctx context.Context, key client.ObjectKey) error {
	p := &parent.Parent{}
	if err := f.Get(ctx, key, p); err != nil {
		return err
	}
	return f.strategy(f.operator, ctx, p)
}

// start starts a new manager. settle waits until it has been idle for two seconds.
func (f *fleet) start() (settle func()) {
	f.Reset()
	mgr := must(ctrl.NewManager(f.Wrap(f.server.Admin), ctrl.Options{
		Scheme:     parent.Scheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	}))
	f.operator = &operator{Client: mgr.GetClient(), children: f.children, mode: f.mode}
	f.applier.Setup(mgr, "bench")
	builder := ctrl.NewControllerManagedBy(mgr).For(&parent.Parent{}).
		WatchesRawSource(f.applier.LimitUpgrades(apply.UpgradeLimits{First: 1, Percent: 10, Build: "build" + f.version}))
	if f.usesWatch {
		builder = builder.WatchesRawSource(f.applier.Watch())
	} else {
		for _, kind := range kinds()[:f.children] {
			builder = builder.Owns(kind)
		}
	}
	var reconciles atomic.Int64
	check(builder.Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		reconciles.Add(1)
		return apply.Requeue(f.reconcile(ctx, req.NamespacedName))
	})))
	running, cancel := context.WithCancel(ctx)
	done := make(chan error)
	go func() { done <- mgr.Start(running) }()
	f.stop = func() {
		cancel()
		check(<-done)
	}
	return func() {
		for last := int64(-1); last < int64(f.parents) || last != reconciles.Load(); time.Sleep(2 * time.Second) {
			last = reconciles.Load()
		}
	}
}

func (f *fleet) reconcileAll() {
	for i := range f.parents {
		check(f.reconcile(ctx, f.key(i)))
	}
}

func BenchmarkRequestsPerParent(b *testing.B) {
	for name, s := range map[string]strategy{"ours": (*operator).ours, "plain-Apply": (*operator).plainApply} {
		b.Run(name, func(b *testing.B) {
			f := newFleet(b, s, 300, 3)
			b.ReportMetric(float64(len(f.Writes()))/300, "writes-when-new")
			f.stop()
			f.start()()
			b.ReportMetric(float64(len(f.Writes()))/300, "writes-on-restart")
			f.Reset()
			f.reconcileAll()
			b.ReportMetric(float64(len(f.Requests()))/300, "requests-when-idle")
			f.stop()
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkRestart counts reads too, with the cache that a scaffold has.
func BenchmarkRestart(b *testing.B) {
	for _, parents := range []int{100, 300} {
		f := newFleetIn(b, (*operator).ours, parents, 3, func(i int) string { return fmt.Sprint("team-", i) })
		f.stop()
		f.usesWatch = true
		f.start()()
		f.stop()
		b.ReportMetric(float64(len(f.Requests())), fmt.Sprint("requests-for-", parents))
	}
	b.ReportMetric(0, "ns/op")
}

func BenchmarkIdleReconcile(b *testing.B) {
	milliseconds := func(s strategy) float64 {
		f := newFleet(b, s, 50, 4)
		defer f.stop()
		f.Reset()
		seconds := median(101, nil, f.reconcileAll)
		if writes := len(f.Writes()); writes > 0 {
			b.Fatalf("%d writes: the reconciles were not idle", writes)
		}
		return seconds * 1000 / 50
	}
	ours := milliseconds((*operator).ours)
	b.ReportMetric(ours, "ms-ours")
	b.ReportMetric(milliseconds((*operator).withFivePatches)/ours, "x-five-patches")
	b.ReportMetric(milliseconds((*operator).createOrUpdate)/ours, "x-CreateOrUpdate")
	b.ReportMetric(milliseconds((*operator).extractAndCompare)/ours, "x-Extract")
	b.ReportMetric(0, "ns/op")
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkManyParents times the costliest pass, the one in which nothing is remembered.
func BenchmarkManyParents(b *testing.B) {
	measure := func(parents int) (seconds, bytes float64) {
		f := newFleet(b, (*operator).ours, parents, 3)
		defer f.stop()
		f.Reset()
		forget := func() {
			for i := range parents {
				f.applier.Forget(f.key(i))
			}
		}
		// Each size is timed for equally long: a second's worth of passes is at the mercy of the machine.
		seconds = median(21*3000/parents, forget, f.reconcileAll)
		remembering := heap()
		forget()
		return seconds, remembering - heap()
	}
	fewSeconds, fewBytes := measure(300)
	seconds, bytes := measure(3000)
	b.ReportMetric(seconds/fewSeconds, "x-time-for-10x")
	b.ReportMetric(bytes/fewBytes, "x-memory-for-10x")
	b.ReportMetric(bytes/3000/4, "bytes/object")
	b.ReportMetric(0, "ns/op")
}
