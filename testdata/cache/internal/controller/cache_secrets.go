package controller

import (
	"context"
	"crypto/rand"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datav1 "example.com/demo/api/v1"
	"example.com/demo/internal/apply"
)

// cacheSecrets is what the builders need from the cluster.
type cacheSecrets struct {
	generated map[string][]byte
	checksum  string
}

func readSecrets(ctx context.Context, writer *apply.Writer, cache *datav1.Cache) (cacheSecrets, error) {
	own, tls := &corev1.Secret{}, &corev1.Secret{}
	if err := writer.Get(ctx, client.ObjectKeyFromObject(cache), own); client.IgnoreNotFound(err) != nil {
		return cacheSecrets{}, err
	}
	generated := map[string][]byte{}
	for _, key := range []string{"password", "checksum-key"} {
		if generated[key] = own.Data[key]; len(generated[key]) == 0 {
			generated[key] = []byte(rand.Text())
		}
	}
	if name := cache.Spec.TLSSecretName; name != "" {
		if err := writer.GetAndWatch(ctx, client.ObjectKey{Namespace: cache.Namespace, Name: name}, tls); err != nil {
			return cacheSecrets{}, err
		}
	}
	return cacheSecrets{generated, apply.SecretChecksum(generated["checksum-key"], generated, tls.Data)}, nil
}
