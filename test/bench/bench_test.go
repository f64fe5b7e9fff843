package bench

import (
	"slices"
	"time"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"
)

func init() { ctrl.SetLogger(logr.Discard()) } // or controller-runtime prints a stack trace

// must stops a benchmark whose set-up failed.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// median times work several times. prepare, if there is one, runs untimed before each.
func median(runs int, prepare, work func()) float64 {
	seconds := make([]float64, runs)
	for i := range seconds {
		if prepare != nil {
			prepare()
		}
		start := time.Now()
		work()
		seconds[i] = time.Since(start).Seconds()
	}
	slices.Sort(seconds)
	return seconds[runs/2]
}
