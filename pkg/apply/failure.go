package apply

import (
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

const skippedWords = "is skipped, as "

// fail ends the steps for one object. An optional child whose kind is not served is skipped instead.
func (w *Writer) fail(c *child, err error) {
	if server.IsMissingKind(err) {
		missing := w.noteMissing(c.GVK, err)
		if c.options.has(Optional) {
			c.outcome, c.action = skipped, Skipped
			c.readiness = kinds.Readiness{Words: skippedWords + missing.words}
			return
		}
	}
	if server.IsNamespaceTerminating(err) && c.Namespace == w.parent.Namespace {
		w.applier.parents.markTerminating(c.Namespace)
		err = failure.ErrDeleting
	}
	c.outcome = failed
	c.err = newError(c.Target, write.Explain(c.Resource, err))
}

// parentError names the parent in the failure of a change to its metadata. It returns nil for nil.
func (w *Writer) parentError(err error) error {
	if err == nil {
		return nil
	}
	c := w.ledger.enter(w.parent)
	c.isParent = true
	w.fail(c, err)
	return c.err
}
