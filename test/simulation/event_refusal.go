package simulation

import "fmt"

// A policy or a quota refuses one sort of write, until events next pause.
var _ = addEvent("refuse", event{
	weight: 3,
	choices: []string{
		"PATCH configmaps 403", "PATCH services 403", "PATCH services 422", "PATCH statefulsets 500",
		"DELETE services 422", "DELETE configmaps 422", "DELETE networkpolicies 403",
	},
	run: func(w *world, _, choice string) error {
		var r refusal
		if _, err := fmt.Sscan(choice, &r.method, &r.resource, &r.code); err != nil {
			return err
		}
		n := w.operator.network
		n.locked(func() { n.refusal = r })
		if w.isReleaseOffered { // The takeover's dry runs may have passed just before.
			n.noteInterruption()
		}
		return nil
	},
})

// endRefusal restarts the operator if it was refused, since its backoff may have grown to minutes.
func (w *world) endRefusal() error {
	n := w.operator.network
	wasRefused := false
	n.locked(func() {
		wasRefused = n.refusal != refusal{} && !n.lastRefusal.IsZero()
		n.refusal = refusal{}
	})
	if !wasRefused {
		return nil
	}
	return w.operator.restart()
}
