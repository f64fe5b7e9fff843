package write

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// maxConditionMessage is what the schema of a condition allows.
const maxConditionMessage = 32768

// LatestNote implements [kinds.Notes].
func (w *Writer) LatestNote(ctx context.Context, key string) (_ string, err error) {
	latest := w.Policy
	if latest.Parent, err = w.latestParent(ctx); err != nil {
		return "", err
	}
	latest.Notes = latest.NotesInStatus()
	return cmp.Or(latest.Note(key), w.Policy.Note(key)), nil
}

// SetNote implements [kinds.Notes].
func (w *Writer) SetNote(ctx context.Context, key, value string) error {
	if w.Policy.Note(key) == value {
		return nil
	}
	return needsNote(w.PatchParent(ctx, server.PatchMetadata{Annotations: map[string]string{key: value}}))
}

// IsNoteSafe implements [kinds.Notes].
func (w *Writer) IsNoteSafe(key string) bool {
	conditions, _ := ownership.ConditionsOf(w.Policy.Parent)
	hasCopy := len(conditions) > 0 && w.notesCondition() != nil && slices.ContainsFunc(w.Policy.Parent.GetManagedFields(),
		managedfields.Applier{Manager: w.Policy.Manager, Subresource: server.Status}.Wrote)
	return !hasCopy || w.Policy.NotesInStatus()[key] == w.Policy.Note(key)
}

func needsNote(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("needs a note on the parent: %w", err)
	}
	return err
}

// notesCondition returns the copy of the notes for the status, or nil if there is to be none.
func (w *Writer) notesCondition() content.Map {
	text, _ := json.Marshal(w.Policy.Notes) // This cannot fail for strings.
	if _, isStandard := ownership.ConditionsOf(w.Policy.Parent); !isStandard || len(w.Policy.Notes) == 0 || len(text) > maxConditionMessage {
		return nil
	}
	return content.Map{"type": w.Policy.NotesCondition(), "status": "True", "reason": "Recorded", "message": string(text)}
}
