package plan

import (
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/readiness"
)

const ttlField = "ttlSecondsAfterFinished"

// Job plans the apply of a Job, which runs once for each desired state.
//
// Its completion is noted on the parent, so that it does not run again once it is removed, or left out of a
// backup. Its time to live is sent only after that: the Job could otherwise be gone before it was seen to end.
func Job(in Input) (Plan, error) {
	key, run := in.Policy.CompletedAnnotation(client.ObjectKeyFromObject(in.Desired)), runOf(in.Desired)
	isNoted := in.Policy.Parent.GetAnnotations()[key] == run || in.LiveParent != nil && in.LiveParent.GetAnnotations()[key] == run
	if in.Live == nil && isNoted {
		return Plan{}, nil
	}
	if in.Replace = true; !isNoted {
		in.Desired = in.Desired.DeepCopy()
		unstructured.RemoveNestedField(in.Desired.Object, "spec", ttlField)
	}
	p, err := Child(in)
	if err != nil || !p.IsEmpty() || isNoted || in.ParentDenied != nil {
		return p, err
	}
	if state, _ := readiness.Of(in.Live); state == readiness.Ready {
		return updateParent(in, annotate(key, run)), nil
	}
	return p, nil
}

// runOf hashes what a Job does, and not the settings that can change while it runs.
func runOf(job *unstructured.Unstructured) string {
	spec := maps.Clone(content.AsMap(job.Object["spec"]))
	for _, mutable := range []string{ttlField, "suspend", "parallelism", "activeDeadlineSeconds", "backoffLimit"} {
		delete(spec, mutable)
	}
	data, _ := json.Marshal(spec) // which was decoded from JSON
	return ownership.Digest(data)
}
