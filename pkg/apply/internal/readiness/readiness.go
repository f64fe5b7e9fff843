// Package readiness tells from an object alone whether it has reached its desired state.
// It follows the conventions of kstatus, except that a Job is ready only once it is complete.
package readiness

import (
	"cmp"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// State is how far an object has come.
type State int

// The states.
const (
	Ready State = iota
	InProgress
	Failed
)

// Of returns an object's state and, unless that is Ready, words that follow its name in a message.
// They leave counts out, so that the parent's status is not written again for each pod.
func Of(obj client.Object) (State, string) {
	if obj.GetDeletionTimestamp() != nil {
		return InProgress, "is being deleted"
	}
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		return deployment(obj)
	case *appsv1.StatefulSet:
		return statefulSet(obj)
	case *appsv1.DaemonSet:
		return daemonSet(obj)
	case *corev1.Service: // which is of use at once, and whose status costs time to convert
		return Ready, ""
	}
	status := statusOf(obj)
	switch obj := obj.(type) {
	case *batchv1.Job:
		return job(status)
	case *corev1.PersistentVolumeClaim:
		return claim(obj)
	case *corev1.Pod:
		return pod(obj, status)
	}
	return byConvention(obj.GetGeneration(), status)
}

// statusOf converts no more of a typed object than it must.
func statusOf(obj client.Object) content.Map {
	if raw, ok := obj.(runtime.Unstructured); ok {
		return content.AsMap(raw.UnstructuredContent()["status"])
	}
	field := reflect.Indirect(reflect.ValueOf(obj).Elem().FieldByName("Status"))
	if field.Kind() != reflect.Struct {
		return nil
	}
	status, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(field.Addr().Interface()) // it was decoded from JSON
	return status
}

// condition returns the status of a condition, and its message or reason as the end of a sentence.
func condition(status content.Map, conditionType string) (value content.Value, cause string) {
	for _, item := range content.AsList(status["conditions"]) {
		if c := content.AsMap(item); c["type"] == conditionType {
			message, _ := c["message"].(string)
			reason, _ := c["reason"].(string)
			return c["status"], strings.TrimSuffix(": "+cmp.Or(message, reason), ": ")
		}
	}
	return nil, ""
}

func job(status content.Map) (State, string) {
	if value, cause := condition(status, "Failed"); value == "True" {
		return Failed, "has failed" + cause
	} else if value, _ := condition(status, "Complete"); value == "True" {
		return Ready, ""
	}
	return InProgress, "is not complete yet"
}

func claim(obj *corev1.PersistentVolumeClaim) (State, string) {
	switch obj.Status.Phase {
	case corev1.ClaimBound:
		return Ready, ""
	case corev1.ClaimLost:
		return Failed, "has lost its volume"
	}
	return InProgress, "is not bound yet"
}

func pod(obj *corev1.Pod, status content.Map) (State, string) {
	switch value, cause := condition(status, "Ready"); {
	case obj.Status.Phase == corev1.PodFailed:
		return Failed, "has failed" + cause
	case obj.Status.Phase != corev1.PodSucceeded && value != "True":
		return InProgress, "is not ready yet" + cause
	}
	return Ready, ""
}

// byConvention takes an object that reports nothing to be ready.
func byConvention(generation int64, status content.Map) (State, string) {
	observers := content.List{status}
	for _, item := range content.AsList(status["conditions"]) {
		if content.Field(item, "type") == "Ready" {
			observers = append(observers, item)
		}
	}
	for _, observer := range observers {
		if observed, _ := content.Field(observer, "observedGeneration").(int64); observed != 0 && observed < generation {
			return InProgress, "has a change that its controller has not seen yet"
		}
	}
	if value, cause := condition(status, "Stalled"); value == "True" {
		return Failed, "has failed" + cause
	}
	if value, cause := condition(status, "Reconciling"); value == "True" {
		return InProgress, "is not ready yet" + cause
	}
	for _, conditionType := range []string{"Ready", "Established"} {
		if value, cause := condition(status, conditionType); value != nil && value != "True" {
			return InProgress, "is not ready yet" + cause
		}
	}
	return Ready, ""
}
