package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

// deploy makes a cluster with a project's sample in it, and the operator, which is not started yet.
func deploy(b *testing.B, p *project.Project, sample string) (server *cluster.Cluster, op *project.Operator) {
	server = must(cluster.Start(p.Path("config/crd/bases")))
	b.Cleanup(func() { check(server.Stop()) })
	op = must(p.Deploy(server, io.Discard))
	b.Cleanup(op.Close)
	p.Env = []string{"KUBECONFIG=" + server.Kubeconfig, "KUBECACHEDIR=" + b.TempDir()}
	must(p.Run(cluster.Tool("kubectl") + " create -f config/samples/" + sample))
	return server, op
}

// BenchmarkOthersObjects weighs the scaffolded operator, beside the same one with Owns.
func BenchmarkOthersObjects(b *testing.B) {
	const owns = "Owns(&corev1.ConfigMap{}).Owns(&corev1.Service{}).Owns(&appsv1.Deployment{})"
	for name, c := range map[string]struct {
		watch  string
		labels map[string]string
	}{
		"ours": {}, "Owns": {watch: owns},
		"ours-among-children": {labels: map[string]string{apply.ParentLabel: "of-another-operator"}},
	} {
		b.Run(name, func(b *testing.B) {
			p := &project.Project{Dir: b.TempDir()}
			must(p.Run("cp -R", project.Root+"/testdata/project/.", "."))
			if c.watch != "" {
				const controller = "internal/controller/application_controller.go"
				check(p.Replace(controller, `import \(`, `${0} appsv1 "k8s.io/api/apps/v1"; corev1 "k8s.io/api/core/v1"`))
				check(p.Replace(controller, `WatchesRawSource\(r.applier.Watch\(\)\)`, c.watch))
			}
			server, op := deploy(b, p, "apps_v1_application.yaml")
			peak := func() float64 {
				check(op.Start())
				defer op.Kill()
				time.Sleep(15 * time.Second)
				must(p.Run(cluster.Tool("kubectl") + " get deployment application-sample"))
				return must(op.PeakMiB())
			}
			alone := peak()
			admin := must(client.New(server.Admin, client.Options{}))
			for i := range 1500 {
				check(admin.Create(ctx, &corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("other-", i), Namespace: metav1.NamespaceDefault, Labels: c.labels},
					Data:       map[string]string{"data": strings.Repeat("x", 100_000)},
				}))
			}
			b.ReportMetric(alone, "MiB-alone")
			b.ReportMetric(peak()/alone, "x-among-others")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func BenchmarkStatefulRestart(b *testing.B) {
	p := &project.Project{Dir: b.TempDir()}
	check(p.ScaffoldCache())
	must(p.Run("make manifests generate"))
	server, op := deploy(b, p, "data_v1_cache.yaml")
	b.Cleanup(must(server.StartWorkloads(io.Discard)))
	check(op.Start())
	must(p.Run(cluster.Tool("kubectl") + " wait --for=condition=Ready --timeout=2m caches/cache-sample"))
	time.Sleep(5 * time.Second)
	b.ReportMetric(float64(len(op.Writes())), "writes-when-new")
	op.Reset()
	time.Sleep(15 * time.Second)
	b.ReportMetric(float64(len(op.Requests())), "requests-at-rest")
	op.Kill()
	op.Reset()
	check(op.Start())
	time.Sleep(15 * time.Second)
	b.ReportMetric(float64(len(op.Requests())), "requests-on-restart")
	b.ReportMetric(float64(len(op.Writes())), "writes-on-restart")
	podReads := slices.DeleteFunc(op.Requests(), func(r cluster.Request) bool { return !strings.Contains(r.Path, "/pods") })
	b.ReportMetric(float64(len(podReads)), "pod-reads-on-restart")
	b.ReportMetric(0, "ns/op")
}
