// Package upgrade lets a new build of an operator change a few parents at a time.
//
// A reconcile that finds such a change leaves it unwritten, and ends by asking for a place. The place is written
// to the parent's record, and only a reconcile that starts after that makes the change. So no crash loses a place.
package upgrade

import (
	"container/list"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Annotation takes a parent out of the queue.
const Annotation = "kubebuilder-ssa/upgrade"

// servingOrder has those first that tell the most about a build. A parent that is held stands in a line that is not served.
var servingOrder = []record.Standing{record.Sound, record.Manual, record.Degraded, record.Idle}

// Queue hands out the places of one controller. It is safe for concurrent use.
type Queue struct {
	manager  manager.Manager
	limits   Limits
	isOff    bool
	setupErr error
	wake     func(parent client.ObjectKey, after time.Duration)

	mu      sync.Mutex
	kind    server.Target // of the parents. It is empty until they have been listed.
	parents map[client.ObjectKey]*parent
	// unseen are the listed parents that have not been reconciled yet, and lastSight is when that number last fell.
	unseen    sets.Set[*parent]
	lastSight time.Time

	lines  map[record.Standing]*list.List
	placed sets.Set[*parent]
	// stops name the parents that have failed, also those that were deleted since.
	stops sets.Set[string]
	// stoppedBy is the one of them that the parents in the queue name.
	stoppedBy string
	// unready are the parents that have proved the build, and are no longer ready.
	unready sets.Set[*parent]
	// proved has the kinds of workload that have run the build, and anyKind once a parent has come through at all.
	proved   sets.Set[string]
	upgraded int
}

// parent is what the Queue knows of one parent.
type parent struct {
	key client.ObjectKey
	uid types.UID
	// build and saved are what its status was last known to have. They are ahead of a cache that lags.
	build string
	saved record.Upgrade

	// asked is what it has asked for a place with, and ticket is where it stands in its line, if it does.
	asked  record.Upgrade
	ticket *list.Element
	// isPlaceUnused is true from when it is given a place until a reconcile finds that.
	isPlaceUnused bool

	// Only the parent's own reconciles use these.
	sights                   Sights
	readySince, unreadySince time.Time
}

// NewQueue returns a Queue with the given limits, unless the environment says otherwise.
func NewQueue(mgr manager.Manager, limits Limits) *Queue {
	q := &Queue{
		manager: mgr, limits: limits, wake: func(client.ObjectKey, time.Duration) {},
		parents: map[client.ObjectKey]*parent{}, lines: map[record.Standing]*list.List{record.Held: list.New()},
		unseen: sets.New[*parent](), placed: sets.New[*parent](), unready: sets.New[*parent](),
		stops: sets.New[string](), proved: sets.New[string](),
	}
	for _, standing := range servingOrder {
		q.lines[standing] = list.New()
	}
	settings := os.Getenv(variable)
	q.isOff = settings == "off"
	if !q.isOff {
		q.limits, q.setupErr = limits.override(settings)
	}
	if q.limits.Build == "" && q.setupErr == nil {
		var err error
		if q.limits.Build, err = thisBuild(); err != nil {
			q.setupErr = fmt.Errorf("tell which build is running; name it in UpgradeLimits.Build: %w", err)
		}
	}
	return q
}

func (q *Queue) String() string { return "the queue of upgrades" }

// Start is called by the controller, before any reconcile.
func (q *Queue) Start(_ context.Context, work workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	q.wake = func(key client.ObjectKey, after time.Duration) {
		work.AddAfter(reconcile.Request{NamespacedName: key}, after)
	}
	return q.setupErr
}

func (q *Queue) nameOf(p *parent) server.Target {
	return server.Target{GVK: q.kind.GVK, NamespacedName: p.key}
}
