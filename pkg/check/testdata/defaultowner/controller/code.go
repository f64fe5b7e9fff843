package controller

import (
	"context"
	ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func apply(ctx context.Context, c client.Client) error {
	return c.Apply(ctx, ac.Secret("a", ""))
}
