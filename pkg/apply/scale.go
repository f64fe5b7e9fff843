package apply

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Scale is what the parent's status needs for the scale subresource.
type Scale struct {
	// Replicas is the number of pods that exist.
	Replicas int32
	// Selector finds them, in the form that kubectl get -l takes.
	Selector string
}

// Scale returns that of the child with the option [ScaleTarget], also if the child could not be written.
// It returns the zero value if there is no such child.
func (w *Writer) Scale() (scale Scale) {
	targets := w.ledger.all(func(c *child) bool { return c.isWanted() && c.options.has(ScaleTarget) })
	if len(targets) == 0 {
		return scale
	}
	workload := targets[0].liveContent()
	if workload == nil {
		workload = targets[0].desiredContent()
	}
	count, _ := content.Field(workload, "status", "replicas").(int64)
	scale.Replicas = int32(count)

	var selector metav1.LabelSelector
	stated := content.AsMap(content.Field(workload, "spec", "selector"))
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(stated, &selector) // The server names a fault in it.
	if parsed, err := metav1.LabelSelectorAsSelector(&selector); err == nil {
		scale.Selector = parsed.String()
	}
	return scale
}
