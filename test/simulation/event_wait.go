package simulation

import "time"

// Events pause until the operator has caught up, and the invariants are checked.
var _ = addEvent("wait", event{
	weight: 6,
	run: func(w *world, _, _ string) error {
		w.operator.network.setStale("")
		if err := w.operator.awaitIdle(); err != nil {
			return err
		}
		const quiet = 700 * time.Millisecond
		time.Sleep(quiet)
		for deadline := time.Now().Add(10 * time.Second); w.operator.network.sinceLastWrite() < quiet && time.Now().Before(deadline); {
			time.Sleep(100 * time.Millisecond)
		}
		if err := w.await(patienceAtRest, func(i invariant) func(*world) error { return i.atRest }); err != nil {
			return err
		}
		return w.endRefusal()
	},
})
