package plan

import (
	"errors"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	case kind == "Job.batch" && !content.IsZero(content.Field(d.live, statusField, "ready")):
		return refuse(Waiting, errors.New("is replaced once its running pods have ended"))
	case count != nil && content.At(d.desired.Object, replicasPath) == nil && d.Policy.Parent.GetAnnotations()[key] != fmt.Sprint(count):
		return updateParent(d.Input, annotate(key, fmt.Sprint(count)))
	default:
		return Plan{Steps: []Step{Delete{Orphan: kind == "StatefulSet.apps"}}, IsPartial: true}
	}
}

func (in Input) replicasAnnotation() string {
	return in.Policy.ReplicasAnnotation(in.Desired.GetKind(), client.ObjectKeyFromObject(in.Desired))
}

// restoreReplicas gives a child that is made again the count that someone had scaled the old one to.
// A later plan hands the field over, as it does any count that we no longer set.
func restoreReplicas(in Input, desired *unstructured.Unstructured) {
	count, err := strconv.ParseInt(in.LiveParent.GetAnnotations()[in.replicasAnnotation()], 10, 32)
	if spec := content.AsMap(desired.Object["spec"]); err == nil && spec != nil && spec["replicas"] == nil {
		spec["replicas"] = count
	}
}
