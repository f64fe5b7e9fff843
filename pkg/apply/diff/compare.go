package diff

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/dryrun"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

// compareAll returns the objects with a change or an error. A Writer's reason is preferred to the server's.
func compareAll(written []dryrun.Object, unwritten []trace.Unwritten, mask func(string) string) (all []objectReport) {
	for _, o := range written {
		isExplained := slices.ContainsFunc(unwritten, func(u trace.Unwritten) bool {
			return u.Object.Name == o.Name && u.Object.Namespace == o.Namespace && u.Object.Kind == o.Kind
		})
		if r := compare(o, mask); r.Action != "" {
			all = append(all, r)
		}
		if r := newObjectReport(o.ObjectReference, refused); o.Refusal != nil && !isExplained {
			r.Subresource, r.Message, r.isStale = o.Subresource, mask(refusalOf(o)), o.IsStale
			all = append(all, r)
		}
	}
	for _, u := range unwritten {
		r := newObjectReport(u.Object, refused)
		switch r.Message, r.isStale = mask(u.Message), u.Reason == string(failure.Stale); u.Reason {
		case string(failure.Deleting):
			continue
		case string(failure.Waiting):
			if r.Action = waiting; u.After != nil {
				r.RollsPods = rollsPods(dryrun.Object{ObjectReference: u.Object, Before: u.Before, After: u.After})
			}
		case trace.Differs:
			r.Action, r.Message = waiting, r.Message+", so nothing is taken over"
		case trace.Skipped:
			r.Action = skipped
		}
		all = append(all, r)
	}
	return all
}

func newObjectReport(ref corev1.ObjectReference, a action) objectReport {
	return objectReport{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Action: a}
}

func isSecret(o dryrun.Object) bool { return o.APIVersion == "v1" && o.Kind == "Secret" }

func refusalOf(o dryrun.Object) string {
	var status *apierrors.StatusError
	if !errors.As(o.Refusal, &status) {
		return o.Refusal.Error()
	}
	return server.Redact(status, o.GroupVersionKind(), visible(o.Before), visible(o.After), o.Sent).Error()
}

// compare returns a report with no action for an object that stays as it is. A status is the operator's to report, and no change.
func compare(o dryrun.Object, mask func(string) string) objectReport {
	r := newObjectReport(o.ObjectReference, "")
	r.Subresource, r.isStale = o.Subresource, o.IsStale
	if o.Unsent != "" {
		r.Action, r.Message = requested, "a "+o.Unsent+" that was not sent, as its API is not known to honour a dry run"
		return r
	} else if o.Subresource != "" && o.Subresource != "scale" {
		if o.Subresource != "status" && o.After != nil {
			r.Action = requested
		}
		return r
	}
	before, after := visible(o.Before), visible(o.After)
	switch {
	case o.Before == nil && o.After == nil:
		return r
	case o.Before == nil:
		r.Action = created
	case o.After == nil:
		r.Action = deleted
	case o.WasDeleted:
		r.Action = replaced
	case ownerOf(o.Before) != ownerOf(o.After):
		r.Action = adopted
	case !reflect.DeepEqual(before, after):
		r.Action = changed
	default:
		return r
	}
	if o.Before != nil && o.After != nil {
		r.RollsPods, r.Taken = rollsPods(o), taken(o)
		from, hadCount := content.Field(before, "spec", "replicas").(int64)
		if to, hasCount := content.Field(after, "spec", "replicas").(int64); hadCount && (hasCount || o.Subresource != "") && from != to {
			r.Replicas = &replicaChange{from, to}
		}
	}
	if isSecret(o) {
		hideValues(content.AsMap(before["data"]), content.AsMap(after["data"]))
		hideValues(content.AsMap(content.Field(before, "metadata", "annotations")), content.AsMap(content.Field(after, "metadata", "annotations")))
	}
	maskStrings(before, mask)
	maskStrings(after, mask)
	r.Diff, _ = difflib.GetUnifiedDiffString(difflib.UnifiedDiff{ // Writing to a buffer cannot fail.
		A: linesOf(before), B: linesOf(after), FromFile: "live/" + r.path(), ToFile: "new/" + r.path(), Context: 3,
	})
	return r
}

// visible leaves out what the server and the Writer keep for themselves.
func visible(obj *unstructured.Unstructured) content.Map {
	if obj == nil {
		return nil
	}
	obj = obj.DeepCopy()
	for _, field := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	annotations := obj.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { // kubectl's has a copy of a Secret's values
		return strings.HasPrefix(key, "kubebuilder-ssa/") && key != ownership.PruneAnnotation && key != ownership.AdoptAnnotation ||
			key == corev1.LastAppliedConfigAnnotation
	})
	if obj.SetAnnotations(annotations); len(annotations) == 0 {
		obj.SetAnnotations(nil)
	}
	delete(obj.Object, "status")
	delete(obj.Object, "stringData")
	return obj.Object
}

func linesOf(fields content.Map) []string {
	if fields == nil {
		return nil
	}
	text, _ := yaml.Marshal(fields) // These were decoded from JSON.
	return slices.Collect(strings.Lines(string(text)))
}

// maskStrings comes before the YAML is written, which would break a value over lines.
func maskStrings(value content.Value, mask func(string) string) content.Value {
	if text, ok := value.(string); ok {
		return mask(text)
	}
	for name, member := range content.AsMap(value) {
		content.AsMap(value)[name] = maskStrings(member, mask)
	}
	for i, item := range content.AsList(value) {
		content.AsList(value)[i] = maskStrings(item, mask)
	}
	return value
}

// hideValues is for a Secret's data, and its annotations, in which tools keep copies. It still shows which of them change.
func hideValues(before, after content.Map) {
	isChanged := map[string]bool{}
	for key, value := range before {
		isChanged[key] = after[key] != nil && after[key] != value
	}
	for side, data := range map[string]content.Map{"before": before, "after": after} {
		for key := range data {
			if data[key] = "***"; isChanged[key] {
				data[key] = "*** (" + side + ")"
			}
		}
	}
}

func ownerOf(obj *unstructured.Unstructured) types.UID {
	if controller := metav1.GetControllerOf(obj); controller != nil {
		return controller.UID
	}
	return ownership.MadeFor(obj)
}

func rollsPods(o dryrun.Object) bool {
	after := content.AsMap(o.After.Object["spec"])
	switch {
	case o.APIVersion != "apps/v1" || !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, o.Kind):
		return false
	case o.WasDeleted && !o.KeepsDependents:
		return true
	}
	isManual := content.Field(after, "updateStrategy", "type") == "OnDelete" && o.After.GetAnnotations()[ownership.RolledByAnnotation] == ""
	return !equality.Semantic.DeepEqual(kinds.PodTemplate(o.Before.Object), kinds.PodTemplate(o.After.Object)) && after["paused"] != true && !isManual
}

// taken returns the fields that other managers have now and would lose, whether or not their values change.
func taken(o dryrun.Object) (all []takenFields) {
	before, beforeErr := managedfields.Decode(o.Before.GetManagedFields())
	after, afterErr := managedfields.Decode(o.After.GetManagedFields())
	if errors.Join(beforeErr, afterErr) != nil || o.WasDeleted {
		return nil
	}
	for _, entry := range before {
		lost := entry.Fields
		for _, later := range after {
			if later.Manager == entry.Manager {
				lost = lost.Difference(later.Fields)
			}
		}
		if !lost.Leaves().Empty() && !slices.Contains(o.Writers, entry.Manager) {
			all = append(all, takenFields{entry.Manager, strings.Split(lost.Leaves().String(), "\n")})
		}
	}
	return all
}
