// Package undecodable keeps one custom resource that its Go type cannot hold from stopping all the others.
//
// The API server stores values such as 5000000000 for an int32, or "soon" for a duration. An informer decodes a whole
// list at once, so with one such object it would never fill its cache.
package undecodable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Filter takes such objects out of the lists and watches of informers, and logs them. It is safe for concurrent use.
type Filter struct {
	scheme *runtime.Scheme
	next   http.RoundTripper

	mu   sync.RWMutex
	errs map[server.Target]error
}

// NewFilter returns a Filter, and a copy of the client that uses it.
func NewFilter(scheme *runtime.Scheme, httpClient *http.Client) (*Filter, *http.Client) {
	f := &Filter{scheme: scheme, next: httpClient.Transport, errs: map[server.Target]error{}}
	if f.next == nil {
		f.next = http.DefaultTransport
	}
	filtered := *httpClient
	filtered.Transport = f
	return f, &filtered
}

// Errors returns the objects that are left out now, each with the cause.
func (f *Filter) Errors() map[server.Target]error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return maps.Clone(f.errs)
}

func (f *Filter) isLeftOut(t server.Target) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.errs[t] != nil
}

// RoundTrip implements http.RoundTripper.
func (f *Filter) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := f.next.RoundTrip(req)
	if err != nil || response.StatusCode != http.StatusOK || !hasCustomResources(req, response) {
		return response, err
	}
	if req.URL.Query().Has("watch") {
		response.Body = &eventStream{Closer: response.Body, filter: f, decoder: json.NewDecoder(response.Body)}
		return response, nil
	}
	defer func(original io.Closer) { _ = original.Close() }(response.Body)
	list, err := f.filterList(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(list))
	response.ContentLength = int64(len(list))
	return response, nil
}

// hasCustomResources is false for built-in kinds, since the server stores those through the same Go types.
func hasCustomResources(req *http.Request, response *http.Response) bool {
	_, path, hasGroup := strings.Cut(req.URL.Path, "/apis/")
	group, _, _ := strings.Cut(path, "/")
	isJSON := strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeJSON)
	return hasGroup && isJSON && !server.IsBuiltin(group)
}

func (f *Filter) filterList(body io.Reader) ([]byte, error) {
	var list struct {
		metav1.TypeMeta
		Metadata json.RawMessage   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	original, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(original, &list); err != nil {
		return nil, err
	}
	var kept []json.RawMessage
	for _, item := range list.Items {
		if f.canDecode(item) {
			kept = append(kept, item)
		}
	}
	if len(kept) == len(list.Items) {
		return original, nil
	}
	list.Items = kept
	return json.Marshal(list)
}

// identity is as much of an object as any Go type can decode.
type identity struct {
	metav1.TypeMeta
	Metadata struct {
		Namespace       string `json:"namespace,omitempty"`
		Name            string `json:"name"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
}

func (id identity) target() server.Target {
	key := client.ObjectKey{Namespace: id.Metadata.Namespace, Name: id.Metadata.Name}
	return server.Target{GVK: id.GroupVersionKind(), NamespacedName: key}
}

// canDecode also notes its answer. A kind that has no Go type is read as unstructured, which holds anything.
func (f *Filter) canDecode(object json.RawMessage) bool {
	var id identity
	if json.Unmarshal(object, &id) != nil {
		return true // The informer reports a reply that is no object.
	}
	typed, err := f.scheme.New(id.GroupVersionKind())
	if err != nil {
		return true
	}
	if err := utiljson.Unmarshal(object, typed); err != nil {
		f.leaveOut(id.target(), err)
		return false
	}
	f.forget(id.target())
	return true
}

func (f *Filter) leaveOut(t server.Target, cause error) {
	logf.Log.Error(cause, "The object has a value that its Go type cannot hold, and is ignored until that is corrected", "object", t.String())
	f.mu.Lock()
	defer f.mu.Unlock()
	f.errs[t] = fmt.Errorf("%s cannot be read: %w", t, cause)
}

func (f *Filter) forget(t server.Target) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.errs, t)
}

// eventStream is the body of a watch, without the events that cannot be decoded.
type eventStream struct {
	io.Closer
	filter  *Filter
	decoder *json.Decoder
	unread  bytes.Buffer
}

func (s *eventStream) Read(p []byte) (int, error) {
	for s.unread.Len() == 0 {
		if err := s.readEvent(); err != nil {
			return 0, err
		}
	}
	return s.unread.Read(p)
}

func (s *eventStream) readEvent() error {
	var event metav1.WatchEvent
	if err := s.decoder.Decode(&event); err != nil {
		return err
	}
	if s.filter.canDecode(event.Object.Raw) {
		return json.NewEncoder(&s.unread).Encode(event)
	}
	if watch.EventType(event.Type) != watch.Deleted {
		return nil
	}
	// The cache may hold an earlier version, and the object's name is enough to remove that.
	var id identity
	if err := json.Unmarshal(event.Object.Raw, &id); err != nil {
		return err
	}
	s.filter.forget(id.target())
	event.Object.Raw, _ = json.Marshal(id) // This cannot fail for strings.
	return json.NewEncoder(&s.unread).Encode(event)
}
