package apply

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	// isStored is true if the status has one. isComplete is true if it has, or once the children have been looked for.
	isStored, isComplete bool
}

func readRecord(parent client.Object, fieldOwner string) parentRecord {
	stored, isStored := record.Read(parent, fieldOwner)
	return parentRecord{Record: stored, isSupported: record.IsSupported(parent), isStored: isStored, isComplete: isStored}
}

// toStore returns nil if the status is to have none. One that may lack a child would keep that child from being looked for.
func (r *parentRecord) toStore() *record.Record {
	if !r.isSupported || !r.isComplete {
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
	entry := w.recordEntry(c.Target)
	switch {
	case c.intent == unwanted && c.outcome == succeeded, c.Mode == ownership.FieldsOnly:
		w.record.Remove(entry)
	case c.intent != applied && c.observed.Exists: // Only the options of an apply say whether a child is retained.
		recorded, isRecorded := w.record.Find(entry)
		entry.IsRetained = recorded.IsRetained || !isRecorded && c.Retain
		w.record.Put(entry)
	case c.observed.Exists:
		entry.IsRetained = c.Retain
		w.record.Put(entry)
	}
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
	isKnown := w.record.HasKind(kind) || !w.record.isStored && !w.applier.kinds.isNew(kind)
	entry := w.recordEntry(c.Target)
	entry.IsRetained = c.Retain
	w.record.Put(entry)
	if isKnown || w.progress != synced || w.record.toStore() == nil || w.server.IsDryRun() {
		return nil
	}

	// One write covers the other new kinds too.
	for _, other := range w.ledger.all(func(other *child) bool {
		return other.isOwned() && other.outcome == pending && !other.decision.IsWait()
	}) {
		entry := w.recordEntry(other.Target)
		entry.IsRetained = other.Retain
		w.record.Put(entry)
	}
	req := write.Request{Target: w.parent, Mode: ownership.Itself, Force: true, Record: w.record.toStore()}
	req.Subresource = server.Status
	err := w.engine.WriteRecord(ctx, req)
	if failure.ReasonOf(err) == failure.OutdatedCRD { // The status reports that, and the children need not wait for it.
		return nil
	}
	if err != nil {
		w.record = readRecord(w.engine.Policy.Parent, w.ledger.fieldOwner)
	}
	return err
}

// knownKinds are the kinds of the children of all a controller's parents. They serve a parent that has no record.
type knownKinds struct {
	mu       sync.Mutex
	all      []schema.GroupVersionKind
	isLoaded bool
}

func (k *knownKinds) has(kind schema.GroupKind) bool {
	return slices.ContainsFunc(k.all, func(gvk schema.GroupVersionKind) bool { return gvk.GroupKind() == kind })
}

// isNew is false for the first parent of all, whose kinds are the usual ones.
func (k *knownKinds) isNew(kind schema.GroupKind) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.all != nil && !k.has(kind)
}

func (k *knownKinds) add(r record.Record) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range r.Children {
		if gvk := c.GroupVersionKind(); !k.has(gvk.GroupKind()) {
			k.all = append(k.all, gvk)
		}
	}
}

// noteKinds comes at the end of Sync, when the record has the children that were written.
func (w *Writer) noteKinds() { w.applier.kinds.add(w.record.Record) }

// allKinds reads the other parents' records from the manager's cache, the first time that it is called.
func (w *Writer) allKinds(ctx context.Context) []schema.GroupVersionKind {
	k := &w.applier.kinds
	k.mu.Lock()
	shouldLoad := !k.isLoaded && w.record.isSupported && w.applier.cluster.Manager != nil
	k.isLoaded = true
	k.mu.Unlock()
	if shouldLoad {
		parents := server.NewList(w.engine.Policy.Scheme, w.parent.GVK)
		// Without the list, a child may stay that could have been pruned. That is no reason to fail.
		_ = w.applier.cluster.Manager.GetCache().List(ctx, parents, client.UnsafeDisableDeepCopy)
		_ = meta.EachListItem(parents, func(parent runtime.Object) error {
			stored, _ := record.Read(parent.(client.Object), w.ledger.fieldOwner)
			k.add(stored)
			return nil
		})
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.all)
}
