package apply

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// redact replaces an error that quotes a value of a Secret, as that of an admission policy may.
func redact(req request, live client.Object, err error) error {
	status, fromServer := as[*apierrors.StatusError](err)
	if !fromServer || req.gvk != corev1.SchemeGroupVersion.WithKind("Secret") || req.json == nil {
		return err
	}
	var desired corev1.Secret
	isReadable := json.Unmarshal(req.json, &desired) == nil
	values := slices.Collect(maps.Values(desired.Data))
	for _, text := range desired.StringData {
		values = append(values, []byte(text))
	}
	if secret, ok := live.(*corev1.Secret); ok {
		values = slices.AppendSeq(values, maps.Values(secret.Data))
	}
	isQuoted := func(value []byte) bool {
		return strings.ContainsAny(string(value), "\"\\\n") || // which would be quoted in a form that cannot be foreseen
			len(value) > 0 && (strings.Contains(err.Error(), string(value)) ||
				strings.Contains(err.Error(), base64.StdEncoding.EncodeToString(value)))
	}
	if isReadable && !slices.ContainsFunc(values, isQuoted) {
		return err
	}
	message := []string{"refused as " + string(status.ErrStatus.Reason)}
	if details := status.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			message = append(message, strings.TrimSpace(cause.Field+" "+string(cause.Type)))
		}
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    status.ErrStatus.Code,
		Reason:  status.ErrStatus.Reason,
		Message: strings.Join(message, ", ") + " (the server's words are withheld, as they may quote a secret value)",
	}}
}
