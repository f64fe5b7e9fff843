package apply

import (
	"context"
	"errors"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// parentRecord is the record in a parent's status, as this reconcile brings it up to date.
type parentRecord struct {
	record.Record
	// isSupported is false if the parent's type has no field for it.
	isSupported bool
	// isStored is true if the status has one that is not partial.
	isStored bool
}

func readRecord(parent client.Object, fieldOwner string) parentRecord {
	stored, exists := record.Read(parent, fieldOwner)
	stored.IsPartial = stored.IsPartial || !exists
	return parentRecord{Record: stored, isSupported: record.IsSupported(parent), isStored: !stored.IsPartial}
}

// toStore returns nil if the status is to have none. One that is partial is worth storing only for an upgrade.
func (r *parentRecord) toStore() *record.Record {
	if !r.isSupported || r.IsPartial && r.Build == "" && r.Upgrade.State == "" {
		return nil
	}
	return &r.Record
}

func (w *Writer) recordEntry(t server.Target) record.Child {
	return record.NewChild(t, w.parent.Namespace)
}

// wasChild reports whether the parent has had a child, whether or not that still exists.
func (w *Writer) wasChild(c *child) bool {
	_, isRecorded := w.record.Find(w.recordEntry(c.Target))
	return isRecorded || w.state.lastApply(c.id).hasExisted
}

// updateRecord lists a child for as long as there is something to look after.
func (w *Writer) updateRecord(c *child) {
	entry := w.entryOf(c)
	_, isRecorded := w.record.Find(entry)
	// Only the options of an apply say whether a child is retained.
	hasOptions := c.intent == applied && c.stated != nil
	switch {
	case c.intent == unwanted && c.outcome == succeeded, c.Mode == ownership.FieldsOnly:
		w.record.Remove(entry)
	case c.observed.Exists && (hasOptions || !isRecorded):
		w.record.Put(entry)
	}
}

func (w *Writer) entryOf(c *child) record.Child {
	entry := w.recordEntry(c.Target)
	entry.IsRetained = c.Retain
	entry.Generated = slices.Sorted(maps.Keys(c.Generated))
	return entry
}

// withKeysGeneratedBefore adds, with no length, the keys that only another build generates. Their values exist nowhere else.
func (w *Writer) withKeysGeneratedBefore(c *child) map[string]int {
	recorded, _ := w.record.Find(w.recordEntry(c.Target))
	if recorded.Generated == nil {
		return c.Generated
	}
	all := map[string]int{}
	for _, key := range recorded.Generated {
		all[key] = 0
	}
	maps.Copy(all, c.Generated)
	return all
}

// recordBeforeWrite lists a child before it is written, since a write that fails may still have been stored.
//
// The status is written last, so a crash can leave a child that no record names. Its label still finds it, but only if its
// kind is known. So a kind that is new to the record is stored first. A new parent saves that write if other parents have the kind.
func (w *Writer) recordBeforeWrite(ctx context.Context, c *child) error {
	if !c.isOwned() || c.CreateWaitsFor != nil || c.WaitsFor != nil && c.observed.Need != decide.Repair {
		return nil
	}
	kind := c.GVK.GroupKind()
	isKnown := w.record.HasKind(kind) || !w.record.isStored && !w.applier.knownKinds.isNew(kind)
	w.record.Put(w.entryOf(c))
	if isKnown || w.progress != synced || w.record.toStore() == nil || w.server.IsDryRun() {
		return nil
	}

	// One write covers the other new kinds too.
	for _, other := range w.ledger.all(func(other *child) bool {
		return other.isOwned() && other.outcome == pending && !other.decision.IsWait()
	}) {
		w.record.Put(w.entryOf(other))
	}
	req := write.Request{Target: w.parent, Mode: ownership.Itself, Force: true, Record: w.record.toStore()}
	req.Subresource = server.Status
	err := w.engine.WriteRecord(ctx, req)
	if failure.ReasonOf(err) == failure.OutdatedCRD { // The status reports that, and the children need not wait for it.
		return nil
	}
	if err == nil {
		return nil
	}
	w.record = readRecord(w.engine.Policy.Parent, w.ledger.fieldOwner)
	// The status is what was refused, so the child must not be remembered as invalid.
	if failure.ReasonOf(err) == failure.Invalid {
		return errors.New("record the child in the parent's status: " + err.Error())
	}
	return err
}
