package kinds

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/members"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Roster is a StatefulSet with its pods, as one list has shown them.
type Roster struct {
	set *appsv1.StatefulSet
	// pods are by their places.
	pods map[int32]*corev1.Pod
}

// newRoster returns nil for a StatefulSet that makes no pod again, or whose status does not name its newest template yet.
func newRoster(set *appsv1.StatefulSet, pods []corev1.Pod) *Roster {
	if set.DeletionTimestamp != nil || set.Status.ObservedGeneration < set.Generation {
		return nil
	}
	r := &Roster{set: set, pods: map[int32]*corev1.Pod{}}
	for i := range pods {
		if index := indexOf(set, &pods[i]); index >= 0 && metav1.IsControlledBy(&pods[i], set) {
			r.pods[index] = &pods[i]
		}
	}
	return r
}

// Reread lists the pods again.
func (r *Roster) Reread(ctx context.Context, srv server.Server) (*Roster, error) {
	pods, err := listPods(ctx, srv, r.set.Namespace, r.set.Spec.Selector)
	return newRoster(r.set, pods), err
}

// maxMissing bounds the work for a count that was mistyped. Members that far past the last pod have never existed.
const maxMissing = 100

// Members describes the set for the package members. rolling is nil unless the author has the operator roll the pods.
func (r *Roster) Members(rolling *Rolling) members.Set {
	spec := r.set.Spec
	count := ptr.Deref(spec.Replicas, 1)
	described := members.Set{IsOrdered: spec.PodManagementPolicy != appsv1.ParallelPodManagement}
	switch {
	case rolling.isInEffect(r.set):
		described.Updater = members.Operator
		described.IsShrinking = rolling.finalCount(r.set) < count
	case spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		described.Updater = members.Someone
	case spec.UpdateStrategy.RollingUpdate != nil:
		described.Partition = int(ptr.Deref(spec.UpdateStrategy.RollingUpdate.Partition, 0))
	default: // With no parameters, the controller goes by how many pods have the old template.
		described.Partition = int(r.set.Status.CurrentReplicas) - 1
	}

	var lastPod int32
	for index, pod := range r.pods {
		if index >= count {
			described.Leaving = max(described.Leaving, pod.Name)
		} else {
			lastPod = max(lastPod, index)
		}
	}
	for index := range min(count, lastPod+maxMissing) {
		member := members.Member{Name: r.nameOf(index)}
		if pod := r.pods[index]; pod != nil {
			member.Health, member.IsOutdated = r.healthOf(pod), r.isOutdated(pod)
			member.IsPrepared = r.set.Annotations[ownership.RestartingAnnotation] == string(pod.UID)
		}
		described.Members = append(described.Members, member)
	}
	// The last member then stands for all that were left out, or for those of them that are to go.
	if described.IsShrinking && int(rolling.finalCount(r.set)) >= len(described.Members) {
		described.Members = append(described.Members, members.Member{Name: r.nameOf(rolling.finalCount(r.set))})
	}
	return described
}

func (r *Roster) nameOf(index int32) string {
	return fmt.Sprintf("%s-%d", r.set.Name, firstOrdinal(r.set)+index)
}

// Pod returns a member's pod, and those of the other members. A missing pod has only its name and namespace.
func (r *Roster) Pod(name string) (pod *corev1.Pod, others []*corev1.Pod) {
	pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.set.Namespace, Name: name}}
	for index, candidate := range r.pods {
		if candidate.Name == name {
			pod = candidate.DeepCopy()
		} else if index < ptr.Deref(r.set.Spec.Replicas, 1) {
			others = append(others, candidate.DeepCopy())
		}
	}
	slices.SortFunc(others, func(a, b *corev1.Pod) int { return int(indexOf(r.set, a) - indexOf(r.set, b)) })
	return pod, others
}

// Without returns the fields that lower the count, so that a member and those after it go.
func (r *Roster) Without(pod *corev1.Pod) SafeFields {
	return SafeFields{replicas: int64(indexOf(r.set, pod))}
}

func (r *Roster) isOutdated(pod *corev1.Pod) bool {
	return pod.Labels[appsv1.StatefulSetRevisionLabel] != r.set.Status.UpdateRevision
}

func (r *Roster) healthOf(pod *corev1.Pod) members.Health {
	main := r.mainContainer(pod)
	minReady := time.Duration(r.set.Spec.MinReadySeconds) * time.Second
	hasUnreadyContainer := slices.ContainsFunc(containersOf(pod), func(c corev1.ContainerStatus) bool { return !c.Ready })
	switch ready := readyCondition(pod); {
	case pod.DeletionTimestamp != nil:
		return members.Terminating
	case ready.Status == corev1.ConditionTrue && minReady > 0 && time.Since(ready.LastTransitionTime.Time) < minReady:
		return members.Fresh
	case ready.Status == corev1.ConditionTrue:
		return members.Ready
	// The containers of a pod on a lost node all stay ready, so that pod does not get here.
	case main.Ready && hasUnreadyContainer:
		return members.Degraded
	case main.State.Running == nil && whyCannotStart(pod).State == Failed, r.isTakenBack(pod):
		return members.Broken
	case !hasStarted(pod):
		return members.Unstarted
	}
	return members.Starting
}

// mainContainer returns the status of the template's first container. Admission may have put a sidecar before it in the pod.
func (r *Roster) mainContainer(pod *corev1.Pod) corev1.ContainerStatus {
	for _, container := range slices.Concat(r.set.Spec.Template.Spec.Containers[:1], pod.Spec.Containers[:1]) {
		for _, status := range pod.Status.ContainerStatuses {
			if status.Name == container.Name {
				return status
			}
		}
	}
	return corev1.ContainerStatus{}
}

// isTakenBack reports whether the StatefulSet has gone back from a pod's template to one that is known to work.
// In a rollout that goes forward, each pod of the wanted template is younger than the outdated ones.
func (r *Roster) isTakenBack(pod *corev1.Pod) bool {
	// The current revision is the last that was rolled out, or else the first. A partition makes new pods from it.
	status := r.set.Status
	if !r.isOutdated(pod) || pod.Labels[appsv1.StatefulSetRevisionLabel] == status.CurrentRevision {
		return false
	}
	for _, other := range r.pods {
		isOlder := !pod.CreationTimestamp.Before(&other.CreationTimestamp)
		if isOlder && !r.isOutdated(other) && readyCondition(other).Status == corev1.ConditionTrue {
			return true
		}
	}
	// A single member has no other to show that. A set that was made anew over a running pod knows nothing of its revisions.
	isAdopted := pod.CreationTimestamp.Before(&r.set.CreationTimestamp)
	return len(r.pods) == 1 && !isAdopted && status.CurrentRevision == status.UpdateRevision
}

// advice names a pod that stays because it may be replaying its log, though a new pod may be what it needs. Only a person can tell.
func (r *Roster) advice() string {
	if r == nil {
		return ""
	}
	for _, member := range r.Members(nil).Members {
		switch {
		case member.Health != members.Starting:
		case member.IsOutdated && !member.IsPrepared:
			return " (Pod " + member.Name + " has an earlier template and is not ready. It stays, as it may be replaying its log; delete it if it is not)"
		case member.IsPrepared && !member.IsOutdated:
			return " (Pod " + member.Name + " was prepared for a restart that was then taken back; delete it if that is why it is not ready)"
		}
	}
	return ""
}
