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
	maxMessage = 4096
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
