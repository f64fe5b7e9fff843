package apply

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/watch"
)

// Applier remembers, between one controller's reconciles, which objects are up to date.
// It is safe for concurrent use. The zero value suits a client that has no cache, as in a test.
type Applier struct {
	sources  sources
	recorder events.EventRecorder
	parents  parentStates
}

// Setup lets the Applier read past the manager's cache, and raise Events under the controller's name.
// Call it before the manager starts.
func (a *Applier) Setup(mgr manager.Manager, controllerName string) {
	a.sources.manager, a.recorder = mgr, mgr.GetEventRecorder(controllerName)
}

// Watch takes the place of each Owns. Call it after Setup, and pass it to the controller builder's WatchesRawSource.
//
// The Applier then watches each kind that it applies or prunes, in a cache of its own that holds only children.
// So memory does not grow with other people's objects, and the manager's cache is as it was for other controllers.
func (a *Applier) Watch() source.Source {
	if a.sources.manager == nil {
		panic("apply: Applier.Setup must be called before Watch")
	}
	a.sources.watch = &watch.Source{Manager: a.sources.manager, Parents: &a.parents.watched}
	return a.sources.watch
}

// For starts one reconcile of parent. The Writer does not change parent.
func (a *Applier) For(c client.Client, parent client.Object, owner client.FieldOwner) *Writer {
	state := a.parents.of(parent)
	return &Writer{
		reader:   reader{c, &a.sources},
		executor: &executor{client: c},
		recorder: a.recorder,
		policy:   ownership.Policy{Parent: parent, Scheme: c.Scheme(), Manager: string(owner)},
		parents:  &a.parents,
		state:    state,
		// Without Watch, nothing says that the parent is from a cache that keeps up with the server.
		isNewParent: a.sources.watch != nil && state.isEmpty() && !slices.ContainsFunc(parent.GetManagedFields(),
			func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == string(owner) }),
	}
}

// Forget frees what is remembered of a parent that no longer exists.
func (a *Applier) Forget(parent types.NamespacedName) { a.parents.forget(parent) }
