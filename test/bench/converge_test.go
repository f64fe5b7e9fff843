package bench

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var (
	newParents = flag.Int("parents", 10_000, "how many parents BenchmarkNewParents converges")
	workers    = flag.Int("workers", 1, "how many it reconciles at once; a scaffolded controller has one")
)

// BenchmarkNewParents times each side on a cluster of its own, which holds the parents already.
func BenchmarkNewParents(b *testing.B) {
	rate := func(converge func(*cluster.Cluster, []*parent.Parent)) (perSecond float64) {
		b.Run("", func(b *testing.B) {
			server, parents := startCluster(b), make([]*parent.Parent, *newParents)
			admin := must(client.New(server.Admin, client.Options{Scheme: parent.Scheme()}))
			workqueue.ParallelizeUntil(ctx, 8, len(parents), func(i int) {
				parents[i] = &parent.Parent{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("parent-", i), Namespace: metav1.NamespaceDefault}, Spec: parent.Spec{Image: "web"},
				}
				check(admin.Create(ctx, parents[i]))
			})
			b.ResetTimer()
			converge(server, parents)
			b.StopTimer()
			perSecond = float64(len(parents)) / b.Elapsed().Seconds()
			b.ReportMetric(perSecond, "parents/s")
		})
		return perSecond
	}
	bare, ours := rate(applyBare), rate(runToConvergence)
	b.Run("ratio", func(b *testing.B) {
		b.ReportMetric(ours/bare, "x-bare-applies")
		b.ReportMetric(0, "ns/op")
	})
}

// applyBare sends the four applies of each parent, and neither reads nor watches.
func applyBare(server *cluster.Cluster, parents []*parent.Parent) {
	o := &operator{Client: must(client.New(server.Admin, client.Options{Scheme: parent.Scheme()})), children: 3}
	workqueue.ParallelizeUntil(ctx, *workers, len(parents), func(i int) { check(o.plainApply(ctx, parents[i])) })
}

// runToConvergence starts a manager, and returns once each parent has had a reconcile that succeeded.
func runToConvergence(server *cluster.Cluster, parents []*parent.Parent) {
	mgr := must(ctrl.NewManager(server.Admin, ctrl.Options{
		Scheme: parent.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: *workers},
	}))
	o := &operator{Client: mgr.GetClient(), children: 3}
	o.applier.Setup(mgr, "bench")
	var converged sync.Map
	var remaining sync.WaitGroup
	remaining.Add(len(parents))
	check(ctrl.NewControllerManagedBy(mgr).For(&parent.Parent{}).WatchesRawSource(o.applier.Watch()).Complete(
		reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			p := &parent.Parent{}
			err := o.Get(ctx, req.NamespacedName, p)
			if err == nil {
				err = o.ours(ctx, p)
			}
			if err == nil {
				if _, before := converged.LoadOrStore(req.Name, true); !before {
					remaining.Done()
				}
			}
			return apply.Requeue(err)
		})))
	running, cancel := context.WithCancel(ctx)
	go func() {
		remaining.Wait()
		cancel()
	}()
	check(mgr.Start(running))
}
