package applypatch

import (
	"context"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type lookalike struct{ Apply client.Patch }

func patch(ctx context.Context, c client.Client, obj *corev1.Pod, other lookalike) {
	c.Patch(ctx, obj, client.Apply, client.FieldOwner("a"))          // want apply-patch
	c.Status().Patch(ctx, obj, client.Apply, client.FieldOwner("a")) // want apply-patch
	c.Patch(ctx, obj, client.Apply, client.FieldOwner("a"))          //ssa:ignore apply-patch
	c.Patch(ctx, obj, client.Merge)
	c.Patch(ctx, obj, other.Apply)
}
