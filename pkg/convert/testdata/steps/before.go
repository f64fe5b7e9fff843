// Package steps has no controller of its own, so no For tells it which kind is the parent.
package steps

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=example.com,resources=gateways,verbs=get;create;update

type (
	App     struct{ corev1.ConfigMap }
	Gateway struct{ corev1.ConfigMap }
)

func restart(ctx context.Context, c client.Client, app *App, gateway *Gateway) {
	ctrl.CreateOrUpdate(ctx, c, gateway, func() error { return ctrl.SetControllerReference(app, gateway, c.Scheme()) })
	ctrl.CreateOrUpdate(ctx, c, app, func() error { // left: the object may be a parent
		delete(app.Annotations, "example.com/restart")
		return nil
	})
}
