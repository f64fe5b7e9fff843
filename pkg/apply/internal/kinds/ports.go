package kinds

import (
	"cmp"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

func portObstacles(desired, live content.Map) []fieldpath.Path {
	return displacedPorts(fieldpath.MakePathOrDie("spec"), content.AsMap(desired["spec"]), content.AsMap(live["spec"]))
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
				if field != "ports" { // The item may have ports, as a container does.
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
