package simulation

import "time"

// The operator's cache lags behind the server for the next several events.
var _ = addEvent("stale-cache", event{
	weight: 3, choices: []string{"parents", "children"},
	run: func(w *world, _, watches string) error {
		w.operator.network.setStale(watches)
		time.AfterFunc(1500*time.Millisecond, func() { w.operator.network.setStale("") })
		return nil
	},
})
