package apply

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RollPods has the operator replace a StatefulSet's pods, in the place of Kubernetes. A member is one of those pods.
//
// The StatefulSet gets the strategy OnDelete. While all members are ready, one outdated pod is evicted at a time, so a
// PodDisruptionBudget holds. A lower count is reached one member at a time. Until that is done, the condition UpToDate says what
// comes next, and the children that are ordered after the StatefulSet wait.
//
// The child must be passed to [Writer.Sync]. The controller needs [Applier.Watch], and the rights to list and delete pods and to create pods/eviction.
func RollPods(members Members) client.ApplyOption { return rollPods(members) }

type rollPods Members

func (rollPods) ApplyToApply(*client.ApplyOptions) {}

// Members says how a StatefulSet's members go down. Each field may be left out. None is called in a dry run, in a diff or under a hold.
type Members struct {
	// Order ranks a member that is to restart. The lowest rank goes first, and among equals the highest ordinal.
	// It is asked again for each restart, so it may follow a primary that moves.
	Order func(ctx context.Context, pod *corev1.Pod) (rank int, err error)

	// BeforeRestart is called before a member that works gets a new pod. One that is down already is replaced without it.
	// Once it has been called for a pod, it is called again even if that pod is no longer ready, as after a drain.
	BeforeRestart Hook

	// BeforeRemove is called before the count is lowered, for the member of the highest ordinal. That member may be down.
	// If it has no pod, the pod that the hook gets has only a name and a namespace.
	BeforeRemove Hook
}

// Hook prepares a member to go down, and returns nil once it may. others are the pods of the other members, by their ordinals.
// It can answer [NotYet]. Any other error is the StatefulSet's, and is retried with backoff.
//
// Nothing remembers that a hook has succeeded. It is called again if the operator is killed before the member goes down, or if
// a pod changes meanwhile. So it must look at the present state, and be safe to repeat.
//
// It runs within Sync, after the other children are written, and holds up a worker. Start long work, and answer NotYet.
type Hook func(ctx context.Context, pod *corev1.Pod, others []*corev1.Pod) error

// NotYet is a [Hook]'s answer for a member that has to stay up for now. It is no failure: Ready stays True, and UpToDate has the reason.
// The hook is asked again after the delay, which is at least a second, and sooner if the StatefulSet or the parent is edited.
func NotYet(reason string, askAgainAfter time.Duration) error {
	return &notYet{reason, max(askAgainAfter, time.Second)}
}

type notYet struct {
	reason string
	delay  time.Duration
}

func (n *notYet) Error() string { return n.reason }
