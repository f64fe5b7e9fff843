package apply

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/metrics"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/watch"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

var started = time.Now()

// parentStates holds the state of each parent of one controller.
type parentStates struct {
	mu      sync.Mutex
	byName  map[types.NamespacedName]*parentState
	watched watch.Parents
}

func (all *parentStates) of(parent client.Object) *parentState {
	name := client.ObjectKeyFromObject(parent)
	all.mu.Lock()
	defer all.mu.Unlock()
	state, ok := all.byName[name]
	if !ok || state.uid != parent.GetUID() {
		if all.byName == nil {
			all.byName = map[types.NamespacedName]*parentState{}
		}
		if ok {
			all.remove(state)
		}
		all.watched.Add(parent.GetUID(), name)
		state = &parentState{uid: parent.GetUID(), lastApplies: map[objectID]lastApply{}}
		// A younger parent may have been reconciled by the leader before this one.
		state.mayHaveUnlabelled.Store(parent.GetCreationTimestamp().Unix() <= started.Unix() || ownership.Condition(parent, "Ready").Type != "")
		all.byName[name] = state
	}
	return state
}

func (all *parentStates) forget(parent types.NamespacedName) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if state, ok := all.byName[parent]; ok {
		all.remove(state)
		delete(all.byName, parent)
	}
}

func (all *parentStates) remove(state *parentState) {
	all.watched.Remove(state.uid)
	metrics.ForgetParent(state.name)
	state.keepOnly(func(objectID) bool { return false })
}

// markTerminating marks the parents, and not the namespace, which may be made again.
func (all *parentStates) markTerminating(namespace string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for name, state := range all.byName {
		if name.Namespace == namespace {
			state.isInTerminatingNamespace.Store(true)
		}
	}
}

// parentState is what one reconcile of a parent leaves for the next. Losing it only costs comparisons.
type parentState struct {
	uid                      types.UID
	isInTerminatingNamespace atomic.Bool
	// mayHaveUnlabelled is true until the children that had no label when the process started have been looked for.
	mayHaveUnlabelled atomic.Bool
	// predecessor is the UID of the parent whose children were taken back, until the rest of those are pruned.
	predecessor atomic.Pointer[types.UID]

	mu          sync.Mutex
	lastApplies map[objectID]lastApply
	lastFailure *failureMessage
	holds       map[objectID]string
	// name is set once the parent has a metric.
	name server.Target
}

// recheckDelay is how long an outcome is relied on. A policy that denied the object may be changed,
// and a feature gate that dropped a field may be turned on.
const recheckDelay = 10 * time.Minute

// lastApply is the outcome of one desired state at one resourceVersion.
type lastApply struct {
	// kind and key are set for a child that has an owner reference, so that it is found without its label.
	kind         schema.GroupKind
	key          client.ObjectKey
	desired      uint64
	version      string // empty for an object that does not exist
	expires      time.Time
	rejection    error
	fight        *fight
	inspection   *inspection
	notice       string
	isDropLogged bool
	hasExisted   bool
}

// inspection is what was last found out about a child's pods or volumes.
type inspection struct {
	version   string
	readiness kinds.Readiness
	roll      rollState
	// parent is set while members are rolled.
	parent uint64
	// isPolled is true if the parent is reconciled at until. since is when that began.
	isPolled     bool
	since, until time.Time
}

// compare returns what the last apply says of a new one with this desired state.
func (last lastApply) compare(desired uint64, now time.Time) write.Last {
	return write.Last{
		Version: last.version, IsSame: last.desired == desired, IsExpired: !now.Before(last.expires),
		Notice: last.notice, Rejection: last.rejection, Contested: last.fight.check(desired, now),
	}
}

func (s *parentState) lastApply(id objectID) lastApply {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastApplies[id]
}

func (s *parentState) isEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.lastApplies) == 0
}

// hasHadChild reports whether this process has seen a child with an owner reference in its desired state.
func (s *parentState) hasHadChild() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, last := range s.lastApplies {
		if last.version != "" && !last.kind.Empty() {
			return true
		}
	}
	return false
}

// notePredecessor takes the UID that a child which the parent may write was made for.
func (s *parentState) notePredecessor(madeFor types.UID) {
	if madeFor != "" && madeFor != s.uid {
		s.predecessor.Store(&madeFor)
	}
}

func (s *parentState) setLastApply(id objectID, last lastApply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastApplies[id] = last
}

// retryRejections is for when a child has changed, which may have been why another was refused.
func (s *parentState) retryRejections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, last := range s.lastApplies {
		if last.rejection != nil {
			last.expires = time.Time{}
			s.lastApplies[id] = last
		}
	}
}

// appliedOfKind returns some of the children that were applied before.
func (s *parentState) appliedOfKind(gvk schema.GroupVersionKind, keep func(objectID) bool) (keys []client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, last := range s.lastApplies {
		if last.kind == gvk.GroupKind() && keep(id) {
			keys = append(keys, last.key)
		}
	}
	return keys
}

func (s *parentState) keepOnly(isWanted func(objectID) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.lastApplies, func(id objectID, _ lastApply) bool { return !isWanted(id) })
	if len(s.holds) > 0 {
		maps.DeleteFunc(s.holds, func(id objectID, _ string) bool { return !isWanted(id) })
		metrics.SetHolds(s.name, len(s.holds))
	}
}

// setHold records a hold's description, which is empty if there is no hold. It reports whether the description is new.
func (s *parentState) setHold(parent server.Target, id objectID, words string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holds[id] == words {
		return false
	} else if s.holds == nil {
		s.holds, s.name = map[objectID]string{}, parent
	}
	if s.holds[id] = words; words == "" {
		delete(s.holds, id)
	}
	metrics.SetHolds(parent, len(s.holds))
	return true
}

func (s *parentState) setName(parent server.Target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.name = parent
}

// failureMessage is what the Ready condition last said of errors that are retried.
type failureMessage struct {
	reason     string
	generation int64
	parts      []string
	until      time.Time
}

// holdMessage returns the last message for a few seconds, if it is about the same failure. Each new one is a status
// write, which starts a reconcile at once, so an error with a request ID or a port number in it would defeat the backoff.
func (s *parentState) holdMessage(reason string, generation int64, parts []string) []string {
	const hold = 5 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.lastFailure
	if last == nil || last.reason != reason || last.generation != generation ||
		len(last.parts) != len(parts) || time.Now().After(last.until) {
		s.lastFailure = &failureMessage{reason, generation, parts, time.Now().Add(hold)}
	}
	return s.lastFailure.parts
}
