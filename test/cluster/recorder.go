package cluster

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Request is one request as it went over the wire.
type Request struct {
	Method, Path string
	Selector     string // of labels
	DryRun       bool
	Watch        bool
	Body         []byte
	Status       int
}

// IsWrite reports whether the request asks to change an object. Events do not count.
func (r Request) IsWrite() bool {
	return r.Method != http.MethodGet && !r.DryRun && !strings.HasSuffix(r.Path, "/events") &&
		!strings.Contains(r.Path, "/events/")
}

// Recorder notes requests at the transport, where the code under test has no say.
type Recorder struct {
	mu       sync.Mutex
	requests []Request
	gate     func(Request) error
	watches  []*watchBody
}

// Wrap returns a copy of config whose requests are recorded.
func (r *Recorder) Wrap(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return recording{r, next} })
	return config
}

// SetGate has gate called before each request. A request for which it returns an error is not sent.
func (r *Recorder) SetGate(gate func(Request) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gate = gate
}

// Reset forgets the requests so far.
func (r *Recorder) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = nil
}

// Requests returns the requests since the last Reset.
func (r *Recorder) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Writes returns those that asked for a change, whether or not they got it.
func (r *Recorder) Writes() []Request {
	return slices.DeleteFunc(r.Requests(), func(request Request) bool { return !request.IsWrite() })
}

// OpenWatches returns the watches that have not ended, also those from before the last Reset.
func (r *Recorder) OpenWatches() (open []Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, body := range r.watches {
		if !body.isClosed.Load() {
			open = append(open, body.request)
		}
	}
	return open
}

type watchBody struct {
	io.ReadCloser
	request  Request
	isClosed atomic.Bool
}

func (b *watchBody) Close() error {
	b.isClosed.Store(true)
	return b.ReadCloser.Close()
}

type recording struct {
	*Recorder
	next http.RoundTripper
}

// ReadRequest describes a request. It also returns a copy whose body can still be sent.
func ReadRequest(req *http.Request) (Request, *http.Request, error) {
	query := req.URL.Query()
	request := Request{Method: req.Method, Path: req.URL.Path, Selector: query.Get("labelSelector"), DryRun: query.Has("dryRun"), Watch: query.Has("watch")}
	if req.Body != nil {
		var err error
		if request.Body, err = io.ReadAll(req.Body); err != nil {
			return request, nil, err
		}
		if req.Method == http.MethodDelete { // whose options are its body
			request.DryRun = request.DryRun || bytes.Contains(request.Body, []byte(`"dryRun"`))
		}
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader(request.Body))
	}
	return request, req, nil
}

func (r recording) RoundTrip(req *http.Request) (*http.Response, error) {
	request, req, err := ReadRequest(req)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	gate := r.gate
	r.mu.Unlock()
	if gate != nil {
		if err := gate(request); err != nil {
			return nil, err
		}
	}
	response, err := r.next.RoundTrip(req)
	if err == nil {
		request.Status = response.StatusCode
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.requests = append(r.requests, request); err == nil && request.Watch {
		body := &watchBody{ReadCloser: response.Body, request: request}
		response.Body, r.watches = body, append(r.watches, body)
	}
	return response, err
}
