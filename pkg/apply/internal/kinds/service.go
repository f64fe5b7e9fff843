package kinds

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

var clusterIPPath = fieldpath.MakePathOrDie("spec", "clusterIP")

// checkHeadless finds a clusterIP of None that is dropped. The server puts back any that an update leaves out.
func checkHeadless(_ context.Context, c Draft) error {
	if content.At(c.Stored, clusterIPPath) == corev1.ClusterIPNone && content.IsZero(content.At(c.Desired.Object, clusterIPPath)) &&
		c.StoredOwners.Owns(c.Us(), clusterIPPath) && content.Field(c.Desired.Object, "spec", "type") != string(corev1.ServiceTypeExternalName) {
		return fmt.Errorf("spec.clusterIP: a Service cannot stop being headless: %w", ErrImmutable)
	}
	return nil
}

func allocatedToService(obj, live content.Map) (paths []fieldpath.Path) {
	held := decode[corev1.Service](live).Spec
	isHeld := func(port content.Value) bool {
		return port == int64(held.HealthCheckNodePort) ||
			slices.ContainsFunc(held.Ports, func(p corev1.ServicePort) bool { return port == int64(p.NodePort) })
	}
	for _, port := range content.AsList(content.Field(obj, "spec", "ports")) {
		if isHeld(content.Field(port, "nodePort")) {
			paths = append(paths, fieldpath.MakePathOrDie("spec", "ports", portKey(port), "nodePort"))
		}
	}
	if isHeld(content.Field(obj, "spec", "healthCheckNodePort")) {
		paths = append(paths, fieldpath.MakePathOrDie("spec", "healthCheckNodePort"))
	}
	if held.ClusterIP != corev1.ClusterIPNone && content.At(obj, clusterIPPath) == held.ClusterIP {
		paths = append(paths, clusterIPPath, fieldpath.MakePathOrDie("spec", "clusterIPs"))
	}
	return paths
}
