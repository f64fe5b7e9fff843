package override

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// powerfulContainers returns each container that has privileges or access to the host, with all that decides what it runs.
// The builder may have given it those. Whoever can then choose its command has them too.
func powerfulContainers(fields []field) (found []finding) {
	for _, f := range fields {
		pod := content.AsMap(f.value)
		for _, list := range []string{"initContainers", "containers"} {
			for _, container := range content.AsList(pod[list]) {
				volumes := volumesOf(pod, container)
				required := powersOf(pod, container, volumes)
				if required == 0 {
					continue
				}
				work := maps.Clone(content.AsMap(container))
				delete(work, "resources")
				path := fmt.Sprintf("what %s.%s[%v] runs", f.path, list, content.Field(container, "name"))
				found = append(found, finding{field{path: path, value: append(volumes, work)}, required})
			}
		}
	}
	return found
}

// volumesOf returns those that a container mounts.
func volumesOf(pod content.Map, container content.Value) (volumes content.List) {
	mounts := content.AsList(content.Field(container, "volumeMounts"))
	for _, volume := range content.AsList(pod["volumes"]) {
		if slices.ContainsFunc(mounts, func(mount content.Value) bool {
			return content.Equal(content.Field(mount, "name"), content.Field(volume, "name"))
		}) {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func powersOf(pod content.Map, container content.Value, volumes content.List) (required Allowance) {
	security := content.Field(container, "securityContext")
	if content.Field(security, "privileged") == true || hasAddedCapability(security) {
		required |= Privileges
	}
	isHostPath := func(volume content.Value) bool { return content.Field(volume, "hostPath") != nil }
	if pod["hostNetwork"] == true || pod["hostPID"] == true || pod["hostIPC"] == true || slices.ContainsFunc(volumes, isHostPath) {
		required |= HostAccess
	}
	return required
}

// hasAddedCapability leaves out the one that the restricted Pod Security level allows.
func hasAddedCapability(security content.Value) bool {
	added := content.AsList(content.Field(security, "capabilities", "add"))
	return slices.ContainsFunc(added, func(capability content.Value) bool { return capability != "NET_BIND_SERVICE" })
}
