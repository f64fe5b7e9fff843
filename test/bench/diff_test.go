package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

// BenchmarkDiff times the scaffolded operator's diff of unchanged parents, beside its restart over them.
func BenchmarkDiff(b *testing.B) {
	const parents = 1000
	p := &project.Project{Dir: b.TempDir()}
	must(p.Run("cp -R", project.Root+"/testdata/project/.", "."))
	server, op := deploy(b, p, "apps_v1_application.yaml")
	admin := must(client.New(server.Admin, client.Options{}))
	workqueue.ParallelizeUntil(ctx, 8, parents-1, func(i int) {
		check(admin.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "apps.example.com/v1", "kind": "Application", "metadata": map[string]any{"name": fmt.Sprint("parent-", i), "namespace": "default"},
			"spec": map[string]any{"image": "web", "port": int64(80)},
		}}))
	})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	check(listener.Close())
	restart := func() {
		check(op.Start("--metrics-secure=false", "--metrics-bind-address="+listener.Addr().String()))
		for !hasReconciled(listener.Addr().String(), parents) {
			time.Sleep(50 * time.Millisecond)
		}
	}
	restart()
	for last := -1; last != len(op.Writes()); time.Sleep(3 * time.Second) {
		last = len(op.Writes())
	}

	restarting := median(9, op.Kill, restart)
	op.Kill()
	diffing := median(9, nil, func() {
		if output := must(p.Run("bin/manager --diff --kubeconfig bin/kubeconfig")); !strings.Contains(output, fmt.Sprint("Parents: ", parents, ". Objects: no changes")) {
			b.Fatal(output)
		}
	})
	b.ReportMetric(diffing, "s-diff")
	b.ReportMetric(diffing/restarting, "x-restart")
	b.ReportMetric(0, "ns/op")
}

// hasReconciled asks the operator's metrics, which are not served at first.
func hasReconciled(address string, count int) bool {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return false
	}
	_, rest, _ := strings.Cut(string(must(io.ReadAll(response.Body))), `controller_runtime_reconcile_total{controller="application",result="success"} `)
	check(response.Body.Close())
	var done int
	_, _ = fmt.Sscan(rest, &done) // and none is done without that line
	return done >= count
}
