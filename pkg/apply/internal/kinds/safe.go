package kinds

import (
	"context"
	"maps"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// A safe field can change while the rest of an object stays as it is: a count, a size, a schedule, a selector, or a restart.

// Path names a field by the names on the way to it, with a space between them.
type Path string

// Names returns the names of a path.
func (p Path) Names() []string { return strings.Split(string(p), " ") }

// RestartsPods reports whether a field is in a pod template.
func (p Path) RestartsPods() bool { return strings.HasPrefix(string(p), string(templateAnnotations)) }

// SafeFields are values by their paths.
type SafeFields map[Path]content.Value

const (
	replicas            Path = "spec replicas"
	templateAnnotations Path = "spec template metadata annotations"
	// Selector is the path of a Service's selector.
	Selector Path = "spec selector"
)

// restartKeys are the annotations of a pod template by which operators and charts restart pods.
var restartKeys = regexp.MustCompile(`(?i)checksum|hash|restart|reload`)

// SplitSafe takes the safe fields out of a desired state.
func (k *Kind) SplitSafe(desired content.Map) SafeFields {
	safe := SafeFields{}
	paths := append([]Path{replicas}, k.Safe...)
	annotations := content.AsMap(content.Field(desired, templateAnnotations.Names()...))
	for key := range annotations {
		if restartKeys.MatchString(key) && !k.RunsOnce {
			paths = append(paths, templateAnnotations+" "+Path(key))
		}
	}
	for _, path := range paths {
		if value := content.Field(desired, path.Names()...); value != nil {
			safe[path] = value
			unstructured.RemoveNestedField(desired, path.Names()...)
		}
	}
	if len(annotations) == 0 { // The first annotation is no change to the rest.
		unstructured.RemoveNestedField(desired, templateAnnotations.Names()...)
	}
	return safe
}

// CountRise returns the replica count of some safe fields, if it is above that of the live object.
func CountRise(safe SafeFields, live content.Map) SafeFields {
	wanted, _ := safe[replicas].(int64)
	if stored, isSet := content.Field(live, replicas.Names()...).(int64); isSet && wanted > stored {
		return SafeFields{replicas: wanted}
	}
	return SafeFields{}
}

// SelectorForOldPods returns a Service's wanted selector, without the labels that come with pod templates that are not applied yet.
func SelectorForOldPods(wanted content.Value, live client.Object, workloads []Workload) map[string]string {
	stored := typedAs[corev1.Service](live).Spec.Selector
	selector := decode[corev1.ServiceSpec](content.Map{"selector": wanted}).Selector
	for _, workload := range workloads {
		comingLabels := PodTemplate(workload.Desired).Labels
		if workload.Live != nil {
			fields, _ := content.Of(workload.Live) // It was decoded from JSON.
			present := PodTemplate(fields).Labels
			maps.DeleteFunc(comingLabels, func(key, value string) bool { return hasLabel(present, key, value) })
		}
		selector = withoutNewLabels(selector, stored, comingLabels)
	}
	if len(selector) == 0 { // An empty selector would be none.
		return stored
	}
	return selector
}

// SelectsReadyPod is true in doubt, since a failover must not wait for a right that the operator lacks.
func SelectsReadyPod(ctx context.Context, srv server.Server, namespace string, selector map[string]string) (bool, error) {
	pods, err := listPods(ctx, srv, namespace, &metav1.LabelSelector{MatchLabels: selector})
	if apierrors.IsForbidden(err) {
		return true, nil
	}
	return countReady(pods) > 0, err
}
