package simulation

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// An event may strike between the operator's look at the pods and its write. So only what held at both moments counts against it.
var _ = addInvariant("The operator never takes down a second member, and deletes no pod that would not be made again", invariant{
	onWrite: func(w *world, request write) error {
		if request.resource != "pods" {
			return nil
		}
		now := w.rollCall(request.parent)
		seen, _ := w.atPodList.Load(request.parent)
		before, wasListed := seen.(rollCall)
		if !wasListed {
			before = now
		}
		target := min(now[request.name], before[request.name])
		for name, state := range now {
			state = max(state, before[name])
			// Kubernetes makes a pod only once those before it are ready. Names sort by ordinal, since there are fewer than ten.
			if name < request.name && state != isReady {
				return fmt.Errorf("the pod %s is not ready", name)
			}
			// A member that is absent for that reason cannot come back first.
			waitsForTarget := name > request.name && target == isUp && now[name] == isAbsent
			if name != request.name && target >= isUp && state < isUp && !waitsForTarget {
				return fmt.Errorf("the member %s is down", name)
			}
		}
		return nil
	},
})

type memberState int

const (
	// isAbsent is for a member that has no pod, or whose main container has not started.
	isAbsent memberState = iota
	isDown
	// isUp is for a member whose main container works, beside a sidecar that does not.
	isUp
	isReady
)

// rollCall is how a parent's members are at one moment.
type rollCall map[string]memberState

func (w *world) notePodList(parent string) {
	if parent != "" {
		w.atPodList.Store(parent, w.rollCall(parent))
	}
}

func (w *world) rollCall(parent string) rollCall {
	call, set := rollCall{}, &appsv1.StatefulSet{}
	if !w.read(parent, set) {
		return call
	}
	for ordinal := range *set.Spec.Replicas {
		call[fmt.Sprintf("%s-%d", parent, ordinal)] = isAbsent
	}
	for _, pod := range w.membersOf(parent) {
		if _, isMember := call[pod.Name]; isMember {
			call[pod.Name] = stateOf(&pod)
		}
	}
	return call
}

func stateOf(pod *corev1.Pod) memberState {
	containers := pod.Status.ContainerStatuses
	switch {
	case !readySince(pod).IsZero():
		return isReady
	case len(containers) == 0 || containers[0].State.Waiting != nil:
		return isAbsent
	case containers[0].Ready && !containers[1].Ready:
		return isUp
	}
	return isDown
}
