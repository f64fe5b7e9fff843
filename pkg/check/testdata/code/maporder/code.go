package maporder

import (
	ac "k8s.io/client-go/applyconfigurations/core/v1"
	"maps"
	"slices"
)

func random(env map[string]string, container *ac.ContainerApplyConfiguration) (list []*ac.EnvVarApplyConfiguration) {
	for name := range env { // want map-order
		container.WithEnv(ac.EnvVar().WithName(name))
	}
	for name := range maps.Keys(env) { // want map-order
		list = append(list, ac.EnvVar().WithName(name))
	}
	return list
}

func steady(env map[string]string, pod *ac.PodApplyConfiguration) (list []*ac.EnvVarApplyConfiguration, pods []*ac.PodApplyConfiguration) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pod.WithFinalizers(name)
	}
	for name, value := range env {
		pod.WithLabels(map[string]string{name: value})
		pods = append(pods, ac.Pod(name, "").WithFinalizers(value))
		list = append(list, ac.EnvVar().WithName(name))
	}
	slices.SortFunc(list, func(a, b *ac.EnvVarApplyConfiguration) int { return len(*a.Name) - len(*b.Name) })
	return list, pods
}
