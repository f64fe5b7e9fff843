// Package upgrade lets a new build of an operator change a few parents at a time.
//
// A reconcile that finds such a change leaves it unwritten, and ends by asking for a place. The place is written
// to the parent's condition, and only a reconcile that reads it there makes the change. So no crash loses a place.
package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/metrics"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Annotation takes a parent out of the queue.
const Annotation = "kubebuilder-ssa/upgrade"

// Gate hands out the places of one controller. It is safe for concurrent use.
type Gate struct {
	manager   manager.Manager
	limits    Limits
	limitsErr error
	isOff     bool
	wake      func(parent client.ObjectKey, after time.Duration)

	mu      sync.Mutex
	kind    server.Target // of the parents. It is empty until they have been listed.
	parents map[client.ObjectKey]*parent
	// ready and unready are the queues. An item may have left its queue since.
	ready, unready         []*parent
	placed, stopped        sets.Set[*parent]
	queued, upgraded       int
	hasChanged, hasRestart bool // Whether a parent has come through a change of this build, and through a restart.
}

// parent is what the Gate knows of one parent.
type parent struct {
	key client.ObjectKey
	uid types.UID

	// isQueued and wasReady are guarded by the Gate, as is restartsPods. Only the parent's reconciles use the rest.
	isQueued, wasReady, restartsPods bool
	// isKnown is true once this process has seen all of its changes, and changes has them by child.
	isKnown bool
	changes map[string]uint64
	// wasUp is true if those children were ready before, whatever else was not.
	wasUp                   bool
	placedSince, readySince time.Time
}

// NewGate returns a Gate with the given limits, unless the environment says otherwise.
func NewGate(mgr manager.Manager, limits Limits) *Gate {
	g := &Gate{manager: mgr, limits: limits, parents: map[client.ObjectKey]*parent{}, placed: sets.New[*parent](), stopped: sets.New[*parent]()}
	if g.isOff = os.Getenv(variable) == "off"; !g.isOff {
		g.limits, g.limitsErr = limits.override(os.Getenv(variable))
	}
	g.wake = func(client.ObjectKey, time.Duration) {}
	return g
}

func (g *Gate) String() string { return "the queue of upgrades" }

// Start is called by the controller, before any reconcile.
func (g *Gate) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	g.wake = func(key client.ObjectKey, after time.Duration) {
		queue.AddAfter(reconcile.Request{NamespacedName: key}, after)
	}
	return g.limitsErr
}

// Forget frees the place of a parent that is gone, or on its way. Its receiver may be nil.
func (g *Gate) Forget(key client.ObjectKey) {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.forget(key)
}

func (g *Gate) forget(key client.ObjectKey) {
	if p := g.parents[key]; p != nil {
		delete(g.parents, key)
		if p.isQueued || g.placed.Has(p) {
			g.leave(p)
			g.advance()
		}
	}
}

func (g *Gate) parentOf(obj client.Object) *parent {
	key := client.ObjectKeyFromObject(obj)
	if p := g.parents[key]; p == nil || p.uid != obj.GetUID() {
		g.forget(key)
		g.parents[key] = &parent{key: key, uid: obj.GetUID()}
	}
	return g.parents[key]
}

// load finds the places that an earlier process has given out.
func (g *Gate) load(ctx context.Context, like client.Object) error {
	if !g.kind.GVK.Empty() {
		return nil
	}
	kind, err := server.TargetOf(g.manager.GetScheme(), like)
	list := server.NewList(g.manager.GetScheme(), kind.GVK)
	if err := cmp.Or(err, g.manager.GetCache().List(ctx, list, client.UnsafeDisableDeepCopy)); err != nil {
		return fmt.Errorf("list the parents, for their places in an upgrade: %w", err)
	}
	g.kind.GVK = kind.GVK
	return meta.EachListItem(list, func(item runtime.Object) error {
		if obj := item.(client.Object); obj.GetDeletionTimestamp() == nil {
			if p := g.parentOf(obj); hasPlace(ownership.Condition(obj, ConditionType)) {
				g.place(p)
			}
		}
		return nil
	})
}

func (g *Gate) enqueue(p *parent, wasReady bool) {
	if g.placed.Has(p) || p.isQueued && p.wasReady == wasReady {
		return
	}
	g.leave(p)
	g.queued++
	if p.isQueued, p.wasReady = true, wasReady; wasReady {
		g.ready = append(g.ready, p)
	} else {
		g.unready = append(g.unready, p)
	}
}

func (g *Gate) place(p *parent) {
	if !g.placed.Has(p) {
		g.leave(p)
		g.placed.Insert(p)
		metrics.SetPlace(g.nameOf(p), metrics.Upgrading)
	}
}

// leave takes a parent out of the queue, and out of its place.
func (g *Gate) leave(p *parent) {
	if p.isQueued {
		p.isQueued = false
		g.queued--
	}
	if g.placed.Has(p) {
		g.placed.Delete(p)
		g.stopped.Delete(p)
		metrics.SetPlace(g.nameOf(p), "")
	}
}

// advance gives out the places that are free. Parents that are ready go first, since only they can prove a build.
func (g *Gate) advance() {
	defer func() { metrics.SetUpgrade(g.kind, g.queued, len(g.placed), g.upgraded) }()
	for _, queue := range []*[]*parent{&g.ready, &g.unready} {
		for ; len(*queue) > 0; *queue = (*queue)[1:] {
			p := (*queue)[0]
			if !p.isQueued || p.wasReady != (queue == &g.ready) {
				continue
			}
			isProven := g.hasRestart || g.hasChanged && !p.restartsPods
			if len(g.stopped) > 0 || len(g.placed) >= g.limits.places(len(g.parents), isProven) {
				return
			}
			g.place(p)
			g.wake(p.key, 0)
		}
	}
}

// setStopped has no more places given out while a parent that has one is in trouble.
func (g *Gate) setStopped(ctx context.Context, p *parent, isStopped bool) {
	if isStopped == g.stopped.Has(p) {
		return
	} else if isStopped {
		g.stopped.Insert(p)
		metrics.SetPlace(g.nameOf(p), metrics.Stopped)
	} else {
		g.stopped.Delete(p)
		metrics.SetPlace(g.nameOf(p), metrics.Upgrading)
	}
	g.log(ctx)
}

func (g *Gate) log(ctx context.Context) {
	log := logf.FromContext(ctx).WithValues("upgraded", g.upgraded, "upgrading", len(g.placed), "queued", g.queued)
	var names []string
	for p := range g.stopped {
		names = append(names, g.nameOf(p).String())
	}
	if slices.Sort(names); names != nil {
		log.Info("The upgrade has stopped", "stoppedBy", strings.Join(names, ", "))
	} else {
		log.Info("Progress of the upgrade")
	}
}

func (g *Gate) nameOf(p *parent) server.Target {
	return server.Target{GVK: g.kind.GVK, NamespacedName: p.key}
}
