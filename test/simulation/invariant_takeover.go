package simulation

import (
	"fmt"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

// Kubernetes has no transactions, so a takeover that a crash or a new policy interrupts is only finished later.
var _ = addInvariant("A takeover writes all or nothing", invariant{
	atRest: func(w *world) error {
		interruptions := 0
		w.operator.network.locked(func() { interruptions = w.operator.network.interruptions })
		if !w.isReleaseOffered || interruptions > 0 {
			return nil
		}
		var written, unwritten []string
		for _, child := range []struct{ kind, name string }{
			{"Service", releaseName}, {"Service", releaseName + "-headless"}, {"StatefulSet", releaseName},
		} {
			obj := object(child.kind, child.name)
			w.read(child.name, obj)
			if obj.GetLabels()[apply.ParentLabel] != "" {
				written = append(written, child.kind+" "+child.name)
			} else {
				unwritten = append(unwritten, child.kind+" "+child.name)
			}
		}
		if written != nil && unwritten != nil {
			return fmt.Errorf("it has written %v, and not %v", written, unwritten)
		}
		return nil
	},
})
