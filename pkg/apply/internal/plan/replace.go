package plan

import (
	"errors"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// replace plans the deletion of a child that cannot change into its desired state. The next plan makes it again.
func (d *draft) replace() Plan {
	count := content.At(d.live, replicasPath)
	key := d.replicasAnnotation()
	switch kind := d.desired.GroupVersionKind().GroupKind().String(); {
	case !d.Replace || !d.Policy.MayDelete(d.Live):
		return refuse(Invalid, d.Rejection)
	case !d.IsCreatable:
		return Plan{Question: AskCreatable, Steps: []Step{Create{d.desired}}}
	case kind == "Job.batch" && d.hasActivePods():
		return refuse(Waiting, errors.New("is replaced once its pods have ended; to end them now, delete it"))
	case kind == "StatefulSet.apps" && !d.selectsLivePods():
		return refuse(Invalid, errors.New("is not replaced, as its pods would not match the new selector; roll out the labels in its template first"))
	case kind == "StatefulSet.apps" && !content.Equal(selectorOf(d.desired.Object), selectorOf(d.live)) && !d.hasUpdatedPods():
		return refuse(Waiting, errors.New("is replaced for its new selector once all its pods have the current template"))
	case count != nil && content.At(d.desired.Object, replicasPath) == nil && d.Policy.Parent.GetAnnotations()[key] != fmt.Sprint(count):
		return updateParent(d.Input, annotate(key, fmt.Sprint(count)))
	default:
		return Plan{Steps: []Step{Delete{Orphan: kind == "StatefulSet.apps"}}, IsPartial: true}
	}
}

func (d *draft) hasActivePods() bool {
	return !content.IsZero(content.Field(d.live, statusField, "active")) || !content.IsZero(content.Field(d.live, statusField, "terminating"))
}

func (d *draft) hasUpdatedPods() bool {
	status := content.AsMap(d.live[statusField])
	return status["observedGeneration"] == d.Live.GetGeneration() && (content.IsZero(status["replicas"]) || status["updatedReplicas"] == status["replicas"])
}

func selectorOf(workload content.Map) content.Map {
	return content.AsMap(content.Field(workload, "spec", "selector"))
}

// selectsLivePods reports whether a new workload would adopt the pods of the live one, which keep their names from it otherwise.
func (d *draft) selectsLivePods() bool {
	var stated metav1.LabelSelector
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(selectorOf(d.desired.Object), &stated)
	selector, selectorErr := metav1.LabelSelectorAsSelector(&stated)
	podLabels, _, labelsErr := unstructured.NestedStringMap(d.live, "spec", "template", "metadata", "labels")
	return errors.Join(err, selectorErr, labelsErr) == nil && selector.Matches(labels.Set(podLabels))
}

func (in Input) replicasAnnotation() string {
	return in.Policy.ReplicasAnnotation(in.Desired.GetKind(), client.ObjectKeyFromObject(in.Desired))
}

// restoreReplicas gives a child that is made again the count that someone had scaled the old one to.
// A later plan hands the field over, as it does any count that we no longer set.
func restoreReplicas(in Input, desired *unstructured.Unstructured) {
	note := in.Policy.Parent.GetAnnotations()[in.replicasAnnotation()]
	if note == "" && in.LiveParent != nil { // the cache may not have it yet
		note = in.LiveParent.GetAnnotations()[in.replicasAnnotation()]
	}
	count, err := strconv.ParseInt(note, 10, 32)
	if spec := content.AsMap(desired.Object["spec"]); err == nil && spec != nil && spec["replicas"] == nil {
		spec["replicas"] = count
	}
}
