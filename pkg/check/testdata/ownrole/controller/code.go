package controller

import (
	"context"
	ac "k8s.io/client-go/applyconfigurations/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=get

func apply(ctx context.Context, c client.Client, owner client.FieldOwner) {
	c.Apply(ctx, ac.Deployment("a", ""), owner)
	c.Apply(ctx, ac.DaemonSet("a", ""), owner) // want missing-rbac
}
