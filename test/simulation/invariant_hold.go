package simulation

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = addInvariant("A hold stops every write", invariant{
	onWrite: func(w *world, request write) error {
		holders := []*unstructured.Unstructured{object("Database", request.parent)}
		switch request.resource {
		case "databases": // The status goes on, and so do the operator's notes on the parent.
			return nil
		case "configmaps":
			holders = append(holders, object("ConfigMap", request.name))
		case "statefulsets", "pods", "persistentvolumeclaims":
			holders = append(holders, object("StatefulSet", request.parent))
		}
		for _, holder := range holders {
			w.read(holder.GetName(), holder)
			if _, isInForce := w.holds.Load(holder.GetAnnotations()[apply.HoldAnnotation]); isInForce {
				return fmt.Errorf("%s %s is held", holder.GetKind(), holder.GetName())
			}
		}
		return nil
	},
})
