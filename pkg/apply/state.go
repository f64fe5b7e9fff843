package apply

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// parentState is what one reconcile of a parent leaves for the next. Losing it only costs comparisons.
type parentState struct {
	uid types.UID

	mu          sync.Mutex
	lastApplies map[objectID]lastApply
	lastFailure *failureMessage
}

// lastApply is the outcome of one desired state at one resourceVersion.
type lastApply struct {
	desired   uint64
	version   string // empty for an object that does not exist
	rejection *Error
}

// holdsFor reports whether the same desired state would meet the same object, and so have the same outcome.
func (last lastApply) holdsFor(desired uint64, version string) bool {
	if last.desired != desired || last.version != version {
		return false
	} else if last.rejection != nil {
		return time.Now().Before(last.rejection.retryAt)
	}
	return version != ""
}

func (last lastApply) err() error {
	if last.rejection == nil {
		return nil
	}
	return last.rejection
}

func (s *parentState) lastApply(id objectID) lastApply {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastApplies[id]
}

func (s *parentState) setLastApply(id objectID, last lastApply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastApplies[id] = last
}

func (s *parentState) keepOnly(isWanted func(objectID) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.lastApplies, func(id objectID, _ lastApply) bool { return !isWanted(id) })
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
