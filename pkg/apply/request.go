package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// request is one call of Apply.
type request struct {
	write.Request
	entry   *entry
	options options
	// writer makes dry runs if the options ask for that.
	writer *write.Writer
	// isReadOnly is true for a child that is left as it is.
	isReadOnly bool
	// hash covers all that the outcome depends on, besides the live object.
	hash uint64
}

// begin enters the object in the ledger, and does little else, since it runs even in a reconcile with nothing to do.
func (w *Writer) begin(ctx context.Context, config runtime.ApplyConfiguration, subresource string, opts []client.ApplyOption) (*request, error) {
	config, attached := unwrap(config)
	req := &request{options: newOptions(opts, attached), writer: &w.write}
	var err error
	req.Target, req.Kind, err = w.identify(config)
	req.Subresource = subresource
	req.entry = w.ledger.enter(req.Target)
	req.entry.isScopeUnknown = server.IsMissingKind(err)
	req.entry.isParent = req.GVK.GroupKind() == w.parent.GVK.GroupKind() && req.NamespacedName == w.parent.NamespacedName
	if err := cmp.Or(w.noteIntent(req), err, w.parentErr); err != nil {
		return req, err
	}
	if req.Mode, err = w.modeOf(req); err != nil {
		return req, err
	}
	if req.JSON, err = json.Marshal(config); err != nil {
		return req, failure.Errorf(failure.Invalid, "%w", err)
	}

	if req.JSON, err = w.expandSecrets(ctx, req.Target, req.JSON, req.options.secrets); err != nil {
		return req, err
	}
	req.JSON = w.ledger.fillChecksum(req.Target, req.JSON)
	req.entry.desired = req.JSON
	req.Force, req.Replace = ptr.Deref(req.options.Force, false), req.options.has(ReplaceIfImmutable)
	req.WasRead, req.ReadVersion = req.entry.wasRead, req.entry.readVersion
	req.Unwritten = w.ledger.unwritten()
	kind := kinds.Of(req.GVK)
	if req.Generated = req.options.generated; req.Generated != nil && (kind.SecretField == "" || !req.Mode.IsChild()) {
		return req, failure.Errorf(failure.Invalid, "cannot have apply.GenerateOnce, which is for a child Secret")
	}
	holdsData := kind.HoldsData || kind.SecretField != "" && (req.WasRead || req.Generated != nil)
	req.Retain = req.options.has(Retain) || holdsData && !req.options.has(DeleteWithParent)
	policy := w.write.Policy
	req.hash = maphash.Bytes(seed, req.JSON) ^ maphash.String(seed, policy.Migrated())
	if req.options.flags != 0 || req.Retain || req.Generated != nil || kind.RunsOnce { // Some of these depend on the parent's notes.
		req.hash ^= maphash.String(seed, fmt.Sprint(req.options.flags, req.Retain, req.Generated, policy.Parent.GetAnnotations(),
			policy.Parent.GetFinalizers(), policy.NotesInStatus()))
	}
	req.Last = w.state.lastApply(req.entry.id).compare(req.hash, time.Now())
	return req, nil
}

// noteIntent records that the object is wanted, whatever becomes of the request.
func (w *Writer) noteIntent(req *request) error {
	switch e := req.entry; {
	case len(req.options.DryRun) > 0:
		dry := w.write
		dry.Server = w.server.DryRun()
		if req.writer = &dry; e.intent == applied { // A dry run does not overwrite the outcome of a real apply.
			req.entry = &entry{Target: e.Target, id: e.id, isParent: e.isParent}
		}
		req.entry.intent = tried
	case e.intent == applied:
		return errors.New("applied twice in one reconcile, which would erase the fields of the first apply")
	case e.intent == tried:
		e.intent, e.outcome, e.err = applied, pending, nil
	default:
		e.intent = applied
	}
	return nil
}

func (w *Writer) modeOf(req *request) (ownership.Mode, error) {
	switch {
	case req.entry.isParent:
		return ownership.Itself, nil
	case req.Subresource != "":
		return 0, failure.Errorf(failure.Invalid, "is not the parent, whose status alone a Writer applies")
	case w.state.isInTerminatingNamespace.Load():
		return 0, failure.ErrDeleting
	case req.options.has(FieldsOnly):
		return ownership.FieldsOnly, nil
	case w.parent.Namespace == "" || w.parent.Namespace == req.Namespace:
		return ownership.ByReference, nil
	case req.options.has(OwnByLabel):
		return ownership.ByLabel, nil
	}
	return 0, failure.Errorf(failure.Invalid, "is outside the parent's namespace, so it needs the option apply.OwnByLabel")
}
