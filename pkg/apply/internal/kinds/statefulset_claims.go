package kinds

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// A StatefulSet's claim templates cannot change. To grow its volumes, they are sent as they are stored,
// an annotation holds the sizes that are wanted, and the claims themselves are patched.

// wantedSizes reads that annotation, which has the form data=2Gi,logs=1Gi.
func wantedSizes(set client.Object) map[string]resource.Quantity {
	text := set.GetAnnotations()[ownership.StorageAnnotation]
	if text == "" {
		return nil
	}
	sizes := map[string]resource.Quantity{}
	for pair := range strings.SplitSeq(text, ",") {
		name, amount, _ := strings.Cut(pair, "=")
		if size, err := resource.ParseQuantity(amount); err == nil {
			sizes[name] = size
		}
	}
	return sizes
}

func templateNamed(set *appsv1.StatefulSet, name string) *corev1.PersistentVolumeClaim {
	for i, template := range set.Spec.VolumeClaimTemplates {
		if template.Name == name {
			return &set.Spec.VolumeClaimTemplates[i]
		}
	}
	return nil
}

// claimsOf reads the existing claims of a template, for the pods that a StatefulSet is to have.
func claimsOf(ctx context.Context, srv server.Server, set *appsv1.StatefulSet, template string) (claims []*corev1.PersistentVolumeClaim, err error) {
	for index := range ptr.Deref(set.Spec.Replicas, 1) {
		claim, err := claimOf(ctx, srv, set, template, index)
		if err != nil {
			return nil, err
		}
		if claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims, nil
}

// allClaimsOf adds the claims that a higher count has left, which a scale-up would use again.
func allClaimsOf(ctx context.Context, srv server.Server, set *appsv1.StatefulSet, template string) ([]*corev1.PersistentVolumeClaim, error) {
	claims, err := claimsOf(ctx, srv, set, template)
	if err != nil || claims == nil && ptr.Deref(set.Spec.Replicas, 1) > 0 {
		return nil, err
	}
	for index := ptr.Deref(set.Spec.Replicas, 1); ; index++ {
		claim, err := claimOf(ctx, srv, set, template, index)
		if claim == nil {
			return claims, err
		}
		claims = append(claims, claim)
	}
}

// claimOf returns nil for a claim that does not exist.
func claimOf(ctx context.Context, srv server.Server, set *appsv1.StatefulSet, template string, index int32) (*corev1.PersistentVolumeClaim, error) {
	key := client.ObjectKey{Namespace: set.Namespace, Name: fmt.Sprintf("%s-%s-%d", template, set.Name, firstOrdinal(set)+index)}
	claim, err := srv.Get(ctx, claimTarget(key))
	if claim == nil {
		return nil, err
	}
	return typedAs[corev1.PersistentVolumeClaim](claim), nil
}

func claimTarget(key client.ObjectKey) server.Target {
	return server.Target{GVK: corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), NamespacedName: key}
}

func keepClaimTemplates(ctx context.Context, c Draft) error {
	var pairs []string
	for _, item := range content.AsList(content.Field(c.Desired.Object, "spec", "volumeClaimTemplates")) {
		template := decode[corev1.PersistentVolumeClaim](content.AsMap(item))
		wanted := *template.Spec.Resources.Requests.Storage()
		sent, err := templateSize(ctx, c, template.Name, wanted)
		if err != nil {
			return err
		}
		// After a way back to the stored size, the claims may still ask for the larger one.
		var wasResized bool
		if c.Live != nil {
			_, wasResized = wantedSizes(c.Live)[template.Name]
		}
		if !wanted.IsZero() && (sent.Cmp(wanted) != 0 || wasResized) {
			content.AsMap(content.Field(item, "spec", "resources", "requests"))["storage"] = sent.String()
			pairs = append(pairs, template.Name+"="+wanted.String())
		}
	}
	if pairs == nil {
		return nil
	}
	return unstructured.SetNestedField(c.Desired.Object, strings.Join(pairs, ","), "metadata", "annotations", ownership.StorageAnnotation)
}

// templateSize returns the size to send in a claim template, or refuses one that would shrink a volume.
func templateSize(ctx context.Context, c Draft, name string, wanted resource.Quantity) (resource.Quantity, error) {
	if c.Live == nil { // The claims of an earlier StatefulSet may be smaller. They grow only if the template is, too.
		claims, err := allClaimsOf(ctx, c.Server, decode[appsv1.StatefulSet](c.Desired.Object), name)
		for _, claim := range claims {
			if size := *claim.Spec.Resources.Requests.Storage(); size.Cmp(wanted) < 0 {
				wanted = size
			}
		}
		return wanted, ignoreForbidden(err)
	}
	live := typedAs[appsv1.StatefulSet](c.Live)
	template := templateNamed(live, name)
	if template == nil {
		return wanted, nil
	}
	stored := *template.Spec.Resources.Requests.Storage()
	before, wasGrown := wantedSizes(live)[name]
	if !wasGrown {
		before = stored
	}
	if wanted.Cmp(before) >= 0 {
		return stored, nil
	}
	// A way back from a size that no volume has reached shrinks nothing.
	claims, err := claimsOf(ctx, c.Server, live, name)
	if apierrors.IsForbidden(err) && wanted.Cmp(stored) < 0 || slices.ContainsFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Status.Capacity.Storage().Cmp(wanted) > 0
	}) {
		return stored, failure.Errorf(failure.Invalid, "cannot shrink the volumes of its claim template %s from %s to %s", name, &before, &wanted)
	}
	return stored, ignoreForbidden(err)
}

