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

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

// TakeoverAnnotation on a parent, with the value "overwrite", lets it take over objects whose values differ from its own.
const TakeoverAnnotation = ownership.TakeoverAnnotation

// observeTakeover finds out whether there is something to take over. Once all children are known, it tries each write of that as a dry run.
func (w *Writer) observeTakeover(ctx context.Context, needy []*child) error {
	if err := w.observeRelease(ctx, needy); err != nil {
		return err
	}
	w.takeover = decide.TakeoverOf(w.observed, w.ledger.observations())
	if !w.takeover.IsActive || !w.observed.IsListWhole {
		return nil
	}
	for _, c := range needy {
		// A missing child is tried even if the parent has had it, since the write that was to make it may have failed.
		isTried := w.takeover.Includes(c.observed) || c.observed.Need == decide.Creation
		if !isTried || w.takeover.AssumesRun(c.observed) {
			continue
		}
		if err := w.tryTakeover(ctx, c); err != nil {
			w.fail(c, err)
		}
	}
	return nil
}

func (w *Writer) tryTakeover(ctx context.Context, c *child) (err error) {
	if c.observed.Need == decide.Adoption {
		_ = w.cache.Follow(ctx, c.Target) // An upgrade of the release is then seen at once, and else within a minute.
		c.differences, err = c.plan.Differences(ctx)
		c.observed.Differs = c.differences != nil
		return err
	}
	err = c.plan.TryCreate(ctx)
	// The server refuses an object whose namespace or role does not exist, which a dry run cannot make first.
	mayLackOther := apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && server.ExceededQuota(err).Requested == nil
	if mayLackOther && w.refersToMissing(c) {
		return nil
	}
	return err
}

func (w *Writer) refersToMissing(c *child) bool {
	desired := c.desiredContent()
	return w.ledger.has(func(other *child) bool {
		isPrecondition := slices.Contains([]string{"Namespace", "Role", "ClusterRole", "ServiceAccount"}, other.GVK.Kind)
		return other.observed.Need == decide.Creation && isPrecondition && kinds.RefersTo(c.Target, desired, other.Target)
	})
}

// releaseKinds are the kinds that nearly every Helm release contains.
var releaseKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"), batchv1.SchemeGroupVersion.WithKind("CronJob"),
	corev1.SchemeGroupVersion.WithKind("Service"), corev1.SchemeGroupVersion.WithKind("ConfigMap"),
}

// observeRelease looks for a Helm release before a parent's first child is made. Its objects may have other names than
// the children, which would then run beside them.
func (w *Writer) observeRelease(ctx context.Context, needy []*child) error {
	policy := w.engine.Policy
	isMissing := func(c *child) bool { return c.observed.Need == decide.Creation || c.observed.Need == decide.Run }
	if w.isReleaseObserved || !slices.Contains(policy.MigrateFrom, ownership.HelmManager) || !slices.ContainsFunc(needy, isMissing) {
		return nil
	}
	if w.hadChildren || w.ledger.has(func(c *child) bool { return c.observed.Exists || c.observed.Need == decide.Adoption }) {
		return nil
	}
	selector, _ := labels.Parse("app.kubernetes.io/managed-by=Helm,!" + ParentLabel) // This constant parses.
	for _, gvk := range releaseKinds {
		list := server.NewMetadataList(gvk)
		err := w.server.List(ctx, list, client.InNamespace(w.parent.Namespace), client.MatchingLabelsSelector{Selector: selector})
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		if slices.ContainsFunc(list.Items, func(item metav1.PartialObjectMetadata) bool { return policy.IsOfRelease(&item) }) {
			w.observed.HasRelease = true
			break
		}
	}
	w.isReleaseObserved = true
	return nil
}

// differencesOf returns what a user has to consent to for one child.
func (w *Writer) differencesOf(c *child) []string {
	switch {
	case c.decision != decide.WaitForTakeover || !w.takeover.IsDifference(c.observed) || w.observed.MayOverwrite:
		return nil
	case c.observed.Need == decide.Creation:
		return []string{"would be created"}
	case c.observed.Need == decide.Run:
		return []string{"would be run"}
	}
	return c.differences
}

// reportTakeover is for one that is blocked. What blocks it may change with no event, as a quota does.
func (w *Writer) reportTakeover(ctx context.Context, children []*child) {
	for _, c := range children {
		if c.decision != decide.WaitForTakeover || !w.observed.IsListWhole {
			continue
		}
		w.cache.ReconcileAfter(time.Minute)
		for _, difference := range w.differencesOf(c) {
			trace.Report(ctx, trace.Unwritten{Object: c.Reference(), Reason: trace.Differs, Message: difference})
		}
	}
}

// describeTakeover returns the message of the Ready condition for a takeover that is blocked.
func (w *Writer) describeTakeover(hasErrors bool) string {
	message := "Nothing is taken over yet"
	if w.ledger.has(func(c *child) bool { return c.observed.Exists || c.plan.IsWritten }) {
		message = "Nothing more is taken over yet"
	}
	if w.progress == listing && !hasErrors {
		return message + ", since the reconciler calls neither Sync nor Prune"
	}
	var changes, creations []string
	for _, c := range w.ledger.children {
		for _, difference := range w.differencesOf(c) {
			if c.live() != nil {
				changes = append(changes, c.String()+": "+difference)
			} else {
				creations = append(creations, c.String()+": "+difference)
			}
		}
	}
	if changes == nil && creations == nil {
		return message
	}
	return fmt.Sprintf("%s. Change the spec to match, or annotate the parent with %s=overwrite to accept these differences:\n%s",
		message, TakeoverAnnotation, strings.Join(append(changes, creations...), "\n"))
}
