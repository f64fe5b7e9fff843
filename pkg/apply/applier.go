package apply

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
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
	a.sources.apiReader, a.sources.cache = mgr.GetAPIReader(), mgr.GetCache()
	a.recorder = mgr.GetEventRecorder(controllerName)
}

// For starts one reconcile of parent. The Writer does not change parent.
func (a *Applier) For(c client.Client, parent client.Object, owner client.FieldOwner) *Writer {
	return &Writer{
		reader:   reader{c, &a.sources},
		executor: &executor{client: c, owner: owner},
		recorder: a.recorder,
		policy:   ownership.Policy{Parent: parent, Scheme: c.Scheme(), Manager: string(owner)},
		parents:  &a.parents,
		state:    a.parents.of(parent),
	}
}

// Forget frees what is remembered of a parent that no longer exists.
func (a *Applier) Forget(parent types.NamespacedName) { a.parents.forget(parent) }
