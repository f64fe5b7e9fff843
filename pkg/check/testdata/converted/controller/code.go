package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func write(ctx context.Context, c client.Client, secret *corev1.Secret) error {
	_, err := ctrl.CreateOrUpdate(ctx, c, secret, nil) // want unconverted-write
	if err != nil {
		return err
	}
	return c.Status().Update(ctx, secret)
}
