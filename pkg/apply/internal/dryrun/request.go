package dryrun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// request is one of a client's, which can be changed and sent.
type request struct {
	*http.Request
	next    http.RoundTripper
	secrets *secretValues

	// root is the server's path, and collection that of the resource. There is no resource unless it is one of the API.
	root, collection                                       string
	group, version, resource, namespace, name, subresource string

	method, contentType string
	query               url.Values
	fields              content.Map // the body, unless it is a JSON patch
	operations          []byte      // the body of a JSON patch
}

var apiPath = regexp.MustCompile(`^((.*?)/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))?/([^/]+))(?:/([^/]+)(?:/([^/]+).*)?)?/?$`)

func newRequest(original *http.Request, next http.RoundTripper) (r request, err error) {
	r = request{Request: original, next: next, method: original.Method, query: original.URL.Query(), contentType: original.Header.Get("Content-Type")}
	if m := apiPath.FindStringSubmatch(original.URL.Path); m != nil {
		r.collection, r.root, r.group, r.version, r.namespace, r.resource, r.name, r.subresource = m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8]
	}
	if r.group == "" && (r.resource == "status" || r.resource == "finalize") { // of a Namespace
		r.collection, r.resource, r.namespace, r.name, r.subresource = path.Dir(path.Dir(r.collection)), "namespaces", "", r.namespace, r.resource
	}
	if original.Body == nil || r.method == http.MethodGet {
		return r, nil
	}
	data, err := io.ReadAll(original.Body)
	if err = errors.Join(err, original.Body.Close()); err != nil || r.contentType == string(types.JSONPatchType) {
		r.operations = data
		return r, err
	}
	if r.fields, err = decode(r.contentType, data); r.method != http.MethodPatch {
		r.contentType = runtime.ContentTypeJSON
	}
	return r, err
}

// protobufDecoder knows the kinds that clients send in that format.
var protobufDecoder = sync.OnceValue(func() runtime.Decoder {
	known := runtime.NewScheme()
	utilruntime.Must(errors.Join(scheme.AddToScheme(known), apiextensionsv1.AddToScheme(known)))
	return serializer.NewCodecFactory(known).UniversalDeserializer()
})

func decode(contentType string, data []byte) (fields content.Map, err error) {
	if !strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		return fields, utilyaml.Unmarshal(data, &fields)
	}
	obj, _, err := protobufDecoder().Decode(data, nil, nil)
	if err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
}

func (r request) object() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: r.fields}
}

func (r request) isOfSecrets() bool { return r.group == "" && r.resource == "secrets" }

func (r request) isApply() bool { return r.contentType == string(types.ApplyYAMLPatchType) }

// isDryRun reports whether the client itself asks for one.
func (r request) isDryRun() bool {
	return r.query.Has("dryRun") || r.method == http.MethodDelete && r.fields["dryRun"] != nil
}

// managerOf returns the name that the server would note in managedFields.
func managerOf(r request) string {
	program, _, _ := strings.Cut(r.UserAgent(), "/")
	return cmp.Or(r.query.Get("fieldManager"), program)
}

func (r request) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.group, Resource: r.resource}
}

// send is the one way by which anything but a read reaches the server, and makes a dry run of it.
func (r request) send() (reply, error) {
	query := url.Values{}
	maps.Copy(query, r.query)
	query.Set("dryRun", metav1.DryRunAll)
	if r.method == http.MethodDelete { // whose query the server ignores if it has a body
		options := content.Map{}
		maps.Copy(options, r.fields)
		options["dryRun"], r.fields, r.contentType = content.List{metav1.DryRunAll}, options, runtime.ContentTypeJSON
	}
	body := r.operations
	if body == nil {
		body, _ = json.Marshal(r.fields) // These were decoded from JSON.
	}
	target := r.collection
	if r.method != http.MethodPost || r.subresource != "" {
		target = path.Join(r.collection, r.name, r.subresource)
	}
	return r.do(r.method, target, query, body)
}

// get reads with the client's own credentials.
func (r request) get(target string, query url.Values) (reply, error) {
	return r.do(http.MethodGet, target, query, nil)
}

func (r request) do(method, target string, query url.Values, body []byte) (reply, error) {
	address := *r.URL
	address.Path, address.RawPath, address.RawQuery = target, "", query.Encode()
	out, err := http.NewRequestWithContext(r.Context(), method, address.String(), bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	out.Header = r.Header.Clone()
	out.Header.Set("Accept", runtime.ContentTypeJSON)
	out.Header.Set("Content-Type", r.contentType)
	response, err := r.next.RoundTrip(out)
	if err != nil {
		return reply{}, err
	}
	data, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return reply{}, err
	}
	fields, err := decode(runtime.ContentTypeJSON, data)
	if err != nil {
		return failure(apierrors.NewGenericServerResponse(response.StatusCode, method, r.groupResource(), r.name, string(data), 0, true)), nil
	}
	if r.isOfSecrets() {
		r.secrets.learn(fields)
	}
	return reply{response.StatusCode, fields}, nil
}

// reply is an object, or the status of a failure.
type reply struct {
	code   int
	fields content.Map
}

func success(obj *unstructured.Unstructured) reply { return reply{http.StatusOK, obj.Object} }

func failure(err *apierrors.StatusError) reply {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&status) // This cannot fail for this type.
	return reply{int(status.Code), fields}
}

func (a reply) object() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: a.fields}
}

func (a reply) err() error {
	if a.code < http.StatusMultipleChoices {
		return nil
	}
	return apierrors.FromObject(a.object())
}

func (a reply) response(to *http.Request) (*http.Response, error) {
	data, err := json.Marshal(a.fields)
	return &http.Response{
		StatusCode: a.code, Request: to, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(data)),
	}, err
}
