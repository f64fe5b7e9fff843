package plan

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// claim takes over fields that the desired state lacks, so that the apply removes them.
func (d *draft) claim(paths []fieldpath.Path) error {
	for _, path := range paths {
		others := d.after.OtherManagers(d.us, path)
		if others == nil && d.after.Owns(d.us, path) {
			continue
		}
		if others != nil && !d.Force {
			return fmt.Errorf("conflict with %q: %s", others[0], path)
		}
		d.after = d.after.Transfer(d.us, path)
		for _, manager := range others {
			d.claimed = append(d.claimed, managedfields.Loss{Manager: manager, Fields: fieldpath.NewSet(path)})
		}
	}
	return nil
}

// obstacles finds the fields of built-in kinds that are known to make the merged object invalid.
func obstacles(desired *unstructured.Unstructured, live content.Map) []fieldpath.Path {
	group := desired.GroupVersionKind().Group
	if !slices.Contains([]string{"", "apps", "batch"}, group) {
		return nil
	}
	paths := displacedPorts(fieldpath.MakePathOrDie("spec"), content.AsMap(desired.Object["spec"]), content.AsMap(live["spec"]))
	// The server defaults the parameters of a rolling update, and forbids them with any other strategy.
	for _, field := range []string{"strategy", "updateStrategy"} {
		strategy := content.AsMap(content.Field(desired.Object, "spec", field))
		if strategy["type"] == nil || strategy["type"] == "RollingUpdate" || strategy["rollingUpdate"] != nil {
			continue
		}
		for parameter := range content.AsMap(content.Field(live, "spec", field, "rollingUpdate")) {
			paths = append(paths, fieldpath.MakePathOrDie("spec", field, "rollingUpdate"),
				fieldpath.MakePathOrDie("spec", field, "rollingUpdate", parameter))
		}
	}
	return paths
}

// displacedPorts finds the live ports that have the name of a desired one, and another number or protocol.
// Those two are the list's key, so the apply would add the desired port beside the edited one.
func displacedPorts(path fieldpath.Path, desired, live content.Map) []fieldpath.Path {
	var found []fieldpath.Path
	for field, member := range desired {
		below, items := append(path.Copy(), fieldpath.PathElement{FieldName: &field}), content.AsList(member)
		found = append(found, displacedPorts(below, content.AsMap(member), content.AsMap(live[field]))...)
		for _, item := range items {
			for _, liveItem := range content.AsList(live[field]) {
				name := content.Field(item, "name")
				if content.IsZero(name) && field != "ports" || !content.Equal(name, content.Field(liveItem, "name")) {
					continue
				}
				if field != "ports" { // such as a container
					key := fieldpath.PathElement{Key: fieldpath.KeyByFields("name", name)}
					found = append(found, displacedPorts(append(below.Copy(), key), content.AsMap(item), content.AsMap(liveItem))...)
					continue
				}
				// Any number of a container's ports may go without a name, but only one of a Service's.
				key := portKey(liveItem)
				if (!content.IsZero(name) || len(path) == 1) &&
					!slices.ContainsFunc(items, func(port content.Value) bool { return portKey(port).Equals(key) }) {
					found = append(found, append(below.Copy(), key))
				}
			}
		}
	}
	return found
}

func portKey(item content.Value) fieldpath.PathElement {
	port, number := content.AsMap(item), "port"
	if port["containerPort"] != nil {
		number = "containerPort"
	}
	protocol, _ := port["protocol"].(string)
	return fieldpath.PathElement{Key: fieldpath.KeyByFields(number, port[number], "protocol", cmp.Or(protocol, "TCP"))}
}
