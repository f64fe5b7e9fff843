package applytest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/golden"
)

// recorder sees each request of the reconciler, and can make one of its writes fail.
type recorder struct {
	next  http.RoundTripper
	admin client.Client

	mu      sync.Mutex
	writes  []string
	objects []*unstructured.Unstructured
	fault   fault
}

// fault is a write that is to fail.
type fault struct {
	// countdown is 1 for the next write, and 0 for none.
	countdown int
	// isStored is true if the server gets the write, and only its reply is lost.
	isStored bool
	// request is set once it has failed.
	request string
}

var (
	errInjected = errors.New("the test made this write fail")
	inNamespace = regexp.MustCompile(`/namespaces/([^/]+)/`)
)

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet || req.URL.Query().Has("dryRun") {
		return r.next.RoundTrip(req)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes = append(r.writes, req.Method+" "+req.URL.Path)
	fails := r.fault.countdown == 1
	if r.fault.countdown = max(r.fault.countdown-1, 0); fails {
		r.fault.request = r.writes[len(r.writes)-1]
	}
	if fails && !r.fault.isStored {
		return nil, errInjected
	}
	if match := inNamespace.FindStringSubmatch(req.URL.Path); match != nil { // A sample may name any namespace.
		_ = r.admin.Create(req.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: match[1]}}) // The namespace usually exists already.
	}
	resp, err := r.next.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusCreated {
		err = r.noteCreated(resp)
	}
	if err == nil && fails {
		return nil, errors.Join(errInjected, resp.Body.Close())
	}
	return resp, err
}

func (r *recorder) noteCreated(resp *http.Response) error {
	body, err := io.ReadAll(resp.Body)
	err = errors.Join(err, resp.Body.Close())
	resp.Body = io.NopCloser(bytes.NewReader(body))
	obj := &unstructured.Unstructured{}
	isKnown := func(other *unstructured.Unstructured) bool {
		return golden.Name(other.Object) == golden.Name(obj.Object)
	}
	if obj.UnmarshalJSON(body) == nil && obj.GetUID() != "" && obj.GetKind() != "Event" && !slices.ContainsFunc(r.objects, isKnown) {
		r.objects = append(r.objects, obj)
	}
	return err
}

func (r *recorder) takeWrites() (writes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	writes, r.writes = r.writes, nil
	return writes
}

func (r *recorder) createdObjects() []*unstructured.Unstructured {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.objects)
}

func (r *recorder) takeCreatedObjects() (objects []*unstructured.Unstructured) {
	r.mu.Lock()
	defer r.mu.Unlock()
	objects, r.objects = r.objects, nil
	return objects
}

func (r *recorder) addCreatedObjects(objects []*unstructured.Unstructured) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.objects = append(r.objects, objects...)
}

// setFault returns the previous fault.
func (r *recorder) setFault(next fault) (last fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, r.fault = r.fault, next
	return last
}
