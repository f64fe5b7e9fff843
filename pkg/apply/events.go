package apply

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// maxNote is the server's limit for the text of an Event.
const maxNote = 1024

// reportWrite logs one line for a write, and raises an Event if it undid someone's change. It names no values.
func (w *Writer) reportWrite(ctx context.Context, c *child) {
	t, losses := c.Target, c.plan.Losses
	message := "Configured " + cmp.Or(c.Subresource, "object")
	if c.action == Created {
		message = "Created object"
		if c.Retain && (w.state.lastApply(c.id).hasExisted || w.wasReady()) {
			w.raiseEvent(t, "DataRecreated", "", t.String()+" was missing, and was made anew. If it held data or a password, restore it from a backup")
		}
	}
	log := logf.FromContext(ctx).WithValues("object", t.String())
	if len(losses) == 0 {
		log.Info(message)
		return
	}
	reason, note := "FieldsRestored", "restored fields that were removed: "+losses[0].Paths()
	if losses[0].Manager != "" {
		parts := make([]string, len(losses))
		for i, loss := range losses {
			parts[i] = fmt.Sprintf("from %q: %s", loss.Manager, loss.Paths())
		}
		reason, note = "FieldsTakenBack", "took back fields "+strings.Join(parts, "; ")
	}
	log.Info(message, "detail", truncate(note, maxNote))
	firstPath, _, _ := strings.Cut(losses[0].Paths(), ", ")
	w.raiseEvent(t, reason, firstPath, t.String()+": "+note)
}

// wasReady reports whether an earlier reconcile found all of this generation's children ready.
func (w *Writer) wasReady() bool {
	ready := ownership.Condition(w.engine.Policy.Parent, "Ready")
	return ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == w.engine.Policy.Parent.GetGeneration()
}

// raiseEvent warns on the parent. Events with the same reason, child and field are one series.
func (w *Writer) raiseEvent(t server.Target, reason, fieldPath, note string) {
	if w.applier.recorder == nil {
		return
	}
	regarding, related := w.parent.Reference(), t.Reference()
	regarding.UID, related.FieldPath = w.engine.Policy.Parent.GetUID(), fieldPath
	w.applier.recorder.Eventf(&regarding, &related, corev1.EventTypeWarning, reason, "Apply", "%s", truncate(note, maxNote))
}
