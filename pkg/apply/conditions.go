package apply

import (
	"reflect"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	readyType = "Ready"
	// maxMessage is well under what the server allows, and more than anyone reads.
	maxMessage  = 4096
	messageHold = 5 * time.Second
)

// Ready returns the parent's Ready condition. It is True if errs holds no error, and every Deployment,
// StatefulSet and DaemonSet that the Writer has applied is rolled out and available.
func (w *Writer) Ready(errs ...error) *metav1ac.ConditionApplyConfiguration {
	status, reason, messages := metav1.ConditionTrue, "Reconciled", []string{"The desired state is applied"}
	if failures := flatten(errs); len(failures) > 0 {
		status, reason, messages = metav1.ConditionFalse, string(ReasonOf(failures[0])), nil
		for _, err := range failures {
			messages = append(messages, err.Error())
		}
		if _, retried := Requeue(failures...); retried != nil {
			messages = w.steady(reason, messages)
		}
	} else if len(w.waitingFor) > 0 {
		status, reason, messages = metav1.ConditionFalse, "Progressing", w.waitingFor
	}
	return metav1ac.Condition().
		WithType(readyType).
		WithStatus(status).
		WithReason(reason).
		WithMessage(truncate(strings.Join(messages, "; "), maxMessage)).
		WithObservedGeneration(w.parent.GetGeneration())
}

// failureText is what the Ready condition last said of errors that are retried.
type failureText struct {
	reason     string
	generation int64
	messages   []string
	until      time.Time
}

// steady holds on to a message for a moment. Each new one is a status write, which starts a reconcile
// at once, so an error with a request ID or a port number in it would defeat the backoff.
func (w *Writer) steady(reason string, messages []string) []string {
	w.applier.mu.Lock()
	defer w.applier.mu.Unlock()
	last := w.memory.failure
	if last == nil || last.reason != reason || last.generation != w.parent.GetGeneration() ||
		len(last.messages) != len(messages) || time.Now().After(last.until) {
		w.memory.failure = &failureText{reason, w.parent.GetGeneration(), messages, time.Now().Add(messageHold)}
	}
	return w.memory.failure.messages
}

func conditionsOf(obj jsonMap) jsonList {
	return asList(asMap(obj[statusField])["conditions"])
}

// completeConditions adds the fields that the server requires and the caller left out.
func completeConditions(req *request, live jsonMap) {
	for _, item := range conditionsOf(req.content.Object) {
		condition := asMap(item)
		since := jsonValue(time.Now().UTC().Format(time.RFC3339))
		for _, old := range conditionsOf(live) {
			if old := asMap(old); equal(old["type"], condition["type"]) && equal(old[statusField], condition[statusField]) &&
				old["lastTransitionTime"] != nil {
				since = old["lastTransitionTime"]
			}
		}
		missing := jsonMap{"lastTransitionTime": since, "message": "", "observedGeneration": req.live.GetGeneration()}
		for field, value := range missing {
			if condition != nil && condition[field] == nil && conditionHas(req.live, field) {
				condition[field] = value
			}
		}
	}
}

// conditionHas keeps us from sending a field that a condition type of the project's own lacks.
func conditionHas(parent client.Object, jsonName string) bool {
	t := reflect.TypeOf(parent)
	for _, name := range []string{"Status", "Conditions", jsonName} {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return false
		}
		field, ok := t.FieldByNameFunc(func(goName string) bool { return strings.EqualFold(goName, name) })
		if !ok {
			return name == "Status" // an unstructured parent is taken to follow the conventions
		}
		t = field.Type
	}
	return true
}

func setNotReady(content jsonMap, cause *Error) {
	for _, item := range conditionsOf(content) {
		if condition := asMap(item); condition["type"] == readyType {
			condition[statusField] = string(metav1.ConditionFalse)
			condition["reason"] = string(cause.Reason)
			condition["message"] = truncate(cause.Error(), maxMessage)
		}
	}
}

func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
}
