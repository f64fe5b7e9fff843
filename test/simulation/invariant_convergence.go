package simulation

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const convergence = "Every parent reaches the desired state, and then there is no write"

var _ = addInvariant(convergence, invariant{
	atRest: func(w *world) error {
		for _, db := range w.databases() {
			if db.Status.ObservedGeneration != db.Generation {
				return fmt.Errorf("%s is not reconciled", db.Name)
			}
		}
		return nil
	},
	atEnd: func(w *world) error {
		for _, db := range w.databases() {
			if !db.claims("Ready") || !db.claims("UpToDate") {
				return fmt.Errorf("%s has the conditions %+v", db.Name, db.Status.Conditions)
			}
			if err := errors.Join(w.checkChildren(db), w.checkMembers(db), w.checkVolumes(db)); err != nil {
				return err
			}
		}
		if w.operator.network.sinceLastWrite() < 1200*time.Millisecond {
			return errors.New("the operator goes on writing")
		}
		return nil
	},
})

func (w *world) checkVolumes(db database) error {
	for ordinal := range db.Spec.Replicas {
		claim := &corev1.PersistentVolumeClaim{}
		name := fmt.Sprintf("data-%s-%d", db.Name, ordinal)
		w.read(name, claim)
		if size := claim.Status.Capacity.Storage(); size.Cmp(db.Spec.Storage) < 0 {
			return fmt.Errorf("the claim %s has %s", name, size)
		}
	}
	return nil
}

var _ = addInvariant("A failure that lasts backs off", invariant{
	atRest: func(w *world) (err error) {
		n := w.operator.network
		n.locked(func() {
			if time.Since(n.lastRefusal) < 1500*time.Millisecond {
				err = fmt.Errorf("%s of %s is still tried every second", n.refusal.method, n.refusal.resource)
			}
		})
		return err
	},
})
