package apply

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const secretData = "data"

func (r *request) isSecret() bool { return r.gvk.Group == "" && r.gvk.Kind == "Secret" }

// foldStringData sends stringData as data. Nobody would own the keys that the server copies
// from one to the other, so one that is dropped would stay.
func foldStringData(req *request) error {
	if !req.isSecret() {
		return nil
	}
	for key, member := range asMap(req.content.Object["stringData"]) {
		text, isText := member.(string)
		encoded := base64.StdEncoding.EncodeToString([]byte(text))
		if !isText || unstructured.SetNestedField(req.content.Object, encoded, secretData, key) != nil {
			return because(ReasonInvalid, errors.New("stringData."+key+" is not a string, or data is not a map"))
		}
	}
	delete(req.content.Object, "stringData")
	return nil
}

// withoutSecretValues is what may be hashed: a hash would let a reader of metadata guess the values.
func withoutSecretValues(req *request) jsonMap {
	if !req.isSecret() {
		return req.content.Object
	}
	content := maps.Clone(req.content.Object)
	content[secretData] = slices.Sorted(maps.Keys(asMap(content[secretData])))
	return content
}

func secretValuesMatch(req *request, live jsonMap) bool {
	for key, want := range asMap(req.content.Object[secretData]) {
		if req.isSecret() && !equal(want, asMap(live[secretData])[key]) {
			return false
		}
	}
	return true
}

// redact replaces an error that quotes a value of a Secret, as that of an admission policy may.
func redact(req *request, err error) error {
	status, fromServer := as[*apierrors.StatusError](err)
	if !fromServer || !req.isSecret() || req.content == nil {
		return err
	}
	values := slices.Collect(maps.Values(asMap(req.content.Object[secretData])))
	if live, ok := req.live.(*corev1.Secret); ok {
		for _, data := range live.Data {
			values = append(values, base64.StdEncoding.EncodeToString(data))
		}
	}
	quotes := func(member jsonValue) bool {
		encoded, isText := member.(string)
		plain, _ := base64.StdEncoding.DecodeString(encoded)
		if !isText || strings.ContainsAny(string(plain), "\"\\\n") {
			return true // it would be quoted in a form that cannot be foreseen
		}
		return encoded != "" && (strings.Contains(err.Error(), encoded) || strings.Contains(err.Error(), string(plain)))
	}
	if !slices.ContainsFunc(values, quotes) {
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
