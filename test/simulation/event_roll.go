package simulation

// The author has all builds from now on roll their pods with apply.RollPods. Half of the seeded histories start with this.
var _ = addEvent("roll-pods", event{
	run: func(w *world, _, _ string) error {
		return w.operator.whileDown(func() error {
			w.rollsPods.Store(true)
			w.noteNewBuild()
			return nil
		})
	},
})

// While a parent's maintenance window is closed, its hooks answer "not yet".
var _ = addEvent("window", event{
	weight: 2, hasParent: true, choices: []string{"closed", "closed", "open"},
	run: func(w *world, parent, state string) error {
		w.repairLater(object("Database", parent), "metadata: {annotations: {window: open}}")
		return w.patch(object("Database", parent), "metadata: {annotations: {window: "+state+"}}")
	},
})
