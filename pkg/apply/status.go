package apply

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	statusSubresource = "status"
	// maxMessage is well under what the server allows, and more than anyone reads.
	maxMessage = 4096
)

// StatusWriter writes the parent's status.
type StatusWriter struct{ w *Writer }

// Status returns the writer of the parent's status.
func (w *Writer) Status() StatusWriter { return StatusWriter{w} }

// Apply applies the status in config, which names the parent. It completes each condition: lastTransitionTime
// moves only when the condition's status does, and observedGeneration is the parent's generation.
//
// A status that was worked out from an old view is not written. The error is then of [ReasonStale].
func (s StatusWriter) Apply(
	ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption,
) (Result, error) {
	options := new(client.SubResourceApplyOptions).ApplyOpts(opts)
	return s.w.apply(ctx, config, statusSubresource, []client.ApplyOption{&options.ApplyOptions})
}

// Ready returns the parent's Ready condition. It is True if errs holds no error, and each child is ready:
// a workload is rolled out, a Job is complete, a claim is bound, and any other kind's conditions have no objection.
//
// If it is False, its reason is that of the first error, or else ChildFailed or Progressing.
func (w *Writer) Ready(errs ...error) *metav1ac.ConditionApplyConfiguration {
	generation := w.policy.Parent.GetGeneration()
	status, reason := metav1.ConditionFalse, "Progressing"
	var failures []error
	var messages, held []string
	for _, err := range flatten(errs) {
		if ReasonOf(err) == ReasonWaiting {
			held = append(held, err.Error())
		} else {
			failures, messages = append(failures, err), append(messages, err.Error())
		}
	}
	switch {
	case failures != nil:
		reason, messages = string(ReasonOf(failures[0])), append(messages, held...)
		if _, retried := Requeue(failures...); retried != nil {
			messages = w.state.holdMessage(reason, generation, messages)
		}
	case w.failed != nil:
		reason, messages = "ChildFailed", slices.Concat(w.failed, w.waitingFor, held)
	case w.waitingFor != nil || held != nil:
		messages = slices.Concat(w.waitingFor, held)
	default:
		status, reason, messages = metav1.ConditionTrue, "Reconciled", []string{"The desired state is applied"}
	}
	return metav1ac.Condition().
		WithType("Ready").
		WithStatus(status).
		WithReason(reason).
		WithMessage(truncate(strings.Join(slices.Concat(messages, w.skipped), "; "), maxMessage)).
		WithObservedGeneration(generation)
}
