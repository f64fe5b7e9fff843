package simulation

import "fmt"

var _ = addInvariant("Ready and UpToDate are True only if they are true", invariant{
	atRest: func(w *world) error {
		for _, db := range w.databases() {
			if err := w.checkMembers(db); err != nil && db.claims("Ready") {
				return fmt.Errorf("%s is Ready, but %w", db.Name, err)
			}
			if err := w.checkChildren(db); err != nil && db.claims("UpToDate") {
				return fmt.Errorf("%s is UpToDate, but %w", db.Name, err)
			}
		}
		return nil
	},
})
