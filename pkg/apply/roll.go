package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/members"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// roll restarts or removes one member under [RollPods], once a disruption budget and the author's hook allow it.
func (w *Writer) roll(ctx context.Context, c *child, set members.Set) error {
	if c.engine.Server.IsDryRun() || w.server.MakesDryRuns(ctx, c.Namespace) { // None of the author's code may run then.
		return nil
	}
	step, err := nextInOrder(ctx, c, set)
	if err != nil {
		return err
	}
	pod, others := c.finding.Roster.Pod(step.Member)

	hook, verb := c.options.members.BeforeRemove, "remove"
	if step.Action == members.Restart {
		hook, verb = c.options.members.BeforeRestart, "restart"
		if mayPrepare, err := w.beginRestart(ctx, c, pod, others); err != nil || !mayPrepare {
			return err
		}
	}
	if hook != nil {
		err = hook(ctx, pod, others)
	}
	if answer, isNotYet := failure.As[*notYet](err); isNotYet {
		c.roll = rollState{words: fmt.Sprintf("waits to %s Pod %s: %v", verb, step.Member, err), askAgain: answer.delay}
		return nil
	}
	if err != nil { // A hook's own request may be invalid or stale, and the StatefulSet is neither for that.
		return failure.Errorf(failure.Failed, "cannot %s Pod %s: %w", verb, step.Member, err)
	}
	return w.takeDown(ctx, c, set, step)
}

// nextInOrder asks the author's Order about the members that may restart.
func nextInOrder(ctx context.Context, c *child, set members.Set) (step members.Step, err error) {
	order := c.options.members.Order
	if step = set.Next(); order == nil || step.Action != members.Restart {
		return step, nil
	}
	set.Members = slices.Clone(set.Members)
	for i, member := range set.Members {
		if !member.IsOutdated || !member.IsUp() {
			continue
		}
		pod, _ := c.finding.Roster.Pod(member.Name)
		if set.Members[i].Rank, err = order(ctx, pod); err != nil {
			return step, failure.Errorf(failure.Failed, "cannot order Pod %s: %w", member.Name, err)
		}
	}
	return set.Next(), nil
}

// rollManager keeps the mark below out of the operator's own fields, which each apply replaces.
const rollManager = "kubebuilder-ssa-roll"

// beginRestart reports whether BeforeRestart is to be called. It first names the pod on the StatefulSet, since the hook may make
// it unready. Without the mark, it would then pass for a member that is replaying its log, and stay down for ever.
func (w *Writer) beginRestart(ctx context.Context, c *child, pod *corev1.Pod, others []*corev1.Pod) (bool, error) {
	if c.options.members.BeforeRestart == nil {
		return true, nil
	}
	// A hook should not drain a member that then cannot go. But a budget that covers only this member is for its role, which the hook may move.
	if kinds.IsPodReady(pod) {
		isAllowed, err := mayEvictOneOf(ctx, c, append([]*corev1.Pod{pod}, others...))
		if err != nil {
			return false, err
		}
		if !isAllowed {
			c.waitForBudget(pod)
			return false, nil
		}
	}
	if c.live().GetAnnotations()[ownership.RestartingAnnotation] == string(pod.UID) {
		return true, nil
	}
	mark := server.PatchMetadata{Annotations: map[string]string{ownership.RestartingAnnotation: string(pod.UID)}}
	marked, err := c.engine.Server.Do(ctx, server.Object{Target: c.Target, Live: c.live(), Manager: rollManager}, mark)
	c.plan.Live = marked
	return err == nil, err
}

func mayEvictOneOf(ctx context.Context, c *child, pods []*corev1.Pod) (bool, error) {
	for _, pod := range pods {
		_, err := c.engine.Server.Try(ctx, podObject(pod), server.Evict{})
		if err == nil {
			return true, nil
		}
		if !server.IsOverBudget(err) {
			return false, fmt.Errorf("cannot evict Pod %s: %w", pod.Name, err)
		}
	}
	return false, nil
}

func (c *child) waitForBudget(pod *corev1.Pod) {
	c.waitToRoll("waits for a PodDisruptionBudget to allow the eviction of Pod " + pod.Name)
}

// takeDown looks at the parent, the holds and the pods again, since a hook may have taken long, and another member may have gone down meanwhile.
func (w *Writer) takeDown(ctx context.Context, c *child, before members.Set, step members.Step) error {
	w.engine.ForgetParent()
	if mayRepair, err := w.mayRepair(ctx, c); err != nil || !mayRepair {
		return err
	}
	// The change may have been taken back. The watch brings the new spec.
	if latest, err := w.engine.LatestParent(ctx); err != nil || latest.GetGeneration() != w.engine.Policy.Parent.GetGeneration() {
		return cmp.Or(err, failure.ErrChanged)
	}
	roster, err := c.finding.Roster.Reread(ctx, w.server)
	if err != nil {
		return err
	}
	prepared, _ := c.finding.Roster.Pod(step.Member)
	pod, _ := roster.Pod(step.Member)
	if pod.UID != prepared.UID || !before.StillAllows(step, roster.Members(c.rolling)) {
		return failure.ErrChanged
	}

	log := logf.FromContext(ctx).WithValues("object", c.String(), "pod", pod.Name)
	switch {
	case step.Action == members.Remove:
		out, err := c.engine.PatchSafeFields(ctx, c.Request, c.live(), roster.Without(pod))
		if err != nil {
			return err
		}
		c.plan.Live, c.plan.IsProvisional = out.Live, true // The next apply takes the count back.
		log.Info("Removed a member")
	case !kinds.IsPodReady(pod):
		return w.recoverPod(ctx, c, pod)
	default:
		_, err := c.engine.Server.Do(ctx, podObject(pod), server.Evict{})
		if server.IsOverBudget(err) {
			c.waitForBudget(pod)
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot evict Pod %s: %w", pod.Name, err)
		}
		log.Info("Evicted a member, so that it gets the current template")
	}
	c.readiness = kinds.Readiness{State: kinds.InProgress, Words: "is not available yet"}
	c.waitToRoll("waits for Pod " + pod.Name + ", before the next member goes down")
	return nil
}

// recoverPod deletes a pod that is not ready, and that no rollout would reach. No disruption budget counts such a pod.
func (w *Writer) recoverPod(ctx context.Context, c *child, pod *corev1.Pod) error {
	_, err := c.engine.Server.Do(ctx, podObject(pod), server.Delete{})
	if apierrors.IsForbidden(err) || failure.ReasonOf(err) == failure.Invalid {
		c.readiness.Words += fmt.Sprintf(" (delete Pod %s, so that it gets the current template; the operator may not delete pods)", pod.Name)
		return nil
	}
	if err == nil && !c.engine.Server.IsDryRun() {
		w.raiseEvent(c.Target, "PodDeleted", "", fmt.Sprintf("%s: deleted Pod %s, which was outdated and not ready, so that it gets the current template", c, pod.Name))
	}
	return err
}

func podObject(pod *corev1.Pod) server.Object {
	target := server.Target{GVK: corev1.SchemeGroupVersion.WithKind("Pod"), NamespacedName: client.ObjectKeyFromObject(pod)}
	return server.Object{Target: target, Live: pod}
}
