package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

var (
	errAppliedTwice  = errors.New("applied twice in one reconcile, which would erase the fields of the first apply")
	errRollNeedsSync = failure.Errorf(failure.Invalid, "has apply.RollPods, so pass it to Sync, which writes the other children before a member goes down")
	errAfterSync     = errors.New("is named after Sync, which prunes it; pass it to Sync, or name it before")
)

// prepareAll lets a checksum cover any of the children, wherever it stands in the list.
func (w *Writer) prepareAll(ctx context.Context, configs []runtime.ApplyConfiguration, opts []client.ApplyOption) []*child {
	var children []*child
	for _, config := range configs {
		if c := w.prepare(ctx, config, "", opts); !slices.Contains(children, c) {
			children = append(children, c)
		}
	}
	for _, c := range children {
		c.sources = w.ledger.children
	}
	return children
}

// prepare enters an object in the ledger with its desired state. It does little else, since it runs even in a reconcile with nothing to do.
func (w *Writer) prepare(ctx context.Context, config runtime.ApplyConfiguration, subresource string, opts []client.ApplyOption) *child {
	config, attached := unwrap(config)
	target, resource, identityErr := w.identify(config)
	target.Subresource = subresource
	c, intentErr := w.want(target, newOptions(opts, attached))
	c.Resource = resource
	c.isScopeUnknown = server.IsMissingKind(identityErr)

	err := cmp.Or(intentErr, identityErr, w.parentErr)
	if err == nil {
		err = w.setDesiredState(ctx, c, config)
	}
	if err != nil {
		w.fail(c, err)
	}
	return c
}

// want notes that an object is wanted, whatever becomes of it.
func (w *Writer) want(t server.Target, opts options) (*child, error) {
	c := w.ledger.enter(t)
	w.ledger.moveToEnd(c)
	c.isParent = t.GVK.GroupKind() == w.parent.GVK.GroupKind() && t.NamespacedName == w.parent.NamespacedName
	isDryRun := len(opts.DryRun) > 0
	switch {
	case c.intent == applied && !isDryRun:
		return c, errAppliedTwice
	case c.intent == applied: // A dry run does not overwrite the outcome of a real apply.
		c = &child{id: c.id, isParent: c.isParent}
		c.Target = t
	}
	// A read's result stays. That of a dry run, or of Keep, does not.
	*c = child{Request: c.Request, id: c.id, isParent: c.isParent, readErr: c.readErr, intent: applied, options: opts, engine: &w.engine}
	if isDryRun {
		dry := w.engine
		dry.Server = w.server.DryRun()
		c.intent, c.engine = tried, &dry
		return c, nil
	}
	if w.progress == synced && !c.isParent {
		return c, errAfterSync
	}
	return c, nil
}

func (w *Writer) setDesiredState(ctx context.Context, c *child, config runtime.ApplyConfiguration) (err error) {
	if c.Mode, err = w.modeOf(c); err != nil {
		return err
	}
	if c.stated, err = json.Marshal(config); err != nil {
		return failure.Errorf(failure.Invalid, "%w", err)
	}
	if c.stated, err = w.expandSecrets(ctx, c.Target, c.stated, c.options.secrets); err != nil {
		return err
	}
	c.sources = w.ledger.children
	c.Unwritten, c.CreateWaitsFor, c.RolloutWaitsFor = nil, nil, nil // A dry run may have set them.
	c.Ignored = c.options.ignored
	c.Force = ptr.Deref(c.options.Force, false)
	c.Replace = c.options.has(ReplaceIfImmutable)
	c.Generated = c.options.generated

	if err := w.setRolling(c); err != nil {
		return err
	}

	kind := kinds.Of(c.GVK)
	if c.Generated != nil && (kind.SecretField == "" || !c.Mode.IsChild()) {
		return failure.Errorf(failure.Invalid, "cannot have apply.GenerateOnce, which is for a child Secret")
	}
	if kind.SecretField != "" && c.Mode.IsChild() {
		c.Generated = w.withKeysGeneratedBefore(c)
	}
	holdsData := kind.HoldsData || kind.SecretField != "" && (c.WasRead || c.Generated != nil)
	c.Retain = c.options.has(Retain) || holdsData && !c.options.has(DeleteWithParent)
	return nil
}

func (w *Writer) setRolling(c *child) error {
	c.RollsPods = c.options.members != nil
	switch {
	case !c.RollsPods:
		return nil
	case c.GVK.Group != appsv1.GroupName || c.GVK.Kind != "StatefulSet" || !c.Mode.IsChild():
		return failure.Errorf(failure.Invalid, "cannot have apply.RollPods, which is for a child StatefulSet")
	case w.applier.cluster.Manager != nil && w.applier.source == nil: // Nothing would ask a hook again.
		return failure.Errorf(failure.Invalid, "cannot have apply.RollPods unless the controller uses Applier.Watch")
	}
	c.rolling = kinds.NewRolling(c.stated)
	return nil
}

func (w *Writer) modeOf(c *child) (ownership.Mode, error) {
	switch {
	case c.isParent:
		return ownership.Itself, nil
	case c.Subresource != "":
		return 0, failure.Errorf(failure.Invalid, "is not the parent, whose status alone a Writer applies")
	case w.state.isInTerminatingNamespace.Load():
		return 0, failure.ErrDeleting
	case c.options.has(FieldsOnly):
		return ownership.FieldsOnly, nil
	case w.parent.Namespace == "" || w.parent.Namespace == c.Namespace:
		return ownership.ByReference, nil
	case c.options.has(OwnByLabel):
		return ownership.ByLabel, nil
	}
	return 0, failure.Errorf(failure.Invalid, "is outside the parent's namespace, so it needs the option apply.OwnByLabel")
}

// setJSON sets the desired state that is sent, and looks up what came of the same one last time.
func (w *Writer) setJSON(c *child, desired []byte) {
	policy := w.engine.Policy
	c.JSON, c.Unpatched = desired, withChecksumOf(desired, c.unpatched)
	c.hash = maphash.Bytes(seed, desired) ^ maphash.String(seed, policy.Migrated())
	dependsOnNotes := c.options.flags != 0 || c.Retain || c.Generated != nil || kinds.Of(c.GVK).RunsOnce
	if dependsOnNotes {
		c.hash ^= maphash.String(seed, fmt.Sprint(c.options.flags, c.Retain, c.Generated, policy.Parent.GetAnnotations(),
			policy.Parent.GetFinalizers(), policy.NotesInStatus()))
	}
	if c.Ignored != nil {
		c.hash ^= maphash.String(seed, fmt.Sprint(c.Ignored))
	}
	if c.RollsPods {
		c.hash = ^c.hash
	}
	if c.Record != nil || c.Conditions != nil { // They are added to a status.
		added, _ := json.Marshal([]any{c.Record, c.Conditions}) // This cannot fail for strings and numbers.
		c.hash ^= maphash.Bytes(seed, added)
	}
	c.Last = w.state.lastApply(c.id).compare(c.hash, time.Now())
}
