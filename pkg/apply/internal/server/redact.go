package server

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Redact replaces an error that quotes a value from one of the versions of a Secret, as an admission policy's may.
func Redact(err *apierrors.StatusError, kind schema.GroupVersionKind, versions ...content.Map) *apierrors.StatusError {
	isQuoted := func(value string) bool {
		return strings.ContainsAny(value, "\"\\\n") || // These would be escaped in a form that cannot be foreseen.
			value != "" && (strings.Contains(err.Error(), value) || strings.Contains(err.Error(), base64.StdEncoding.EncodeToString([]byte(value))))
	}
	if kind != corev1.SchemeGroupVersion.WithKind("Secret") || !slices.ContainsFunc(secretValues(versions), isQuoted) {
		return err
	}
	message := []string{"refused as " + string(err.ErrStatus.Reason)}
	details := err.ErrStatus.Details.DeepCopy()
	if details != nil {
		for i, cause := range details.Causes {
			message, details.Causes[i].Message = append(message, strings.TrimSpace(cause.Field+" "+string(cause.Type))), ""
		}
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    err.ErrStatus.Code,
		Reason:  err.ErrStatus.Reason,
		Details: details,
		Message: strings.Join(message, ", ") + " (the server's words are withheld, as they may quote a secret value)",
	}}
}

func secretValues(versions []content.Map) (values []string) {
	for _, secret := range versions {
		for _, field := range []string{"data", "stringData"} {
			for _, value := range content.AsMap(secret[field]) {
				text := fmt.Sprint(value)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
					text = string(decoded)
				}
				values = append(values, text)
			}
		}
	}
	return values
}
