package update

import (
	"context"
	corev1 "k8s.io/api/core/v1"
	ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func write(ctx context.Context, c client.Client, pod *corev1.Pod, secret *corev1.Secret) {
	c.Apply(ctx, ac.Pod("a", ""), client.FieldOwner("a"))
	c.Update(ctx, pod) // want update-and-apply
	c.Status().Update(ctx, pod)
	c.Patch(ctx, pod, client.Merge)
	c.Update(ctx, secret)
}
