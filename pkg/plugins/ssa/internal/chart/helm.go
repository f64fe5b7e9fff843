package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

const (
	// kubeVersion is what a chart is told of the cluster.
	kubeVersion = "1.34.0"
	helmTimeout = time.Minute
	// No chart has these words by chance, so each place that has them follows the parent.
	markedRelease, markedNamespace = "zqrel", "zqns"
)

// runHelm returns what the helm on PATH prints.
func runHelm(input string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), helmTimeout)
	defer cancel()
	var output, messages strings.Builder
	cmd := exec.CommandContext(ctx, "helm", arguments...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &output, &messages
	cmd.Env = append(os.Environ(), "GOGC=off", "GOMEMLIMIT=512MiB") // Much of so short a run would go to collecting garbage.
	switch err := cmd.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("there is no helm on PATH; install Helm 3.16 or later")
	case err != nil:
		message, _, _ := strings.Cut(messages.String(), "Use --debug")
		return "", fmt.Errorf("helm: %s", cmp.Or(strings.TrimPrefix(strings.TrimSpace(message), "Error: "), cmp.Or(ctx.Err(), err).Error()))
	}
	return output.String(), nil
}

// helm renders one chart, and each set of values once.
type helm struct {
	dir     string
	apis    []string
	slots   chan struct{}
	outputs memo[string]
	count   atomic.Int64
}

func (h *helm) template(release string, values manifests.Map, flags ...string) (string, error) {
	return h.run(release, values, h.apis, flags...)
}

func (h *helm) run(release string, values manifests.Map, apis []string, flags ...string) (string, error) {
	h.slots <- struct{}{}
	defer func() { <-h.slots }()
	const progressEvery = 200
	if count := h.count.Add(1); count%progressEvery == 0 {
		slog.Info(fmt.Sprintf("Rendered the chart %d times", count))
	}
	return runHelm(manifests.Signature(values), slices.Concat([]string{"template", release, h.dir, "--namespace", markedNamespace, "--skip-tests",
		"--kube-version", kubeVersion, "--api-versions", strings.Join(apis, ","), "--values", "-"}, flags)...)
}

// A chart's schema would refuse the marks.
const skipSchema = "--skip-schema-validation"

func (h *helm) render(release string, values manifests.Map) (string, error) {
	return h.outputs.get(release+manifests.Signature(values), func() (string, error) { return h.template(release, values, skipSchema) })
}

// memo computes each result once, also if several goroutines ask for it.
type memo[T any] struct{ results sync.Map }

func (m *memo[T]) get(name string, compute func() (T, error)) (T, error) {
	result, _ := m.results.LoadOrStore(name, sync.OnceValues(compute))
	return result.(func() (T, error))()
}

// inParallel returns a function's result for each item. The renderings in it take turns.
func inParallel[In, Out any](items []In, compute func(In) Out) []Out {
	results := make([]Out, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i] = compute(item) })
	}
	group.Wait()
	return results
}
