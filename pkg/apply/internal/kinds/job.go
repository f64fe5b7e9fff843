package kinds

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// jobLabels includes the labels of the pod template, which the server copies to a Job that has none.
func jobLabels(job content.Map) []string {
	generated := []string{batchv1.ControllerUidLabel, batchv1.JobNameLabel, "controller-uid", "job-name"}
	return slices.AppendSeq(generated, maps.Keys(PodTemplate(job).Labels))
}

var ttlPath = fieldpath.MakePathOrDie("spec", "ttlSecondsAfterFinished")

// prepareJob notes a Job's completion on the parent, so that it does not run again once it is removed, or left out
// of a backup. Its time to live is sent only after that: the Job could otherwise be gone before it was seen to end.
func prepareJob(ctx context.Context, c Draft) (err error) {
	key, run := c.Policy.CompletedAnnotation(c.NamespacedName), runOf(c.Unpatched)
	completed := c.Policy.Note(key)
	if completed != run && c.Live == nil {
		if completed, err = c.Notes.LatestNote(ctx, key); err != nil {
			return err
		}
	}
	// The run may have had no name then, or may have been in the namespace from which the parent was restored.
	isDone := completed == run || completed == hashOfWork(c.Unpatched.Object) || completed == hashInFirstNamespace(c)
	if !isDone && c.Live != nil && jobReadiness(c.Live).State == Ready {
		if isDone, err = isSameRun(ctx, c); err != nil {
			return err
		}
	}
	if isDone {
		// Under a role that may not patch the parent, the Job stays as the record of its own run.
		if completed != run {
			err = c.Notes.SetNote(ctx, key, run)
		}
		if ignoreForbidden(err) != nil {
			return err
		} else if c.Live == nil {
			return ErrDone
		} else if mayDifferInSameRun(c) {
			if isSame, err := doesSameWork(ctx, c); !isSame {
				return cmp.Or(err, ErrDone)
			}
		}
	}
	if !isDone || err != nil || !c.Notes.IsNoteSafe(key) && content.At(c.Stored, ttlPath) == nil {
		c.Desired.Object = content.Without(c.Desired.Object, ttlPath)
	}
	return nil
}

// mayDifferInSameRun reports whether a Job that is done stays as it is, though its work has changed: under one name, or by a user's patch.
func mayDifferInSameRun(c Draft) bool {
	isPatched := c.Stated.GetAnnotations()[ownership.PatchesAnnotation] != "" || c.Live.GetAnnotations()[ownership.PatchesAnnotation] != ""
	return runName(c.Stated) != "" && runName(c.Stated) == runName(c.Live) || isPatched && jobReadiness(c.Live).State == Ready
}

// NoteCompleted keeps a Job from being run.
func NoteCompleted(ctx context.Context, c Draft) error {
	return c.Notes.SetNote(ctx, c.Policy.CompletedAnnotation(c.NamespacedName), runOf(c.Unpatched))
}

func runName(job metav1.Object) string { return job.GetAnnotations()[ownership.RunAnnotation] }

// runOf returns what the parent notes of a run. It is given the Job without patches, since a toleration must not seed a database again.
func runOf(job *unstructured.Unstructured) string {
	if name := runName(job); name != "" {
		return ownership.Digest([]byte("run " + name))
	}
	return hashOfWork(job.Object)
}

// workOf returns what a Job does, without the settings that can change while it runs.
func workOf(job content.Map) content.Map {
	spec := maps.Clone(content.AsMap(job["spec"]))
	for _, mutable := range []string{"ttlSecondsAfterFinished", "suspend", "parallelism", "activeDeadlineSeconds", "backoffLimit"} {
		delete(spec, mutable)
	}
	return spec
}

func hashOfWork(job content.Map) string {
	data, _ := json.Marshal(workOf(job)) // It was decoded from JSON.
	return ownership.Digest(data)
}

// hashInFirstNamespace is hashOfWork for a Job that names the parent's namespace, as in a Service's host name.
func hashInFirstNamespace(c Draft) string {
	data, _ := json.Marshal(workOf(c.Unpatched.Object)) // It was decoded from JSON.
	now, first := c.Policy.Parent.GetNamespace(), c.Policy.FirstNamespace()
	if now != first {
		whole := regexp.MustCompile(`([^\w-])` + regexp.QuoteMeta(now) + `([^\w-])`)
		data = whole.ReplaceAll(data, []byte("${1}"+first+"${2}"))
	}
	return ownership.Digest(data)
}

// isSameRun reports whether the live Job is the run that the desired one stands for.
func isSameRun(ctx context.Context, c Draft) (bool, error) {
	if desired, live := runName(c.Stated), runName(c.Live); desired != "" && live != "" {
		return desired == live, nil
	}
	return doesSameWork(ctx, c)
}

// doesSameWork compares the two as the server stores them, with its defaults.
func doesSameWork(ctx context.Context, c Draft) (bool, error) {
	preview, err := c.Preview(ctx)
	if failure.ReasonOf(err) == failure.Invalid {
		return false, nil
	}
	return err == nil && equality.Semantic.DeepEqual(decode[batchv1.JobSpec](workOf(preview.Object)), decode[batchv1.JobSpec](workOf(c.Stored))), err
}

// checkRun finds the changes that the server accepts, though they would run nothing: a new name for the run,
// and more completions for a Job that has finished.
func checkRun(_ context.Context, c Draft) error {
	if desired, live := runName(c.Stated), runName(c.Live); desired != "" && live != "" && desired != live {
		return fmt.Errorf("the annotation %s: %w", ownership.RunAnnotation, ErrImmutable)
	}
	desired := content.Field(c.Desired.Object, "spec", "completions")
	if desired == nil || content.Equal(desired, content.Field(c.Stored, "spec", "completions")) {
		return nil
	}
	if c.Lock(); jobReadiness(c.Live).State != InProgress {
		return fmt.Errorf("spec.completions of a Job that has finished: %w", ErrImmutable)
	}
	return nil
}

// replaceJob waits for pods that are at work. Those that never started, such as for a missing image, have done nothing.
func replaceJob(ctx context.Context, c Draft) (metav1.DeletionPropagation, error) {
	const waits = "is replaced once its pods have ended; to end them now, delete it"
	job := decode[batchv1.Job](c.Stored)
	unfinished := int(job.Status.Active + ptr.Deref(job.Status.Terminating, 0))
	if unfinished == 0 {
		return metav1.DeletePropagationBackground, nil
	}
	pods, err := listPods(ctx, c.Server, c.Namespace, job.Spec.Selector)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	})
	switch {
	case apierrors.IsForbidden(err):
		return "", failure.Errorf(failure.Waiting, "%s (the operator may not list pods, to see whether they ever started)", waits)
	case err == nil && (len(pods) < unfinished || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return hasStarted(&pod) })):
		return "", failure.Errorf(failure.Waiting, waits)
	}
	return metav1.DeletePropagationBackground, err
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

func hasUnreadyPods(in Inspection) bool {
	status := typedAs[batchv1.Job](in.Live).Status
	return isInProgress(in) && status.Active > ptr.Deref(status.Ready, 0)
}
