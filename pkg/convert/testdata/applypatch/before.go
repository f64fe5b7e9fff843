package applypatch

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func apply(ctx context.Context, c client.Client, pod *corev1.Pod, opts ...client.PatchOption) {
	c.Patch(ctx, pod, client.Apply, opts...)
	c.Status().Patch(ctx, pod, client.Apply,
		client.FieldOwner("mine"), client.ForceOwnership)
	c.SubResource("resize").Patch(ctx, pod, client.Apply) // left: it applies a subresource
}
