package simulation

import "time"

// lateImage runs and is ready at first, and then crashes.
const lateImage = "late"

var _ = addEvent("deploy", event{
	weight: 8,
	choices: []string{
		"changes-pods", "changes-setting", "cannot-start", "crashes-late", "fails", "adds-child", "drops-secret", "adds-label", "renames-config",
		"adds-label+cannot-start", "renames-config+cannot-start", "adds-child+changes-setting",
	},
	run: func(w *world, _, choice string) error { return w.deploy(build(choice)) },
})

var _ = addEvent("go-back", event{
	weight: 2,
	run: func(w *world, _, _ string) error {
		if w.operator.previous == "" {
			return nil
		}
		return w.deploy(w.operator.previous)
	},
})

func (w *world) deploy(b build) error {
	if b.has("crashes-late") {
		go w.crashLatePods()
	}
	w.repairs = append(w.repairs, func() error {
		if w.operator.build.isGood() {
			return nil
		}
		return w.operator.deploy(firstBuild)
	})
	if err := w.operator.deploy(b); err != nil {
		return err
	}
	time.Sleep(300 * time.Millisecond) // A build that is replaced before it has started shows nothing.
	return nil
}

func (w *world) crashLatePods() {
	for ; !w.isDone.Load(); time.Sleep(500 * time.Millisecond) {
		for _, pod := range w.pods() {
			since := readySince(&pod)
			if since.IsZero() || time.Since(since) < 3*time.Second || pod.Spec.Containers[len(pod.Spec.Containers)-1].Image != lateImage {
				continue
			}
			w.crashSidecar(&pod)
		}
	}
}
