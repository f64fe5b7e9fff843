package kinds

import (
	"bytes"
	"context"
	"encoding/base64"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// dropPlaceholderBundles leaves a caBundle that holds no certificate to the injector that is to fill it, such as cert-manager's.
// Sending the placeholder would undo each injection. One that is stored already stays, so that nothing is written for it.
func dropPlaceholderBundles(_ context.Context, c Draft) error {
	paths := []fieldpath.Path{
		fieldpath.MakePathOrDie("spec", "caBundle"),
		fieldpath.MakePathOrDie("spec", "conversion", "webhook", "clientConfig", "caBundle"),
	}
	for _, webhook := range content.AsList(c.Desired.Object["webhooks"]) {
		key := fieldpath.KeyByFields("name", content.Field(webhook, "name"))
		paths = append(paths, fieldpath.MakePathOrDie("webhooks", key, "clientConfig", "caBundle"))
	}
	for _, path := range paths {
		stated, isStated := content.At(c.Desired.Object, path).(string)
		bundle, _ := base64.StdEncoding.DecodeString(stated) // What is not base64 is no certificate either.
		if isStated && !bytes.Contains(bundle, []byte("-----BEGIN")) && content.At(c.Stored, path) != stated {
			c.Desired.Object = content.Without(c.Desired.Object, path)
		}
	}
	return nil
}
