package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

const peakMemoryOf = "-peak-memory-of"

// TestMain also serves as a small parent for a measured command, which would inherit our own peak memory.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != peakMemoryOf {
		os.Exit(m.Run())
	}
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	check(cmd.Run())
	fmt.Print(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
}

// scaffold makes a project of one kind in each of many groups. Each spec holds a pod template.
func scaffold(b *testing.B, cli string, groups int) *project.Project {
	p := &project.Project{Dir: b.TempDir()}
	must(p.Run(cli + " init --domain example.com --repo example.com/demo --project-name demo --multigroup"))
	for i := range groups {
		must(p.Run(fmt.Sprintf("%s create api --group g%d --version v1 --kind Widget --resource --controller=false --ssa --make=false", cli, i)))
	}
	editTypes(p, func(_, text string) string {
		return strings.NewReplacer("import (\n", "import (\n\tcorev1 \"k8s.io/api/core/v1\"\n",
			"\tFoo *string", "\tTemplate corev1.PodTemplateSpec `json:\"template\"`\n\tFoo *string").Replace(text)
	})
	must(p.Run("go mod tidy"))
	must(p.Run("make generate manifests"))
	return p
}

func editTypes(p *project.Project, edit func(path, text string) string) {
	for _, path := range must(filepath.Glob(p.Path("api/*/v1/*_types.go"))) {
		check(os.WriteFile(path, []byte(edit(path, string(must(os.ReadFile(path))))), 0o644))
	}
}

// measure returns the time and the peak memory of a command, after a field was added to every kind.
func measure(p *project.Project, runs int, name string, args ...string) (seconds, memory float64) {
	addField := func() {
		editTypes(p, func(_, text string) string {
			return strings.Replace(text, "\tFoo *string", fmt.Sprintf("\tF%d int32 `json:\"f%[1]d\"`\n\tFoo *string", len(text)), 1)
		})
	}
	seconds = median(runs, addField, func() {
		cmd := p.Command(name, args...)
		cmd.Path, cmd.Args = must(os.Executable()), append([]string{"bench", peakMemoryOf, cmd.Path}, args...)
		memory = max(memory, must(strconv.ParseFloat(string(must(cmd.Output())), 64)))
	})
	return seconds, memory
}

func BenchmarkGenerator(b *testing.B) {
	for _, groups := range []int{1, 30} {
		b.Run(fmt.Sprint(groups, "-packages"), func(b *testing.B) {
			ours, theirs := scaffold(b, "kubebuilder-ssa", groups), scaffold(b, "kubebuilder", groups)
			applygen := ours.Path("bin/applygen")
			seconds, memory := measure(ours, 3, applygen)
			peerSeconds, peerMemory := measure(theirs, 1, "controller-gen", "applyconfiguration", "paths=./api/...")
			b.ReportMetric(seconds, "s-ours")
			b.ReportMetric(peerSeconds/seconds, "x-time-of-controller-gen")
			b.ReportMetric(peerMemory/memory, "x-memory-of-controller-gen")
			b.ReportMetric(float64(rewrittenBy(ours, applygen)), "files-rewritten-when-unchanged")

			makeSeconds, _ := measure(ours, 3, "make", "generate", "manifests")
			peerMakeSeconds, _ := measure(theirs, 1, "make", "generate", "manifests")
			b.ReportMetric(peerMakeSeconds/makeSeconds, "x-time-of-upstream-make")

			editTypes(ours, func(path, text string) string {
				for i := range 9 {
					name := fmt.Sprint("Gadget", i)
					check(os.WriteFile(strings.Replace(path, "widget", strings.ToLower(name), 1),
						[]byte(strings.ReplaceAll(text, "Widget", name)), 0o644))
				}
				return text
			})
			manySeconds, manyMemory := measure(ours, 3, applygen)
			b.ReportMetric(manySeconds/seconds, "x-time-for-10x-kinds")
			b.ReportMetric(manyMemory/memory, "x-memory-for-10x-kinds")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func rewrittenBy(p *project.Project, command string) (count int) {
	before := map[string]os.FileInfo{}
	for path := range must(p.Files()) {
		before[path] = must(os.Stat(p.Path(path)))
	}
	must(p.Command(command).Output())
	for path, info := range before {
		if !must(os.Stat(p.Path(path))).ModTime().Equal(info.ModTime()) {
			count++
		}
	}
	return count
}
