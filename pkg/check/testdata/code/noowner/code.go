package noowner

import (
	"context"
	ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Reconciler struct{ client.Client }

func (r *Reconciler) apply(ctx context.Context, option client.ApplyOption, options ...client.ApplyOption) {
	r.Apply(ctx, ac.Pod("a", ""))                                 // want no-field-owner
	r.Status().Apply(ctx, ac.Pod("b", ""), client.ForceOwnership) // want no-field-owner
	r.Apply(ctx, ac.Pod("c", ""), client.FieldOwner("a"))
	r.Apply(ctx, ac.Pod("d", ""), option)
	r.Apply(ctx, ac.Pod("e", ""), options...)

	owned := client.WithFieldOwner(r.Client, "a")
	owned.Apply(ctx, ac.Pod("f", ""))
	owned.Status().Apply(ctx, ac.Pod("g", ""))
}
