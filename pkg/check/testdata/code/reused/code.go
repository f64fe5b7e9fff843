package reused

import (
	"context"
	ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const owner = client.FieldOwner("a")

func again(ctx context.Context, c client.Client) {
	pod := ac.Pod("a", "")
	c.Apply(ctx, pod, owner)
	pod = pod.WithFinalizers("a")
	c.Status().Apply(ctx, pod, owner) // want reused-configuration
}

func inLoop(ctx context.Context, c client.Client, names []string) {
	pod := ac.Pod("a", "")
	for _, name := range names {
		pod.WithName(name)
		c.Apply(ctx, pod, owner) // want reused-configuration
	}
}

func fresh(ctx context.Context, c client.Client, pods []*ac.PodApplyConfiguration) *string {
	for _, pod := range pods {
		c.Apply(ctx, pod.WithFinalizers("a"), owner)
	}
	pod := ac.Pod("a", "")
	for c.Apply(ctx, pod, owner) != nil {
	}
	pod = ac.Pod("b", "")
	if err := c.Apply(ctx, pod, owner); err != nil {
		c.Apply(ctx, pod, owner, client.ForceOwnership)
	}
	return pod.ResourceVersion
}
