package simulation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

// write is a request of the operator's that changes an object, or would if it were no dry run.
type write struct {
	cluster.Request
	resource, name string
	// parent is the name of the parent that the object is, or belongs to.
	parent string
}

var (
	objectPath = regexp.MustCompile(`/namespaces/[^/]+/([^/]+)/?([^/]*)`)
	parentName = regexp.MustCompile(`db\d`)
)

func newWrite(request cluster.Request) write {
	match := objectPath.FindStringSubmatch(request.Path)
	if match == nil {
		return write{Request: request}
	}
	return write{Request: request, resource: match[1], name: match[2], parent: parentName.FindString(match[2])}
}

func (w write) String() string { return w.Method + " " + path.Join(w.resource, w.name) }

// refusal is a policy that denies one sort of write.
type refusal struct {
	method, resource string
	code             int
}

// breakdown makes one write fail, either before the server gets it or after.
type breakdown struct {
	countdown        int
	isStored, isKill bool
}

// network stands between the operator and the API server. It shows each write to the invariants, and makes the faults that events ask for.
type network struct {
	world *world
	next  http.RoundTripper

	mu        sync.Mutex
	refusal   refusal
	breakdown breakdown
	// stale names the watches that deliver nothing: those of "parents", of "children", or none.
	stale                  string
	lastWrite, lastRefusal time.Time
	// interruptions counts the faults after which a reconcile may be half done.
	interruptions int
}

// locked calls a function that reads or sets the network's fields.
func (n *network) locked(access func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	access()
}

func (n *network) setStale(watches string) { n.locked(func() { n.stale = watches }) }

func (n *network) noteInterruption() { n.locked(func() { n.interruptions++ }) }

func (n *network) sinceLastWrite() (since time.Duration) {
	n.locked(func() { since = time.Since(n.lastWrite) })
	return since
}

// RoundTrip implements http.RoundTripper.
func (n *network) RoundTrip(req *http.Request) (*http.Response, error) {
	request, req, err := cluster.ReadRequest(req)
	if err != nil {
		return nil, err
	}
	w := newWrite(request)
	if code := n.refuse(w); code != 0 {
		n.world.logf("REFUSED %s", w)
		return denial(req, code), nil
	}
	if w.IsWrite() {
		return n.sendWrite(req, w)
	}
	if w.resource == "pods" && w.Method == http.MethodGet {
		n.world.notePodList(parentName.FindString(w.Selector))
	}
	response, err := n.next.RoundTrip(req)
	if err == nil && w.Watch {
		response.Body = &delayedWatch{response.Body, n, w.resource == "databases"}
	}
	return response, err
}

// refuse returns the status code of a policy's denial, or zero. A dry run of a creation counts as the apply that it stands for.
func (n *network) refuse(w write) (code int) {
	n.locked(func() {
		if strings.Replace(w.Method, http.MethodPost, http.MethodPatch, 1) == n.refusal.method && w.resource == n.refusal.resource {
			n.lastRefusal = time.Now()
			code = n.refusal.code
		}
	})
	return code
}

func (n *network) sendWrite(req *http.Request, w write) (response *http.Response, err error) {
	var due *breakdown
	n.locked(func() {
		n.lastWrite = time.Now()
		n.breakdown.countdown--
		if n.breakdown.countdown == 0 {
			n.interruptions++
			due = new(n.breakdown)
		}
	})
	if due == nil || due.isStored {
		n.world.checkWrite(w)
		if response, err = n.next.RoundTrip(req); err != nil {
			return nil, err
		}
		n.world.logf("WRITE %s: %d", w, response.StatusCode)
	}
	if due == nil {
		return response, nil
	}
	n.world.logf("BROKEN %s: %+v", w, *due)
	if response != nil {
		_ = response.Body.Close()
	}
	if due.isKill {
		err = n.world.operator.restart()
	}
	return nil, errors.Join(err, errors.New("the connection broke"))
}

func denial(req *http.Request, code int) *http.Response {
	status := apierrors.NewGenericServerResponse(code, req.Method, schema.GroupResource{}, "", "", 0, false).Status()
	status.Kind, status.APIVersion, status.Message = "Status", "v1", fmt.Sprintf("a policy denied the request with the code %d", code)
	body, _ := json.Marshal(status) // This cannot fail for strings and numbers.
	return &http.Response{
		StatusCode: code, Request: req, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}

// delayedWatch holds back what it has read for as long as its cache is to be stale.
type delayedWatch struct {
	io.ReadCloser
	network     *network
	isOfParents bool
}

func (d *delayedWatch) Read(p []byte) (int, error) {
	count, err := d.ReadCloser.Read(p)
	for d.isStale() {
		time.Sleep(10 * time.Millisecond)
	}
	return count, err
}

func (d *delayedWatch) isStale() (isStale bool) {
	d.network.locked(func() { isStale = d.network.stale != "" && (d.network.stale == "parents") == d.isOfParents })
	return isStale
}
