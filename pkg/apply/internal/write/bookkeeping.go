package write

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// UpdateNotes is for an object that is not written. The parent may still have something to note of it, such as a Job's completion.
func (e *Engine) UpdateNotes(ctx context.Context, plan Plan) error {
	if plan.notes == nil {
		return nil
	}
	for key, value := range plan.notes.values {
		// Under a role that may not patch the parent, a Job stays as the record of its own run.
		if err := e.SetNote(ctx, key, value); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	if plan.draft == nil || plan.Need != decide.Nothing {
		return nil
	}
	if err := e.track(ctx, plan.draft.req); err != nil {
		return err
	}
	return e.forgetReplaced(ctx, plan.draft.req)
}

// NoteCompleted keeps a Job from being run.
func (e *Engine) NoteCompleted(ctx context.Context, plan Plan) error {
	job := plan.draft.Draft
	job.Notes = e
	return kinds.NoteCompleted(ctx, job)
}
