package apply

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/upgrade"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/watch"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// Applier remembers, between one controller's reconciles, which objects are up to date.
// It is safe for concurrent use. The zero value suits a client that has no cache, as in a test.
type Applier struct {
	cluster    server.Cluster
	recorder   events.EventRecorder
	parents    parentStates
	knownKinds knownKinds
	stripped   sync.Once
	written    write.WrittenParent
	upgrades   *upgrade.Queue // It may be nil.

	// Children come from the source if there is one, and else from where the client reads.
	source    *watch.Source
	unwatched watch.Unwatched
}

// Setup lets the Applier read past the manager's cache, and raise Events under the controller's name.
// Call it before the manager starts.
func (a *Applier) Setup(mgr manager.Manager, controllerName string) {
	a.cluster.Manager, a.unwatched.Manager, a.recorder = mgr, mgr, mgr.GetEventRecorder(controllerName)
}

// Watch takes the place of each Owns. Call it after Setup, and pass it to the controller builder's WatchesRawSource.
//
// The Applier then watches each kind that it applies or prunes, in a cache of its own that holds only its children.
// So memory does not grow with other people's objects, and the manager's cache is as it was for other controllers.
func (a *Applier) Watch() source.Source {
	if a.cluster.Manager == nil {
		panic("apply: Applier.Setup must be called before Watch")
	}
	a.source = &watch.Source{Manager: a.cluster.Manager, Parents: &a.parents.watched}
	return a.source
}

// For starts one reconcile of parent. The Writer does not change parent.
func (a *Applier) For(c client.Client, parent client.Object, owner client.FieldOwner) *Writer {
	w := &Writer{applier: a, state: a.parents.of(parent), ledger: ledger{fieldOwner: string(owner)}}
	policy := ownership.Policy{Parent: parent, Scheme: c.Scheme(), Manager: string(owner)}
	policy.Notes = policy.ReadNotes()
	w.parent, w.parentErr = server.TargetOf(policy.Scheme, parent)
	if a.source != nil {
		w.cache = a.source.For(policy, w.parent)
	} else {
		w.cache = a.unwatched.For(c, parent)
	}
	w.server = server.New(&a.cluster, c, w.cache)
	w.engine = write.Engine{Server: w.server, Policy: policy, Stripped: &a.stripped, Written: &a.written}
	// Without conditions a parent could not ask for its turn, and would wait for ever.
	if _, hasConditions := ownership.ConditionsOf(parent); hasConditions {
		w.turn = a.upgrades.Begin(parent, string(owner))
	}
	w.record = readRecord(parent, string(owner))
	w.hadChildren = len(w.record.Children) > 0 || w.state.hasHadChild()
	w.mayHaveUnlabelled = w.state.mayHaveUnlabelled.Load()
	w.noteHold(w.parent, holdOf(parent))
	// Without Watch, the parent may come from a cache that lags behind the server.
	w.engine.IsNewParent = a.source != nil && w.state.isEmpty() && !slices.ContainsFunc(parent.GetManagedFields(),
		func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == string(owner) })
	return w
}

// Forget frees what is remembered of a parent that no longer exists.
func (a *Applier) Forget(parent types.NamespacedName) {
	a.upgrades.Forget(parent)
	a.parents.forget(parent)
	if a.source != nil {
		a.source.Forget(parent)
	}
}
