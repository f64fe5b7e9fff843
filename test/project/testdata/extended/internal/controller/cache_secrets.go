package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datav1 "example.com/demo/api/v1"
	"example.com/demo/internal/apply"
)

// applySecret returns a checksum of the password and the certificate.
func applySecret(ctx context.Context, writer *apply.Writer, cache *datav1.Cache) (string, error) {
	own, tls := &corev1.Secret{}, &corev1.Secret{}
	result, err := writer.Apply(ctx, corev1ac.Secret(cache.Name, cache.Namespace),
		client.ForceOwnership, apply.GenerateOnce("password", "checksum-key"))
	if result.Object != nil {
		own = result.Object.(*corev1.Secret)
	}
	if name := cache.Spec.TLSSecretName; err == nil && name != "" {
		err = writer.GetAndWatch(ctx, client.ObjectKey{Namespace: cache.Namespace, Name: name}, tls)
	}
	return apply.SecretChecksum(own.Data["checksum-key"], own.Data, tls.Data), err
}
