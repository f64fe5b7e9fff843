package kinds

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// State is how far an object has come.
type State int

// The states.
const (
	Ready State = iota
	InProgress
	Failed
)

// Readiness is an object's state, and the text that follows its name in a message.
// The message leaves counts out, so that the parent's status is not written again for each pod.
type Readiness struct {
	State State
	Words string
	// Reason names the cause of a failure, if it has a name of its own.
	Reason string
}

func inProgress(words string) Readiness { return Readiness{State: InProgress, Words: words} }

func failed(words string) Readiness { return Readiness{State: Failed, Words: words} }

// ReadinessOf tells from an object of this kind alone whether it has reached its desired state.
func (k *Kind) ReadinessOf(obj client.Object) Readiness {
	switch {
	case obj.GetDeletionTimestamp() != nil:
		return inProgress("is being deleted")
	case k.Readiness != nil:
		return k.Readiness(obj)
	}
	return byConvention(obj.GetGeneration(), statusOf(obj))
}

// HasReported reports whether an object's controller has written its status, or need not.
func (k *Kind) HasReported(obj client.Object) bool {
	return k.Readiness != nil || slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == server.Status
	}) || !content.Contains(nil, statusOf(obj))
}

// judging lets a Kind judge its own Go type, also if the client's scheme lacks that.
func judging[T any](judge func(*T) Readiness) func(client.Object) Readiness {
	return func(obj client.Object) Readiness { return judge(typedAs[T](obj)) }
}

// readyAtOnce is for a kind that is of use as soon as it exists.
func readyAtOnce(client.Object) Readiness { return Readiness{} }

// statusOf converts no more of a typed object than it must.
func statusOf(obj client.Object) content.Map {
	if raw, ok := obj.(runtime.Unstructured); ok {
		return content.AsMap(raw.UnstructuredContent()["status"])
	}
	field := reflect.Indirect(reflect.ValueOf(obj).Elem().FieldByName("Status"))
	if field.Kind() != reflect.Struct {
		return nil
	}
	status, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(field.Addr().Interface()) // It was decoded from JSON.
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

// byConvention follows kstatus, by which an object that reports nothing is ready.
func byConvention(generation int64, status content.Map) Readiness {
	observers := content.List{status}
	for _, item := range content.AsList(status["conditions"]) {
		if content.Field(item, "type") == "Ready" {
			observers = append(observers, item)
		}
	}
	for _, observer := range observers {
		if observed, _ := content.Field(observer, "observedGeneration").(int64); observed != 0 && observed < generation {
			return inProgress("has a change that its controller has not seen yet")
		}
	}
	if value, cause := condition(status, "Stalled"); value == "True" {
		return failed("has failed" + cause)
	}
	if value, cause := condition(status, "Reconciling"); value == "True" {
		return inProgress("is not ready yet" + cause)
	}
	for _, conditionType := range []string{"Ready", "Established"} {
		if value, cause := condition(status, conditionType); value != nil && value != "True" {
			return inProgress("is not ready yet" + cause)
		}
	}
	return Readiness{}
}
