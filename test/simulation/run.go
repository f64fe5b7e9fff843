package simulation

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The time that an invariant gets to come true. Only a history that fails waits that long.
const (
	patienceAtRest = 30 * time.Second
	patienceAtEnd  = 90 * time.Second
)

// Run plays a history in a new namespace, repairs all that is still broken, and checks that the parents recover.
// The log gets the events, and the operator's writes and output.
func (lab *Lab) Run(history History, log io.Writer) (err error) {
	w, err := lab.newWorld(log)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			w.logParents()
		}
		err = errors.Join(err, w.close())
	}()
	if err := w.awaitRecovery(); err != nil {
		return err
	}
	for _, step := range slices.Concat(history, History{{Event: "wait"}}) {
		w.logf("EVENT %s", History{step})
		if err := events[step.Event].run(w, step.Parent, step.Choice); err != nil {
			return fmt.Errorf("%s: %w", History{step}, err)
		}
		time.Sleep(100 * time.Millisecond) // The operator starts on each event, and may not finish before the next.
	}
	w.logf("REPAIR")
	for _, repair := range w.repairs {
		if err := repair(); err != nil {
			return err
		}
	}
	return w.awaitRecovery()
}

// logParents shows what the operator said of each parent and its StatefulSet, which no write in the log does.
func (w *world) logParents() {
	for _, db := range w.databases() {
		for _, obj := range []*unstructured.Unstructured{object("Database", db.Name), object("StatefulSet", db.Name)} {
			if w.read(db.Name, obj) {
				data, _ := obj.MarshalJSON() // It was decoded from JSON.
				w.logf("STATE %s", data)
			}
		}
	}
}

func (w *world) awaitRecovery() error {
	if err := w.await(patienceAtEnd, func(i invariant) func(*world) error { return i.atEnd }); err != nil {
		return err
	}
	return w.await(patienceAtRest, func(i invariant) func(*world) error { return i.atRest })
}

// Shrink returns the shortest part of a history that it finds to break the same invariant, before a deadline.
// It leaves out runs of steps that get ever shorter. A fault that depends on timing may keep steps that it does not need.
func (lab *Lab) Shrink(history History, broken string, deadline time.Time) History {
	for size := (len(history) + 1) / 2; size > 0; size /= 2 {
		for start := 0; start < len(history) && time.Now().Before(deadline); {
			shorter := slices.Concat(history[:start], history[min(start+size, len(history)):])
			violation, isViolation := errors.AsType[*Violation](lab.Run(shorter, io.Discard))
			if isViolation && violation.Invariant == broken {
				history = shorter
			} else {
				start += size
			}
		}
	}
	return history
}