// findResizes has each claim ask for the wanted size, and reports the first that has not reached it.
func findResizes(ctx context.Context, in Inspection, set *appsv1.StatefulSet, found *Finding) error {
	sizes := wantedSizes(set)
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		size := sizes[name]
		claims, err := claimsOf(ctx, in.Server, set, name)
		if apierrors.IsForbidden(err) {
			// With no right to the claims, none was ever asked for more than its template's size.
			if template := templateNamed(set, name); template != nil && template.Spec.Resources.Requests.Storage().Cmp(size) < 0 {
				found.Readiness = resizeFailed(found.Readiness, fmt.Sprintf("cannot grow its volumes to %s: %v", &size, err))
			}
			continue
		}
		if err != nil {
			return err
		}
		for _, claim := range claims {
			findResize(in, claim, size, found)
		}
	}
	return nil
}

func findResize(in Inspection, claim *corev1.PersistentVolumeClaim, size resource.Quantity, found *Finding) {
	requested, capacity := *claim.Spec.Resources.Requests.Storage(), claim.Status.Capacity.Storage()
	resize := Repair{To: claimObject(in, claim), Step: server.Patch{From: sized(requested), To: sized(size)}}
	switch {
	case claim.Status.Phase != corev1.ClaimBound:
	case requested.Cmp(size) < 0: // The role, the storage class or a quota may forbid it.
		resize.Refused = func(before Readiness, cause error) Readiness {
			return resizeFailed(before, fmt.Sprintf("cannot grow its volumes to %s: %v", &size, cause))
		}
		found.Repairs = append(found.Repairs, resize)
	// A size that was mistyped is taken back before the volume has it. One that an autoresizer asks for stays.
	case requested.Cmp(size) > 0 && requested.Cmp(*capacity) > 0 && isRequestedBy(in.Manager, claim):
		resize.Refused = func(before Readiness, cause error) Readiness {
			return resizeFailed(before, fmt.Sprintf("cannot lower the request of PersistentVolumeClaim %s from %s to %s; %s: %v",
				claim.Name, &requested, &size, howToLower(capacity), cause))
		}
		found.Repairs = append(found.Repairs, resize)
	}

	cause := resizeError(claim)
	switch {
	case cause != "" && requested.Cmp(size) == 0: // The error of another size may end with that.
		found.Readiness = resizeFailed(found.Readiness, fmt.Sprintf("cannot grow PersistentVolumeClaim %s to %s: %s", claim.Name, &size, cause))
	case found.Readiness.State == Ready && !hasGrownTo(claim, size):
		found.Readiness = inProgress(fmt.Sprintf("waits for PersistentVolumeClaim %s to grow to %s", claim.Name, &size))
	}
	// A node that can grow a file system while it is in use tries that soon, and may fail.
	if pending := claimCondition(claim, corev1.PersistentVolumeClaimFileSystemResizePending); pending != nil {
		found.MayChange = found.MayChange || time.Since(pending.LastTransitionTime.Time) < nodeResizeWindow
	}
}

const nodeResizeWindow = 10 * time.Minute

// resizeFailed keeps an earlier failure, such as that of a pod.
func resizeFailed(before Readiness, words string) Readiness {
	if before.State == Failed {
		return before
	}
	return Readiness{State: Failed, Reason: VolumeResizeFailed, Words: words}
}

func isRequestedBy(manager string, claim *corev1.PersistentVolumeClaim) bool {
	owners, _ := managedfields.Decode(claim.ManagedFields) // In doubt, the size is someone else's.
	return slices.ContainsFunc(owners, func(entry managedfields.Entry) bool { return entry.Manager == manager && entry.Fields.Has(sizePath) })
}

func sized(size resource.Quantity) content.Map {
	return content.Map{"spec": content.Map{"resources": content.Map{"requests": content.Map{"storage": size.String()}}}}
}

func claimObject(in Inspection, claim *corev1.PersistentVolumeClaim) server.Object {
	return server.Object{Target: claimTarget(client.ObjectKeyFromObject(claim)), Live: claim, Manager: in.Manager}
}

// versionLabel matches the labels whose values change with each version of a chart or of its program, and those that name its tool.
var versionLabel = regexp.MustCompile(`(?i)(^|[/.-])(chart|version|heritage|managed-by)$`)

// keepVersionLabels sends such labels of a claim template as they are stored, since the server refuses any change to it.
func keepVersionLabels(c Draft) {
	if c.Live == nil {
		return
	}
	live := typedAs[appsv1.StatefulSet](c.Live)
	for _, item := range content.AsList(content.Field(c.Desired.Object, "spec", "volumeClaimTemplates")) {
		desired := &unstructured.Unstructured{Object: content.AsMap(item)}
		stored := templateNamed(live, desired.GetName())
		if stored == nil {
			continue
		}
		kept := labels.Merge(desired.GetLabels(), nil)
		maps.DeleteFunc(kept, func(key, _ string) bool { return versionLabel.MatchString(key) })
		for key, value := range stored.Labels {
			if versionLabel.MatchString(key) {
				kept[key] = value
			}
		}
		if len(kept) == 0 {
			kept = nil
		}
		desired.SetLabels(kept)
	}
}
