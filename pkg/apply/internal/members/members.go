// Package members says which pod of a StatefulSet goes down next, for recovery, for a rollout and for a lower count.
// It makes no request and remembers nothing, so a table tests each rule, and a crash of the operator loses nothing.
//
// Two rules hold for every step. A member that is up goes down only while the others are up. And no pod is deleted that
// Kubernetes would not make again, with the new template.
package members

import (
	"cmp"
	"slices"
)

// Health is how well a member works. The values go from worse to better.
type Health uint8

const (
	// Missing is for a member that has no pod.
	Missing Health = iota
	// Terminating is for one whose pod is being deleted.
	Terminating
	// Broken is for a main container that cannot start, or that is stuck on a template which was taken back.
	Broken
	// Unstarted is for a pod none of whose containers has ever run.
	Unstarted
	// Starting is for a main container that is not ready for any other reason. It may be replaying its log.
	Starting
	// Degraded is for a main container that is ready, beside another container that is not.
	Degraded
	// Fresh is for a pod that has been ready for less than minReadySeconds.
	Fresh
	// Ready is for a pod that has been ready for longer.
	Ready
)

// Member is one ordinal of a StatefulSet.
type Member struct {
	Name   string
	Health Health
	// IsOutdated is true for a pod of an earlier template.
	IsOutdated bool
	// IsPrepared is true if a hook was called to restart this pod, and so may be why it is down.
	IsPrepared bool
	// Rank is the member's place in the author's order. Of two with one rank, the higher ordinal goes first.
	Rank int
}

// IsUp reports whether the member's main container is ready.
func (m Member) IsUp() bool { return m.Health >= Degraded }

// isStuck reports whether the member is down, and loses nothing by a new pod.
func (m Member) isStuck() bool { return m.IsOutdated && (m.Health == Broken || m.Health == Unstarted) }

// Updater is who replaces the pods that work.
type Updater uint8

const (
	// Kubernetes does so under the strategy RollingUpdate.
	Kubernetes Updater = iota
	// Someone does so under OnDelete.
	Someone
	// Operator is for apply.RollPods.
	Operator
)

// Set is a StatefulSet with its pods.
type Set struct {
	// Members are in the order of their ordinals.
	Members []Member
	Updater Updater
	// IsOrdered is true if Kubernetes makes a pod only while those before it are ready.
	IsOrdered bool
	// Partition is the number of members that Kubernetes would make again from the old template.
	Partition int
	// IsShrinking is true if the operator is to lower the count.
	IsShrinking bool
	// Leaving names a pod that is beyond the count, and still exists.
	Leaving string
}

// Action is what is done to a member.
type Action uint8

const (
	// None is for a set that needs nothing of the operator.
	None Action = iota
	// Wait is for the member that keeps the next from going down.
	Wait
	// Recover replaces the pod of a member that is down already.
	Recover
	// Restart replaces the pod of a member that is up, or that was before its hook.
	Restart
	// Remove lowers the count, so that the last member goes.
	Remove
)

// Step is an action, and the name of its member.
type Step struct {
	Action Action
	Member string
}

// Next returns the one step that may be taken now.
func (s Set) Next() Step {
	for _, rule := range []func() Step{s.nextRecovery, s.nextPrepared, s.nextDegraded, s.nextRemoval, s.nextRestart} {
		if step := rule(); step.Action != None {
			return step
		}
	}
	return Step{}
}

// nextRecovery is for the pods that Kubernetes waits for, and that cannot become ready as they are.
func (s Set) nextRecovery() Step {
	for i, member := range s.Members {
		if member.isStuck() && s.isMadeAgain(i) {
			return Step{Recover, member.Name}
		}
		// The next pod waits until this one shows that the new template can start.
		if member.Health == Terminating || !member.IsOutdated && member.Health < Starting {
			break
		}
	}
	return Step{}
}

// IsReady reports whether every member is.
func (s Set) IsReady() bool { return firstUnready(s.Members) == "" }

// StillAllows reports whether a step that this set has allowed may be taken in a later one: no other member has got worse.
func (s Set) StillAllows(step Step, later Set) bool {
	return slices.EqualFunc(s.Members, later.Members, func(before, now Member) bool {
		return before.Name == step.Member || now.Health >= before.Health
	})
}

// nextPrepared finishes a restart whose hook has drained the member, so that it is no longer ready.
func (s Set) nextPrepared() Step {
	for i, member := range s.Members {
		if s.Updater == Operator && member.IsPrepared && member.IsOutdated && member.Health == Starting && s.isMadeAgain(i) {
			return Step{Restart, member.Name}
		}
	}
	return Step{}
}

// nextDegraded is for a member that works beside a broken sidecar. Since its pod is not ready, no rollout would reach it.
func (s Set) nextDegraded() Step {
	// With parallel pods, Kubernetes replaces such a member itself, and could do so at the same moment.
	if s.Updater == Someone || s.Updater == Kubernetes && !s.IsOrdered {
		return Step{}
	}
	for _, i := range s.inOrder() {
		member := s.Members[i]
		if member.IsOutdated && member.Health == Degraded && s.isMadeAgain(i) && s.canSpare(i) {
			return Step{Restart, member.Name}
		}
	}
	return Step{}
}

// canSpare reports whether the others are up, and those with the new template are ready.
// A member that is down until this one's pod is ready does not count, since the two would wait for each other forever.
func (s Set) canSpare(index int) bool {
	for i, other := range s.Members {
		isBehindIt := s.IsOrdered && i > index && (other.Health == Missing || other.isStuck())
		isSound := other.Health == Ready || other.IsOutdated && other.IsUp()
		if i != index && !isBehindIt && !isSound {
			return false
		}
	}
	return true
}

func (s Set) nextRemoval() Step {
	if !s.IsShrinking {
		return Step{}
	}
	staying, last := s.Members[:len(s.Members)-1], s.Members[len(s.Members)-1]
	if s.Leaving != "" {
		return Step{Wait, s.Leaving}
	}
	if unready := firstUnready(staying); unready != "" && last.IsUp() {
		return Step{Wait, unready}
	}
	return Step{Remove, last.Name}
}

func (s Set) nextRestart() Step {
	if s.Updater != Operator {
		return Step{}
	}
	for _, i := range s.inOrder() {
		if !s.Members[i].IsOutdated {
			continue
		}
		if unready := cmp.Or(s.Leaving, firstUnready(s.Members)); unready != "" {
			return Step{Wait, unready}
		}
		return Step{Restart, s.Members[i].Name}
	}
	return Step{}
}

// isMadeAgain reports whether Kubernetes would give a member a pod of the new template, if its pod were deleted.
func (s Set) isMadeAgain(index int) bool {
	isBlocked := s.IsOrdered && slices.ContainsFunc(s.Members[:index], func(m Member) bool { return m.Health < Fresh })
	return index >= s.Partition && !isBlocked
}

// inOrder returns the indexes of the members, in the order of a rollout.
func (s Set) inOrder() []int {
	indexes := make([]int, len(s.Members))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(a, b int) int {
		return cmp.Or(cmp.Compare(s.Members[a].Rank, s.Members[b].Rank), cmp.Compare(b, a))
	})
	return indexes
}

func firstUnready(members []Member) string {
	for _, member := range members {
		if member.Health != Ready {
			return member.Name
		}
	}
	return ""
}
