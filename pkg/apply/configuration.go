package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// This file has what ties a workload to the ConfigMaps and Secrets that its pods use.

var autoChecksum = fmt.Appendf(nil, "%q:%q", ChecksumAnnotation, AutoChecksum)

// fillChecksum returns a desired state with a checksum in the place of [AutoChecksum].
func (l *ledger) fillChecksum(workload server.Target, desired []byte) []byte {
	if !bytes.Contains(desired, autoChecksum) {
		return desired
	}
	references, sums := kinds.ReferencesOf(desired), map[string]string{}
	for _, e := range l.entries {
		isUsed := slices.ContainsFunc(references, func(r kinds.Reference) bool { return r.Kind == e.GVK.Kind && r.Name == e.Name })
		var source struct{ Data, BinaryData, StringData map[string]string }
		if !isUsed || e.Namespace != workload.Namespace || json.Unmarshal(e.desired, &source) != nil {
			continue
		}
		// With a Secret's UID in the sum, whoever can read only the workload cannot guess the values.
		if sums[e.String()] = Checksum(source.Data) + Checksum(source.BinaryData) + Checksum(source.StringData); e.GVK.Kind == "Secret" && e.object != nil {
			sums[e.String()] += string(e.object.GetUID())
		}
	}
	return bytes.ReplaceAll(desired, autoChecksum, fmt.Appendf(nil, "%q:%q", ChecksumAnnotation, Checksum(sums)))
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
func (w *Writer) expandSecrets(ctx context.Context, child server.Target, desired []byte, variables []secretVariable) ([]byte, error) {
	if variables == nil {
		return desired, nil
	}
	var secret corev1ac.SecretApplyConfiguration
	if child.GVK != corev1.SchemeGroupVersion.WithKind("Secret") || json.Unmarshal(desired, &secret) != nil {
		return nil, failure.Errorf(failure.Invalid, "cannot have apply.ExpandSecret, which is for a Secret")
	}
	var pairs []string
	for _, variable := range variables {
		value, err := w.secretValue(ctx, child.Namespace, variable.from)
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
