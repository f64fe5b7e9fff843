package apply

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// maxNote is the server's limit for the text of an Event.
const maxNote = 1024

// reportWrite logs one line for a write, and raises an Event if it undid someone's change. It names no values.
func (w *Writer) reportWrite(ctx context.Context, t server.Target, action Action, losses []managedfields.Loss) {
	message := "Configured " + cmp.Or(t.Subresource, "object")
	if action == Created {
		message = "Created object"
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

// raiseEvent warns on the parent. Events with the same reason, child and field are one series.
func (w *Writer) raiseEvent(t server.Target, reason, fieldPath, note string) {
	if w.applier.recorder == nil {
		return
	}
	regarding, related := w.parent.Reference(), t.Reference()
	regarding.UID, related.FieldPath = w.write.Policy.Parent.GetUID(), fieldPath
	w.applier.recorder.Eventf(&regarding, &related, corev1.EventTypeWarning, reason, "Apply", "%s", truncate(note, maxNote))
}
