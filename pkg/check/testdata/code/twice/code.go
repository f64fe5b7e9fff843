package twice

import (
	"context"
	ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const owner = client.FieldOwner("a")

func twice(ctx context.Context, c client.Client, name string) error {
	first := ac.Pod(name, "").WithFinalizers("a")
	if err := c.Apply(ctx, first, owner); err != nil {
		return err
	}
	return c.Apply(ctx, ac.Pod(name, "").WithLabels(nil), client.FieldOwner("a"), client.ForceOwnership) // want applied-twice
}

func different(ctx context.Context, c client.Client, name, other string) {
	c.Apply(ctx, ac.Pod(name, "").WithFinalizers("a"), owner)
	c.Apply(ctx, ac.Pod(other, ""), owner)
	c.Apply(ctx, ac.Secret(name, ""), owner)
	c.Apply(ctx, ac.Pod(name, ""), client.FieldOwner("b"))
	c.Apply(ctx, ac.Pod(name, ""), owner, client.DryRunAll)
	c.Status().Apply(ctx, ac.Pod(name, ""), owner)
	name += "-2"
	c.Apply(ctx, ac.Pod(name, ""), owner)
}

func exclusive(ctx context.Context, c client.Client, done bool) error {
	if done {
		return c.Apply(ctx, ac.Pod("a", "").WithFinalizers("a"), owner)
	}
	if err := c.Apply(ctx, ac.Pod("a", "").WithLabels(nil), owner); err != nil {
		return c.Apply(ctx, ac.Pod("a", ""), owner)
	}
	return nil
}
