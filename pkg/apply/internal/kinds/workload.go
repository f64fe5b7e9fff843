package kinds

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// rolledOut is for the workloads, which are judged as `kubectl rollout status` does.
func rolledOut(isDone bool, cause string) Readiness {
	if isDone {
		return Readiness{}
	}
	return inProgress("is not available yet" + cause)
}

// workloadObstacles also finds the parameters of a rolling update, which the server
// defaults, and then forbids with any other strategy.
func workloadObstacles(desired, live content.Map) []fieldpath.Path {
	paths := portObstacles(desired, live)
	for _, field := range []string{"strategy", "updateStrategy"} {
		strategy := content.AsMap(content.Field(desired, "spec", field))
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
