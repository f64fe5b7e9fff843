// Package dryrun lets a program run against a cluster and change nothing. Below the client, it turns each write into
// a dry run, and answers later requests for that object as if the write had been made.
package dryrun

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
)

// Guard is shared by all the clients of a program.
type Guard struct {
	// OnDeniedWatch is given each watch that the role does not allow, for which an informer would only retry.
	OnDeniedWatch func(error)

	mu      sync.Mutex
	current *Session
	schemas schemas
	secrets secretValues
}

type sessionKey struct{}

// Begin starts a session. It has the requests that are made under the returned context,
// and until the next one begins, those that are made under a context of no session.
func (g *Guard) Begin(ctx context.Context) (context.Context, *Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.current = &Session{schemas: &g.schemas}
	return context.WithValue(ctx, sessionKey{}, g.current), g.current
}

func (g *Guard) sessionOf(ctx context.Context) *Session {
	if s, ok := ctx.Value(sessionKey{}).(*Session); ok {
		return s
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.current
}

// Wrap is for rest.Config's method of that name. A session must have begun.
func (g *Guard) Wrap(next http.RoundTripper) http.RoundTripper {
	if _, isWrapped := next.(transport); isWrapped {
		return next
	}
	return transport{g, next}
}

type transport struct {
	guard *Guard
	next  http.RoundTripper
}

var errNoDryRun = errors.New("a diff does not send this request, as it has no dry run")

func (t transport) RoundTrip(original *http.Request) (*http.Response, error) {
	r, err := newRequest(original, t.next)
	session := t.guard.sessionOf(original.Context())
	var answer reply
	if r.isOfSecrets() {
		t.guard.secrets.learn(r.fields)
	}
	r.secrets = &t.guard.secrets
	switch {
	case err != nil:
		return nil, err
	case r.Header.Get("Upgrade") != "" || slices.Contains([]string{"exec", "attach", "portforward", "proxy"}, r.subresource):
		return nil, errNoDryRun
	case r.Method == http.MethodGet:
		if answer, isWritten := session.read(r); isWritten {
			return answer.response(original)
		}
		return t.read(r)
	case r.resource == "":
		return nil, errNoDryRun
	case r.resource == "events" || r.group == "authentication.k8s.io" || r.group == "authorization.k8s.io": // no state of the cluster
		answer, err = r.send()
	default:
		answer, err = session.write(r)
	}
	if err != nil {
		return nil, err
	}
	return answer.response(original)
}

func (t transport) read(r request) (*http.Response, error) {
	original := r.Request
	hasValues := r.isOfSecrets() && !strings.Contains(r.Header.Get("Accept"), ";as=") // Otherwise it asks for metadata.
	if hasValues {
		original = original.Clone(original.Context())
		original.Header.Set("Accept", runtime.ContentTypeJSON)
	}
	response, err := t.next.RoundTrip(original)
	if err == nil && hasValues && response.StatusCode == http.StatusOK {
		response.Body = &learningBody{Closer: response.Body, decoder: json.NewDecoder(response.Body), secrets: r.secrets}
	}
	if err != nil || response.StatusCode != http.StatusForbidden || !original.URL.Query().Has("watch") {
		return response, err
	}
	data, err := io.ReadAll(response.Body)
	err = errors.Join(err, response.Body.Close())
	response.Body = io.NopCloser(bytes.NewReader(data))
	fields, _ := decode(response.Header.Get("Content-Type"), data)
	if denial := (reply{response.StatusCode, fields}).err(); apierrors.IsForbidden(denial) {
		t.guard.OnDeniedWatch(denial)
	}
	return response, err
}
