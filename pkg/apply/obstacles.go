package apply

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// handoverManager keeps a replica count that we no longer set, until someone else scales the workload.
const handoverManager = "kubebuilder-ssa-handover"

var replicasPath = fieldpath.MakePathOrDie("spec", "replicas")

func (r *request) spec() jsonMap { return asMap(r.content.Object["spec"]) }

// handOverReplicas keeps the running count when the desired state stops naming one.
// A field that loses its last owner is removed, and this one would be defaulted to 1.
func (p *plan) handOverReplicas() {
	if p.req.gvk.Group != appsv1.GroupName {
		return
	}
	holders := p.holders(replicasPath)
	switch wanted := p.req.spec()["replicas"] != nil; {
	case !wanted && holders == nil && p.owners.applied(p.manager, "").Has(replicasPath):
		p.transfer(handoverManager, replicasPath)
	case wanted && !p.req.forced() && slices.Equal(holders, []string{handoverManager}):
		p.transfer(p.manager, replicasPath) // a conflict with ourselves is none
	}
}

// claimObstacles takes over the fields that would make the merged object invalid, so that the apply removes them.
func (p *plan) claimObstacles(live jsonMap) error {
	obstacles := displacedPorts(fieldpath.MakePathOrDie("spec"), p.req.spec(), asMap(live["spec"]))
	if p.req.gvk.Group == appsv1.GroupName {
		// The server defaults the parameters of a rolling update, and forbids them with any other strategy.
		for _, field := range []string{"strategy", "updateStrategy"} {
			want := asMap(p.req.spec()[field])
			if want["type"] != nil && want["type"] != "RollingUpdate" && want["rollingUpdate"] == nil {
				path := fieldpath.MakePathOrDie("spec", field, "rollingUpdate")
				for parameter := range asMap(asMap(asMap(live["spec"])[field])["rollingUpdate"]) {
					obstacles = append(obstacles, path, fieldpath.MakePathOrDie("spec", field, "rollingUpdate", parameter))
				}
			}
		}
	} else if p.req.gvk.Group != "" && p.req.gvk.Group != "batch" {
		return nil // only the built-in kinds are known to refuse two ports of one name
	}

	for _, path := range obstacles {
		holders := p.holders(path)
		if holders == nil && p.owners.applied(p.manager, "").Has(path) {
			continue
		}
		if holders != nil && !p.req.forced() {
			return because(ReasonConflict, fmt.Errorf("conflict with %q: %s", holders[0], path))
		}
		p.transfer(p.manager, path)
		p.claimed.Insert(path)
	}
	return nil
}

// displacedPorts finds the live ports that have the name of a desired one, and another number or protocol.
// Those two are the list's key, so the apply would add the desired port beside the edited one.
func displacedPorts(path fieldpath.Path, want, live jsonMap) []fieldpath.Path {
	var found []fieldpath.Path
	for field, member := range want {
		below := append(path.Copy(), fieldpath.PathElement{FieldName: &field})
		found = append(found, displacedPorts(below, asMap(member), asMap(live[field]))...)
		for _, item := range asList(member) {
			for _, liveItem := range asList(live[field]) {
				name := asMap(item)["name"]
				if isZero(name) && field != "ports" || !equal(name, asMap(liveItem)["name"]) {
					continue
				}
				if field != "ports" { // such as a container
					key := fieldpath.PathElement{Key: fieldpath.KeyByFields("name", name)}
					found = append(found, displacedPorts(append(below.Copy(), key), asMap(item), asMap(liveItem))...)
					continue
				}
				// Any number of a container's ports may go without a name, but only one of a Service's.
				key := portKey(liveItem)
				if (!isZero(name) || len(path) == 1) &&
					!slices.ContainsFunc(asList(member), func(port jsonValue) bool { return portKey(port).Equals(key) }) {
					found = append(found, append(below.Copy(), key))
				}
			}
		}
	}
	return found
}

func portKey(item jsonValue) fieldpath.PathElement {
	port, number := asMap(item), "port"
	if port["containerPort"] != nil {
		number = "containerPort"
	}
	protocol, _ := port["protocol"].(string)
	return fieldpath.PathElement{Key: fieldpath.KeyByFields(number, port[number], "protocol", cmp.Or(protocol, "TCP"))}
}
