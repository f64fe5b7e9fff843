package apply

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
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

// observeHold reads the parent from the API server, since the cache may show an emergency edit of a child before the hold that came first.
// The deletion of a parent is as deliberate as a hold, so it overrides the parent's hold, but not a child's own.
func (w *Writer) observeHold(ctx context.Context) error {
	parent := w.engine.Policy.Parent
	if parent.GetDeletionTimestamp() != nil {
		return nil
	}
	if holdOf(parent) == "" {
		var err error
		if parent, err = w.engine.LatestParent(ctx); err != nil {
			return err
		}
	}
	w.observed.IsHeld = holdOf(parent) != ""
	return nil
}

// holds returns a sentence for each object of this reconcile that has the annotation.
func (w *Writer) holds() (sentences []string) {
	if words := holdOf(w.engine.Policy.Parent); words != "" {
		sentences = append(sentences, w.parent.String()+" "+words)
	}
	for _, c := range w.ledger.children {
		if c.hold != "" {
			sentences = append(sentences, c.String()+" "+c.hold)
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

// mayRepair is for a write to a child's pods or claims. It asks for the same decision as for a repair of the child itself,
// on holds that are read from the API server.
func (w *Writer) mayRepair(ctx context.Context, c *child) (bool, error) {
	if !c.Mode.IsChild() || c.decision.IsWait() && c.decision != decide.WaitForTurn {
		return false, nil
	}
	if err := w.observeHold(ctx); err != nil {
		return false, err
	}
	live, err := w.server.Get(ctx, c.Target)
	if live == nil {
		return false, err
	}
	// The repair was worked out for another spec. The watch brings the new one.
	if live.GetUID() != c.live().GetUID() || live.GetGeneration() != c.live().GetGeneration() || live.GetDeletionTimestamp() != nil {
		return false, nil
	}
	decisions := decide.Decide(w.observed, []decide.Observation{{Need: decide.Repair, IsHeld: holdOf(live) != ""}})
	return decisions[0] == decide.Now, nil
}
