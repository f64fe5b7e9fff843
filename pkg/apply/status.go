package apply

import (
	"context"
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
	return s.w.apply(ctx, config, statusSubresource, new(client.SubResourceApplyOptions).ApplyOpts(opts).ApplyOptions)
}

// Ready returns the parent's Ready condition. It is True if errs holds no error, and every Deployment,
// StatefulSet and DaemonSet that the Writer has applied is rolled out and available.
func (w *Writer) Ready(errs ...error) *metav1ac.ConditionApplyConfiguration {
	generation := w.policy.Parent.GetGeneration()
	status, reason, messages := metav1.ConditionTrue, "Reconciled", []string{"The desired state is applied"}
	if failures := flatten(errs); len(failures) > 0 {
		status, reason, messages = metav1.ConditionFalse, string(ReasonOf(failures[0])), nil
		for _, err := range failures {
			messages = append(messages, err.Error())
		}
		if _, retried := Requeue(failures...); retried != nil {
			messages = w.state.holdMessage(reason, generation, messages)
		}
	} else if len(w.waitingFor) > 0 {
		status, reason, messages = metav1.ConditionFalse, "Progressing", w.waitingFor
	}
	return metav1ac.Condition().
		WithType("Ready").
		WithStatus(status).
		WithReason(reason).
		WithMessage(truncate(strings.Join(messages, "; "), maxMessage)).
		WithObservedGeneration(generation)
}
