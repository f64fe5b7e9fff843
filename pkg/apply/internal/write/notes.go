package write

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// maxConditionMessage is what the schema of a condition allows.
const maxConditionMessage = 32768

// LatestNote implements [kinds.Notes].
func (e *Engine) LatestNote(ctx context.Context, key string) (_ string, err error) {
	latest := e.Policy
	if latest.Parent, err = e.LatestParent(ctx); err != nil {
		return "", err
	}
	latest.Notes = latest.NotesInStatus()
	return cmp.Or(latest.Note(key), e.Policy.Note(key)), nil
}

// SetNote implements [kinds.Notes].
func (e *Engine) SetNote(ctx context.Context, key, value string) error {
	if e.Policy.Note(key) == value {
		return nil
	}
	annotations := map[string]string{key: value}
	if e.Policy.IsAboutRuns(key) && value != "" {
		annotations[e.Policy.NamespaceAnnotation()] = e.Policy.FirstNamespace()
	}
	return needsNote(e.PatchParent(ctx, server.PatchMetadata{Annotations: annotations}))
}

// plannedNotes collects the notes that observing an object would set, since that must write nothing.
type plannedNotes struct {
	*Engine
	values map[string]string
}

// SetNote implements [kinds.Notes].
func (n *plannedNotes) SetNote(_ context.Context, key, value string) error {
	n.values = labels.Merge(n.values, labels.Set{key: value})
	return nil
}

// IsNoteSafe implements [kinds.Notes].
func (n *plannedNotes) IsNoteSafe(key string) bool {
	if _, isPlanned := n.values[key]; isPlanned {
		return !n.canCopyNotes()
	}
	return n.Engine.IsNoteSafe(key)
}

// IsNoteSafe implements [kinds.Notes].
func (e *Engine) IsNoteSafe(key string) bool {
	return e.Policy.NotesInStatus()[key] == e.Policy.Note(key) || !e.canCopyNotes()
}

func needsNote(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("needs a note on the parent: %w", err)
	}
	return err
}

// canCopyNotes reports whether the parent has standard conditions in a keyed list, to which we apply one already.
func (e *Engine) canCopyNotes() bool {
	text, _ := json.Marshal(e.Policy.Notes) // This cannot fail for strings.
	_, isStandard := ownership.ConditionsOf(e.Policy.Parent)
	entries, _ := managedfields.Decode(e.Policy.Parent.GetManagedFields()) // Without them, nothing shows that the list is keyed.
	own, _ := entries.Split(managedfields.Applier{Manager: e.Policy.Manager, Subresource: server.Status})
	conditions := fieldpath.MakePathOrDie(server.Status, "conditions")
	return isStandard && len(text) <= maxConditionMessage && !own.WithPrefix(conditions[0]).WithPrefix(conditions[1]).Empty()
}

// CopyNotes brings the copy in the status up to date. It has a field manager of its own, so that the status
// which the reconciler owns is the one that it states.
func (e *Engine) CopyNotes(ctx context.Context, req Request) error {
	if maps.Equal(e.Policy.Notes, e.Policy.NotesInStatus()) || e.Server.IsDryRun() || !e.canCopyNotes() {
		return nil
	}
	desired := req.Blank()
	if text, _ := json.Marshal(e.Policy.Notes); len(e.Policy.Notes) > 0 {
		desired.Object[server.Status] = content.Map{"conditions": content.List{content.Map{
			"type": e.Policy.NotesCondition(), "status": "True", "reason": "Recorded", "message": string(text),
			"lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
		}}}
	}
	desired.SetResourceVersion(e.Policy.Parent.GetResourceVersion())
	to := server.Object{Target: req.Target, Live: e.Policy.Parent, Manager: e.Policy.NotesCondition()}
	written, err := e.Server.Do(ctx, to, server.Apply{Object: desired, Force: true})
	e.followParent(req, written)
	return err
}
