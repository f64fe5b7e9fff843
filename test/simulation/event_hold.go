package simulation

import (
	"crypto/rand"
	"errors"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

const releaseHold = "metadata: {annotations: {" + apply.HoldAnnotation + ": null}}"

var heldKinds = []string{"Database", "StatefulSet", "ConfigMap"}

var _ = addEvent("hold", event{
	weight: 3, hasParent: true, choices: heldKinds,
	run: func(w *world, parent, kind string) error {
		reason := "incident-" + rand.Text()
		if err := w.patch(object(kind, parent), "metadata: {annotations: {"+apply.HoldAnnotation+": "+reason+"}}"); err != nil {
			return err
		}
		w.repairLater(object(kind, parent), releaseHold)
		// A reconcile that runs already may have decided to write.
		if err := w.operator.awaitIdle(); err != nil {
			return err
		}
		w.holds.Store(reason, true)
		return nil
	},
})

var _ = addEvent("release-holds", event{
	weight: 1, hasParent: true,
	run: func(w *world, parent, _ string) (err error) {
		for _, kind := range heldKinds {
			err = errors.Join(err, w.patch(object(kind, parent), releaseHold))
		}
		return err
	},
})
