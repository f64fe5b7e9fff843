package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

var sample = &project.Project{Dir: filepath.Join(project.Root, "testdata", "project")}

// bundle repeats the sample project's CRD, role and Deployment up to a size.
func bundle(b *testing.B, megabytes int) (path string, content []byte) {
	var unit []byte
	for _, file := range []string{"crd/bases/apps.example.com_applications.yaml", "rbac/role.yaml", "manager/manager.yaml"} {
		unit = fmt.Appendf(unit, "---\n%s", must(os.ReadFile(sample.Path("config/"+file))))
	}
	path, content = filepath.Join(b.TempDir(), "bundle.yaml"), bytes.Repeat(unit, megabytes<<20/len(unit))
	check(os.WriteFile(path, content, 0o644))
	return path, content
}

func BenchmarkCheck(b *testing.B) {
	timeOf := func(command string, args ...string) float64 {
		return median(5, nil, func() { must(sample.Run(command, args...)) })
	}
	small, content := bundle(b, 5)
	large, _ := bundle(b, 50)
	parsing := median(5, nil, func() {
		for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
			err := decoder.Decode(&yaml.Node{})
			if errors.Is(err, io.EOF) {
				return
			}
			check(err)
		}
	})
	checking := timeOf("kubebuilder-ssa check", small)
	b.ReportMetric(checking, "s-5MB")
	b.ReportMetric(checking/parsing, "x-parsing")
	b.ReportMetric(timeOf("kubebuilder-ssa check", large)/checking, "x-time-for-50MB")
	b.ReportMetric(timeOf("kubebuilder-ssa check")/timeOf("go vet ./..."), "x-go-vet")
	b.ReportMetric(0, "ns/op")
}
