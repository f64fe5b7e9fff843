package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// TakeoverAnnotation on a parent, with the value "overwrite", lets it take over objects whose values differ from its own.
const TakeoverAnnotation = ownership.TakeoverAnnotation

// takeover is what one reconcile has found out about objects that someone else made.
//
// A reconciler applies its children one by one, and yet all or none are to be taken over. So one reconcile only
// tries them, and the next one writes if that found nothing in the way.
type takeover struct {
	generation int64
	isApproved bool
	// isRetry is true if the reconcile before was blocked. Asking for another at once would then be a loop.
	isRetry bool
	// isActive is true once a write has been put off, and hasOffers once an object to take over has been seen.
	isActive, hasOffers    bool
	hasChildren, hasFailed bool
	// hasWaited is true if a child has waited for another, and so may still have to be taken over.
	hasWaited              bool
	differences, creations []string
	// untried says why some children could not be built, so that their differences are unknown.
	untried []string
	// hasRelease is nil until it is known whether there is a Helm release to take over.
	hasRelease *bool
}

// next starts a reconcile. Its receiver is the one before, and may be nil.
func (t *takeover) next(policy ownership.Policy) *takeover {
	next := &takeover{generation: policy.Parent.GetGeneration()}
	switch {
	case t == nil || t.generation != next.generation:
	case t.isActive:
		next.isApproved = t.mayGoOn(policy)
		next.isRetry = !next.isApproved
	default:
		next.isApproved = t.isApproved && t.hasOffers && t.hasWaited
	}
	return next
}

func (t *takeover) mayGoOn(policy ownership.Policy) bool {
	return !t.hasFailed && t.untried == nil && (policy.MayOverwrite() || t.allDifferences() == nil)
}

// noteFailure takes the error of a child. A child is built before the write path compares it with the live object.
func (t *takeover) noteFailure(err *Error, isBuilt bool) {
	switch {
	case err.Reason != ReasonWaiting:
		t.hasFailed = true
	case isBuilt:
		t.hasWaited = true
	default:
		t.untried = append(t.untried, err.Error())
	}
}

// allDifferences leaves out a missing child of a parent that took its release over before.
func (t *takeover) allDifferences() []string {
	if t.hasChildren && !t.hasOffers {
		return nil
	}
	return slices.Concat(t.differences, t.creations)
}

// checkTakeover is a gate. A diff writes nothing anyway, so it stops only at what differs.
func (w *Writer) checkTakeover(ctx context.Context, req *request, p write.Proposal) (err error) {
	t, mayOverwrite := w.takeover, w.write.Policy.MayOverwrite()
	isApproved := t.isApproved || trace.IsActive(ctx)
	var found []string
	switch p.Purpose {
	case write.Adoption:
		_ = w.cache.Follow(ctx, req.Target) // An upgrade of the release is then seen at once.
		t.hasOffers = true
		if found, err = p.Differences(ctx); err != nil {
			return err
		}
		for _, difference := range found {
			t.differences = append(t.differences, req.String()+": "+difference)
		}
	case write.Creation, write.Run:
		if isTakeover, err := w.isTakingOver(ctx); err != nil || !isTakeover {
			return err
		} else if err := p.CheckMissing(ctx); err != nil {
			return err
		}
		if p.Purpose == write.Creation {
			t.creations = append(t.creations, req.String()+": would be created")
			if !t.isApproved {
				found = []string{"would be created"}
			}
		} else if isApproved && !mayOverwrite && (t.hasOffers || !t.hasChildren) { // Helm or kubectl has run it.
			return write.ErrHasRun
		}
	default:
		return nil
	}
	if isApproved && (found == nil || mayOverwrite) {
		return nil
	}
	t.isActive, t.isApproved = true, false
	for _, difference := range found {
		trace.Report(ctx, trace.Unwritten{Object: req.Reference(), Reason: trace.Differs, Message: difference})
	}
	if t.isRetry {
		w.cache.ReconcileAfter(time.Minute)
	} else {
		w.cache.ReconcileAfter(0)
	}
	return req.entry.putOff(byTakeover, "is not taken over yet")
}

// releaseKinds are the kinds that nearly every Helm release contains.
var releaseKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"), batchv1.SchemeGroupVersion.WithKind("CronJob"),
	corev1.SchemeGroupVersion.WithKind("Service"), corev1.SchemeGroupVersion.WithKind("ConfigMap"),
}

// isTakingOver is asked for a child that is missing, which may come before the first object of a release.
func (w *Writer) isTakingOver(ctx context.Context) (bool, error) {
	t, policy := w.takeover, w.write.Policy
	if t.hasOffers || t.isApproved || t.hasRelease != nil {
		return t.hasOffers || t.isApproved || *t.hasRelease, nil
	}
	ready := ownership.Condition(policy.Parent, "Ready")
	if !slices.Contains(policy.MigrateFrom, ownership.HelmManager) || ready.Status == metav1.ConditionTrue || ready.Reason == reasonProgressing {
		return false, nil
	}
	selector, _ := labels.Parse("app.kubernetes.io/managed-by=Helm,!" + ParentLabel) // This constant parses.
	hasRelease := false
	for _, gvk := range releaseKinds {
		list := server.NewMetadataList(gvk)
		err := w.server.List(ctx, list, client.InNamespace(w.parent.Namespace), client.MatchingLabelsSelector{Selector: selector})
		if err != nil && !apierrors.IsForbidden(err) {
			return false, err
		}
		if hasRelease = slices.ContainsFunc(list.Items, func(item metav1.PartialObjectMetadata) bool { return policy.IsOfRelease(&item) }); hasRelease {
			break
		}
	}
	t.hasRelease = &hasRelease
	return hasRelease, nil
}

// describe returns the reason and the message of the Ready condition.
func (t *takeover) describe(policy ownership.Policy) (reason, message string) {
	if t.mayGoOn(policy) {
		return "TakingOver", "The objects that exist are taken over next"
	}
	message = strings.Join(append([]string{"Nothing is taken over yet"}, t.untried...), ". ")
	if all := t.allDifferences(); all != nil && !policy.MayOverwrite() {
		message += fmt.Sprintf(". Change the spec to match, or annotate the parent with %s=overwrite to accept these differences:\n%s",
			TakeoverAnnotation, strings.Join(all, "\n"))
	}
	return "TakeoverBlocked", message
}
