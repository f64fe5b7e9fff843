package simulation

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/workqueue"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

var (
	duration   = flag.Duration("duration", 0, "run histories of new seeds for this long, in the place of the fixed ones")
	replay     = flag.String("history", "", "run only this history")
	command    = flag.String("command", "kubebuilder-ssa", "the command that scaffolds the operator")
	atOnce     = flag.Int("at-once", 4, "how many histories run at once")
	workers    = flag.Int("workers", 1, "how many parents the operator reconciles at a time")
	shrinkTime = flag.Duration("shrink", 5*time.Minute, "how long to look for a shorter history after a failure")

	lab *Lab
)

func TestSimulation(t *testing.T) {
	RegisterFailHandler(Fail)
	logf.SetLogger(GinkgoLogr)
	RunSpecs(t, "simulation")
}

var _ = BeforeSuite(func() {
	var err error
	lab, err = NewLab(GinkgoT().TempDir(), *command)
	Expect(err).NotTo(HaveOccurred())
	lab.Workers = *workers
	DeferCleanup(lab.Close)
})

// play prints a failure at once, since a long run goes on after it. Only a failure's log is kept.
func play(name string, history History) error {
	log, err := os.CreateTemp("", "history-*.log")
	if err != nil {
		return err
	}
	runErr := lab.Run(history, log)
	if err := log.Close(); err != nil || runErr == nil {
		return errors.Join(err, os.Remove(log.Name()))
	}
	fmt.Printf("%s: %v\n  history: %s\n  log: %s\n", name, runErr, history, log.Name())
	if violation, isViolation := errors.AsType[*Violation](runErr); isViolation && *shrinkTime > 0 {
		history = lab.Shrink(history, violation.Invariant, time.Now().Add(*shrinkTime))
		fmt.Printf("%s: the shortest history that was found: %s\n", name, history)
	}
	return fmt.Errorf("%s, with the history %q: %w", name, history, runErr)
}

func playSeed(seed uint64) error { return play(fmt.Sprint("seed ", seed), NewHistory(seed)) }

func playText(text string) error {
	history, err := ParseHistory(text)
	if err != nil {
		return err
	}
	return play("a fixed history", history)
}

var _ = Describe("The invariants hold", func() {
	It("over the fixed seeds", Label("fixed"), func() {
		errs := make([]error, 4)
		workqueue.ParallelizeUntil(ctx, *atOnce, len(errs), func(i int) { errs[i] = playSeed(uint64(i + 1)) })
		Expect(errors.Join(errs...)).To(Succeed())
	})

	It("over the histories that once broke them", Label("fixed"), func() {
		errs := make([]error, len(regressions))
		workqueue.ParallelizeUntil(ctx, *atOnce, len(errs), func(i int) { errs[i] = playText(regressions[i]) })
		Expect(errors.Join(errs...)).To(Succeed())
	})

	It("over what the flags ask for", Label("asked"), func() {
		if *replay != "" {
			Expect(playText(*replay)).To(Succeed())
			return
		}
		var count atomic.Int64
		var players sync.WaitGroup
		errs := make([]error, *atOnce)
		deadline := time.Now().Add(*duration)
		for i := range errs {
			players.Go(func() {
				for time.Now().Before(deadline) {
					errs[i] = errors.Join(errs[i], playSeed(rand.Uint64()))
					count.Add(1)
				}
			})
		}
		players.Wait()
		fmt.Printf("%d histories\n", count.Load())
		Expect(errors.Join(errs...)).To(Succeed())
		Expect(count.Load()).To(BeNumerically(">", 0), "pass -duration or -history")
	})
})
