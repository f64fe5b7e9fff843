package apply

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// This file reads the Secrets that children need, and that are no children themselves.

// observeSecrets has a workload with [AfterSecrets] wait for a Secret that does not exist.
func (w *Writer) observeSecrets(ctx context.Context, c *child) error {
	c.WaitsFor = nil
	if !c.options.has(AfterSecrets) {
		return nil
	}
	missing, err := w.missingSecret(ctx, c.Target, c.stated)
	if missing != "" && err == nil {
		c.WaitsFor = failure.Errorf(failure.Waiting, "waits for Secret %s, which does not exist", missing)
	}
	return err
}

// missingSecret returns the name of a Secret that a workload needs, that is not a child, and that does not exist.
func (w *Writer) missingSecret(ctx context.Context, workload server.Target, desired []byte) (string, error) {
	for _, reference := range kinds.ReferencesOf(desired) {
		key := client.ObjectKey{Namespace: workload.Namespace, Name: reference.Name}
		if reference.Kind != "Secret" || reference.IsOptional ||
			w.ledger.isWanted(server.Target{GVK: corev1.SchemeGroupVersion.WithKind("Secret"), NamespacedName: key}) {
			continue
		}
		if err := w.GetAndWatch(ctx, key, &corev1.Secret{}); err != nil {
			return reference.Name, client.IgnoreNotFound(err)
		}
	}
	return "", nil
}

// expandSecrets returns the desired state of a Secret with the values of its variables.
func (w *Writer) expandSecrets(ctx context.Context, t server.Target, desired []byte, variables []secretVariable) ([]byte, error) {
	if variables == nil {
		return desired, nil
	}
	var secret corev1ac.SecretApplyConfiguration
	if t.GVK != corev1.SchemeGroupVersion.WithKind("Secret") || json.Unmarshal(desired, &secret) != nil {
		return nil, failure.Errorf(failure.Invalid, "cannot have apply.ExpandSecret, which is for a Secret")
	}
	var pairs []string
	for _, variable := range variables {
		value, err := w.secretValue(ctx, t.Namespace, variable.from)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, "$("+variable.name+")", string(value))
	}
	for key, text := range secret.StringData {
		// A value may be any bytes, which only data can hold.
		secret.WithData(map[string][]byte{key: []byte(strings.NewReplacer(pairs...).Replace(text))})
	}
	secret.StringData = nil
	return json.Marshal(secret)
}

func (w *Writer) secretValue(ctx context.Context, namespace string, from *corev1.SecretKeySelector) ([]byte, error) {
	if from == nil {
		return nil, nil
	}
	source := &corev1.Secret{}
	if err := w.GetAndWatch(ctx, client.ObjectKey{Namespace: namespace, Name: from.Name}, source); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	value, exists := source.Data[from.Key]
	if !exists && !ptr.Deref(from.Optional, false) {
		return nil, failure.Errorf(failure.Waiting, "waits for the key %s in Secret %s, which does not exist", from.Key, from.Name)
	}
	return value, nil
}
