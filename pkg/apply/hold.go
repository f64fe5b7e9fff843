package apply

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// HoldAnnotation stops every write to a child, or on a parent to all of its children, until it is removed.
// Its value is the reason. Readiness is still followed.
const HoldAnnotation = "kubebuilder-ssa/hold"

// holdOf returns the text that follows a held object's name in a message. It is empty if there is no hold.
func holdOf(obj client.Object) string {
	if obj == nil {
		return ""
	} else if reason, isHeld := obj.GetAnnotations()[HoldAnnotation]; isHeld {
		return strings.TrimSuffix("is held: "+truncate(reason, 200), ": ")
	}
	return ""
}

// checkHold is a gate. The deletion of a parent is as deliberate as a hold, so it overrides the parent's hold, but not a child's own.
func (w *Writer) checkHold(ctx context.Context, req *request, p write.Proposal) (err error) {
	parent := w.write.Policy.Parent
	if req.entry.hold = holdOf(p.Live); req.entry.hold != "" {
		return req.entry.putOff(byHold, req.entry.hold)
	} else if parent.GetDeletionTimestamp() != nil {
		return nil
	}
	// The cache may show an emergency edit of a child before the hold that came first.
	if p.Purpose == write.Repair && holdOf(parent) == "" {
		if parent, err = w.server.Parent(ctx, parent); err != nil {
			return err
		}
	}
	if holdOf(parent) != "" {
		return req.entry.putOff(byHold, "is held with its parent")
	}
	return nil
}

// holds returns a sentence for each object of this reconcile that has the annotation.
func (w *Writer) holds() (sentences []string) {
	if words := holdOf(w.write.Policy.Parent); words != "" {
		sentences = append(sentences, w.parent.String()+" "+words)
	}
	for _, e := range w.ledger.entries {
		if e.hold != "" && !e.isParent {
			sentences = append(sentences, e.String()+" "+e.hold)
		}
	}
	return sentences
}

// noteHold raises an Event for a hold that is new, and counts the holds that the parent has.
func (w *Writer) noteHold(t server.Target, words string) {
	if w.state.setHold(w.parent, w.ledger.idOf(t), words) && words != "" {
		w.raiseEvent(t, "Held", "", t.String()+" "+words)
	}
}
