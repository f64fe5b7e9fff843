package bench

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

// BenchmarkUpgrade starts the same build again, a build that changes nothing, and then one that changes a ConfigMap of each parent.
func BenchmarkUpgrade(b *testing.B) {
	seconds := func(parents int) float64 {
		f := newFleet(b, (*operator).ours, parents, 2)
		f.stop()
		f.start()()
		idle := len(f.Writes())
		f.stop()

		f.version = "2"
		f.start()()
		b.ReportMetric(float64(len(f.Writes()))/float64(parents), "writes-each-of-idle-build")
		f.stop()

		f.mode, f.version = "new", "3"
		start := time.Now()
		settle := f.start()
		defer f.stop()
		changes := func() int {
			return len(slices.DeleteFunc(f.Writes(), func(r cluster.Request) bool { return strings.HasSuffix(r.Path, "/status") }))
		}
		for changes() < parents {
			time.Sleep(50 * time.Millisecond)
		}
		took := time.Since(start).Seconds()
		settle()
		b.ReportMetric(float64(idle), "writes-of-same-build")
		b.ReportMetric(float64(changes())/float64(parents), "changes-each")
		b.ReportMetric(float64(len(f.Writes())-changes())/float64(parents), "status-writes-each")
		return took
	}
	small, large := seconds(250), seconds(1000)
	b.ReportMetric(large, "s-for-1000")
	b.ReportMetric(large/small, "x-250")
	b.ReportMetric(0, "ns/op")
}
