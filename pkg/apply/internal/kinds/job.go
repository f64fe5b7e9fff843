package kinds

import (
	"context"
	"encoding/json"
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

func init() {
	register("batch", "Job", Kind{RunsOnce: true, Prepare: prepareJob, Replace: replaceJob, Readiness: jobReadiness})
	register("batch", "CronJob", Kind{Obstacles: portObstacles})
}

const ttlField = "ttlSecondsAfterFinished"

// prepareJob notes a Job's completion on the parent, so that it does not run again once it is removed, or left out
// of a backup. Its time to live is sent only after that: the Job could otherwise be gone before it was seen to end.
func prepareJob(ctx context.Context, c Child) (err error) {
	key, run := c.Policy.CompletedAnnotation(c.NamespacedName), runOf(c.Stated.Object)
	completed := c.Notes.Note(key)
	if completed != run && c.Live == nil {
		completed, err = c.Notes.LatestNote(ctx, key)
	}
	switch {
	case err != nil:
		return err
	case completed == run && c.Live == nil:
		return ErrDone
	case completed == run:
		return nil
	case c.Live != nil && jobReadiness(c.Live).State == Ready:
		isSame, err := isSameRun(ctx, c)
		if err != nil {
			return err
		} else if !isSame {
			break
		}
		// Under a role that may not patch the parent, the Job stays as the record of its own run.
		if err := c.Notes.SetNote(ctx, key, run); !apierrors.IsForbidden(err) {
			return err
		}
	}
	unstructured.RemoveNestedField(c.Desired.Object, "spec", ttlField)
	return nil
}

// runOf hashes what a Job does, and not the settings that can change while it runs.
func runOf(job content.Map) string {
	spec := maps.Clone(content.AsMap(job["spec"]))
	for _, mutable := range []string{ttlField, "suspend", "parallelism", "activeDeadlineSeconds", "backoffLimit"} {
		delete(spec, mutable)
	}
	data, _ := json.Marshal(spec) // It was decoded from JSON.
	return ownership.Digest(data)
}

// isSameRun reports whether the live Job does what the desired one would.
func isSameRun(ctx context.Context, c Child) (bool, error) {
	_, err := c.Preview(ctx)
	if failure.ReasonOf(err) == failure.Invalid {
		return false, nil
	}
	return err == nil, err
}

func replaceJob(_ context.Context, c Child) (metav1.DeletionPropagation, error) {
	if status := decode[batchv1.Job](c.Stored).Status; status.Active > 0 || ptr.Deref(status.Terminating, 0) > 0 {
		return "", failure.Errorf(failure.Waiting, "is replaced once its pods have ended; to end them now, delete it")
	}
	return metav1.DeletePropagationBackground, nil
}

func jobReadiness(job client.Object) Readiness {
	status := statusOf(job)
	if value, cause := condition(status, "Failed"); value == "True" {
		return failed("has failed" + cause)
	} else if value, _ := condition(status, "Complete"); value == "True" {
		return Readiness{}
	}
	return inProgress("is not complete yet")
}
