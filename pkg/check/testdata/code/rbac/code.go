package rbac

import (
	"context"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",resources=pods;pods/status;secrets,verbs=*
// +kubebuilder:rbac:groups="",resources={configmaps,nodes,serviceaccounts},verbs={get,patch}
// +kubebuilder:rbac:groups="",resources=services;limitranges,verbs=create;update

func apply(ctx context.Context, c client.Client, b *builder.Builder, owner client.FieldOwner) {
	c.Apply(ctx, ac.ConfigMap("a", ""), owner)        // want missing-rbac
	c.Apply(ctx, ac.Service("a", ""), owner)          // want missing-rbac
	c.Apply(ctx, ac.ResourceQuota("a", ""), owner)    // want missing-rbac
	c.Status().Apply(ctx, ac.Service("a", ""), owner) // want missing-rbac
	c.Apply(ctx, ac.Secret("a", ""), owner)
	c.Apply(ctx, ac.Node("a"), owner)
	c.Apply(ctx, ac.ServiceAccount("a", ""), owner)

	b.For(&corev1.ServiceAccount{}).Owns(&corev1.LimitRange{})
	for _, child := range []runtime.ApplyConfiguration{ac.LimitRange("a", "")} { // want missing-rbac
		c.Apply(ctx, child, owner)
	}
}
