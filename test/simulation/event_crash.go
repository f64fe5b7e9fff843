package simulation

import "fmt"

var _ = addEvent("restart", event{
	weight: 1,
	run:    func(w *world, _, _ string) error { return w.operator.restart() },
})

// The operator is killed at one of its next writes, or that write fails. The server may have stored it.
var (
	_ = addEvent("kill", breakdownEvent(4, true))
	_ = addEvent("fail-write", breakdownEvent(2, false))
)

func breakdownEvent(weight int, isKill bool) event {
	return event{
		weight: weight, choices: []string{"before 1", "after 1", "before 2", "after 2", "before 3", "after 3", "after 4", "after 6"},
		run: func(w *world, _, choice string) error {
			var when string
			var countdown int
			if _, err := fmt.Sscan(choice, &when, &countdown); err != nil {
				return err
			}
			n := w.operator.network
			n.locked(func() { n.breakdown = breakdown{countdown: countdown, isStored: when == "after", isKill: isKill} })
			return nil
		},
	}
}
