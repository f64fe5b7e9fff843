package emit

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// unstructuredBuilder is for a kind that client-go has no apply configuration of.
func (b *body) unstructuredBuilder(name string) string {
	fields, metadata := maps.Clone(b.object.Content), maps.Clone(manifests.AsMap(b.object.Content["metadata"]))
	fields["metadata"] = metadata
	labels := manifests.AsMap(metadata["labels"])
	hasLabels := isLabels(manifests.Path{"labels"}, labels)
	if hasLabels {
		delete(metadata, "labels")
	}
	object := b.local("object", "&"+b.Import("k8s.io/apimachinery/pkg/apis/meta/v1/unstructured")+".Unstructured{Object: "+b.literal(fields)+"}")
	if hasLabels {
		b.statements = append(b.statements, object+".SetLabels("+b.labels(labels, false)+")")
	}
	if field := b.object.ReplicasField; field != "" {
		b.statements = append(b.statements, fmt.Sprintf("if count := %s.Spec.%s; count != nil {\n%s.Object[\"spec\"].(map[string]any)[\"replicas\"] = int64(*count)\n}",
			b.parent(), field, object))
	}
	return "//nolint:goconst // the keys are those of the manifest\n" + b.finish(name, b.Import("k8s.io/apimachinery/pkg/runtime")+".ApplyConfiguration",
		b.Import("sigs.k8s.io/controller-runtime/pkg/client")+".ApplyConfigurationFromUnstructured("+object+")")
}

// literal has only the types of decoded JSON, which are all that an unstructured object may hold.
func (b *body) literal(value manifests.Value) string {
	var items []string
	switch value := value.(type) {
	case *manifests.Parameter:
		if value.Image == "" {
			return "int64(" + b.parameter(value) + ")"
		}
		return b.parameter(value)
	case manifests.Map:
		for _, key := range sortedKeys(value) {
			if value[key] != nil { // which the server drops
				items = append(items, b.literal(key)+": "+b.literal(value[key]))
			}
		}
		return list("map[string]any{", items, "}")
	case manifests.List:
		for _, item := range value {
			items = append(items, b.literal(item))
		}
		return list("[]any{", items, "}")
	case string:
		b.counts[value]++
		return b.text(value)
	case int64:
		return fmt.Sprintf("int64(%d)", value)
	case float64:
		return "float64(" + strconv.FormatFloat(value, 'g', -1, 64) + ")"
	case bool:
		return strconv.FormatBool(value)
	}
	return "nil"
}
