package apply

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/members"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

// tendMembers takes the one step that the package members allows a StatefulSet. It reports whether nothing holds that step back
// but what a later look at the pods shows.
func (w *Writer) tendMembers(ctx context.Context, c *child) (isDone bool, err error) {
	if c.finding.Roster == nil {
		return true, nil
	}
	set := c.finding.Roster.Members(c.rolling)
	step := set.Next()
	switch {
	case step.Action == members.None:
		return true, nil
	case step.Action == members.Wait:
		c.waitToRoll("waits for Pod " + step.Member + ", before the next member goes down")
		return true, nil
	// A diff shows the new template and the new count, and so where the steps end.
	case step.Action != members.Recover && c.rolling != nil && trace.IsActive(ctx):
		return false, nil
	}
	if other := w.unwrittenNeedOf(c); other != nil && step.Action != members.Recover {
		c.waitToRoll("waits for " + other.String() + " to be written, before the next member goes down")
		return false, nil
	}
	if mayRepair, err := w.mayRepair(ctx, c); err != nil || !mayRepair {
		return false, err
	}

	if step.Action != members.Recover && c.rolling != nil {
		err = w.roll(ctx, c, set)
	} else {
		pod, _ := c.finding.Roster.Pod(step.Member)
		err = w.recoverPod(ctx, c, pod)
	}
	if failure.ReasonOf(err) == failure.Stale {
		w.cache.ReconcileAfter(staleDelay)
		return false, nil
	}
	return true, err
}

// unwrittenNeedOf returns a child that a member must not go down without: one that its new pod would read, or a Service that may be leaving it.
func (w *Writer) unwrittenNeedOf(c *child) *child {
	desired := c.desiredContent()
	for _, other := range w.ledger.children {
		isNeeded := other.GVK.Kind == "Service" || kinds.RefersTo(c.Target, desired, other.Target)
		isUnwritten := other.outcome == failed && other.err.Reason != ReasonWaiting || other.decision == decide.WaitForHold
		if other != c && other.intent == applied && isNeeded && isUnwritten {
			return other
		}
	}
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

// roll restarts or removes one member under [RollPods], once a disruption budget and the author's hook allow it.
func (w *Writer) roll(ctx context.Context, c *child, set members.Set) error {
	step := set.Next()
	pod, _ := c.finding.Roster.Pod(step.Member)
	// This dry run also shows whether the client makes dry runs of all writes, in which case none of the author's code may run.
	_, budgetErr := c.engine.Server.Do(ctx, podObject(pod), server.Evict{IsDryRun: true})
	if c.engine.Server.IsDryRun() {
		return nil
	}
	if budgetErr != nil && !server.IsOverBudget(budgetErr) {
		return fmt.Errorf("cannot evict Pod %s: %w", pod.Name, budgetErr)
	}

	if step.Action == members.Restart {
		if err := rank(ctx, c, set.Members); err != nil {
			return err
		}
		step = set.Next()
	}
	pod, others := c.finding.Roster.Pod(step.Member)
	isEviction := step.Action == members.Restart && kinds.IsPodReady(pod)
	if isEviction && budgetErr != nil { // A switch-over would be for nothing.
		c.waitToRoll("waits for a PodDisruptionBudget to allow the eviction of Pod " + pod.Name)
		return nil
	}

	hook, verb := c.options.members.BeforeRestart, "restart"
	if step.Action == members.Remove {
		hook, verb = c.options.members.BeforeRemove, "remove"
	}
	var err error
	if hook != nil {
		err = hook(ctx, pod, others)
	}
	if answer, isNotYet := failure.As[*notYet](err); isNotYet {
		c.roll = rollState{words: fmt.Sprintf("waits to %s Pod %s: %v", verb, step.Member, err), askAgain: answer.delay}
		return nil
	}
	if err != nil { // The hook's own requests may have failed for any reason, which is not the StatefulSet's.
		return failure.Errorf(failure.Failed, "cannot %s Pod %s: %w", verb, step.Member, err)
	}
	return w.takeDown(ctx, c, set, step)
}

// rank asks the author's Order about the members that may restart.
func rank(ctx context.Context, c *child, all []members.Member) (err error) {
	order := c.options.members.Order
	for i, member := range all {
		if order == nil || !member.IsOutdated || !member.IsUp() {
			continue
		}
		pod, _ := c.finding.Roster.Pod(member.Name)
		if all[i].Rank, err = order(ctx, pod); err != nil {
			return failure.Errorf(failure.Failed, "cannot order Pod %s: %w", member.Name, err)
		}
	}
	return nil
}

// takeDown looks at the holds and the pods again, since a hook may have taken long, and another member may have gone down meanwhile.
func (w *Writer) takeDown(ctx context.Context, c *child, before members.Set, step members.Step) error {
	w.server.ForgetParent()
	if mayRepair, err := w.mayRepair(ctx, c); err != nil || !mayRepair {
		return err
	}
	roster, err := c.finding.Roster.Reread(ctx, w.server)
	if err != nil {
		return err
	}
	isSame := slices.EqualFunc(before.Members, roster.Members(c.rolling).Members, func(a, b members.Member) bool { return a.Health == b.Health })
	prepared, _ := c.finding.Roster.Pod(step.Member)
	pod, _ := roster.Pod(step.Member)
	if !isSame || pod.UID != prepared.UID {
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
			c.waitToRoll("waits for a PodDisruptionBudget to allow the eviction of Pod " + pod.Name)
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

func podObject(pod *corev1.Pod) server.Object {
	target := server.Target{GVK: corev1.SchemeGroupVersion.WithKind("Pod"), NamespacedName: client.ObjectKeyFromObject(pod)}
	return server.Object{Target: target, Live: pod}
}
