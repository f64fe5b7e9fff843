package simulation

// A failover moves the Service to another member, with no change to the spec.
var _ = addEvent("failover", event{
	weight: 2, hasParent: true, choices: []string{"0", "1"},
	run: func(w *world, parent, member string) error {
		return w.patch(object("Database", parent), "metadata: {annotations: {primary: '"+member+"'}}")
	},
})
