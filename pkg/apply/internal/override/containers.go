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
		containers := slices.Concat(content.AsList(pod["initContainers"]), content.AsList(pod["containers"]))
		var shared Allowance
		if pod["shareProcessNamespace"] == true { // Each container can then reach into the others.
			for _, container := range containers {
				shared |= powersOf(pod, container)
			}
		}
		for _, container := range containers {
			required := shared | powersOf(pod, container)
			if required == 0 {
				continue
			}
			work := maps.Clone(content.AsMap(container))
			delete(work, "resources")
			path := fmt.Sprintf("what the container %v in %s runs", content.Field(container, "name"), f.path)
			found = append(found, finding{field: field{path: path, value: append(volumesOf(pod, container), work)}, requires: required})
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

func powersOf(pod content.Map, container content.Value) (required Allowance) {
	security := content.Field(container, "securityContext")
	user := content.Or(content.Field(security, "runAsUser"), content.Field(pod, "securityContext", "runAsUser"))
	if user == int64(0) || content.Field(security, "privileged") == true || addsPrivilege(content.Field(security, "capabilities", "add")) {
		required |= Privileges
	}
	isHostPath := func(volume content.Value) bool { return content.Field(volume, "hostPath") != nil }
	if pod["hostNetwork"] == true || pod["hostPID"] == true || pod["hostIPC"] == true || slices.ContainsFunc(volumesOf(pod, container), isHostPath) {
		required |= HostAccess
	}
	return required
}

// addsPrivilege is false for the one capability that the restricted Pod Security level allows.
func addsPrivilege(capabilities content.Value) bool {
	return slices.ContainsFunc(content.AsList(capabilities), func(capability content.Value) bool { return capability != "NET_BIND_SERVICE" })
}

// claimMounts returns a field for each place where a container mounts a claim. Without it, a database would start empty, and lose what it writes.
func claimMounts(obj content.Map, fields []field) (found []field) {
	var templates []content.Value
	for _, template := range content.AsList(content.Field(obj, "spec", "volumeClaimTemplates")) {
		templates = append(templates, content.Field(template, "metadata", "name"))
	}
	for _, f := range fields {
		pod := content.AsMap(f.value)
		for _, container := range content.AsList(pod["containers"]) {
			for _, mount := range content.AsList(content.Field(container, "volumeMounts")) {
				name := content.Field(mount, "name")
				claim := claimOf(pod, name)
				if claim == nil && !slices.ContainsFunc(templates, func(other content.Value) bool { return content.Equal(name, other) }) {
					continue
				}
				path := fmt.Sprintf("the claim that the container %v mounts at %v", content.Field(container, "name"), content.Field(mount, "mountPath"))
				found = append(found, field{path: path, value: content.List{mount, claim}})
			}
		}
	}
	return found
}

// claimOf returns the name of the claim that a volume is, or nil.
func claimOf(pod content.Map, volumeName content.Value) content.Value {
	for _, volume := range content.AsList(pod["volumes"]) {
		if content.Equal(content.Field(volume, "name"), volumeName) {
			return content.Field(volume, "persistentVolumeClaim", "claimName")
		}
	}
	return nil
}
