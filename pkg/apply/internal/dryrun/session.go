package dryrun

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Session is the writes of one reconcile.
type Session struct {
	schemas *schemas
	mu      sync.Mutex
	objects []*Object
	writes  int64
}

// Object is what would become of one that a session writes to.
type Object struct {
	corev1.ObjectReference
	// Subresource is set if this is a request such as an eviction, or a scale, and not the object itself.
	Subresource string
	// Before and After are nil where there is no object.
	Before, After *unstructured.Unstructured
	// WasDeleted stays true for one that is made again.
	WasDeleted, KeepsDependents bool
	// Writers are the field managers that the session wrote as.
	Writers []string
	// Refusal is the error of the last write, if that failed, and Sent is that write's body.
	Refusal error
	Sent    content.Map
	// Unsent is the method of a request that was not sent, since its API may not honour a dry run.
	Unsent string
	// IsStale is true if someone changed the object during the session.
	IsStale bool

	key       string
	isWritten bool
}

// Objects returns them in the order of their first writes.
func (s *Session) Objects() (all []Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.objects {
		all = append(all, *o)
	}
	return all
}

func keyOf(r request) string { return path.Join(r.collection, r.name, r.subresource) }

func (s *Session) find(key string) *Object {
	if i := slices.IndexFunc(s.objects, func(o *Object) bool { return o.key == key }); i >= 0 {
		return s.objects[i]
	}
	return nil
}

// read answers for an object that the session has written. Lists and watches do not show those, like a cache that lags.
func (s *Session) read(r request) (answer reply, isWritten bool) {
	if r.name == "" || r.query.Has("watch") {
		return answer, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch o := s.find(keyOf(r)); {
	case o == nil || !o.isWritten:
		return answer, false
	case o.After == nil:
		return failure(apierrors.NewNotFound(r.groupResource(), r.name)), true
	default:
		return success(o.After), true
	}
}

func (s *Session) write(r request) (reply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.schemas.honoursDryRun(r) {
		return s.pretend(r), nil
	} else if r.method == http.MethodDelete && r.name == "" {
		return s.deleteCollection(r)
	}
	r.name = cmp.Or(r.name, r.object().GetName())
	o, err := s.open(r)
	if err != nil {
		return reply{}, err
	}
	var answer reply
	if owner := s.find(path.Join(r.collection, r.name)); r.subresource != "" && owner != nil && owner.isWritten {
		answer, err = s.sendToSubresource(r, owner)
	} else if r.subresource == "" && o.isWritten {
		answer, err = s.replay(r, o)
	} else {
		answer, err = r.send()
	}
	if err != nil {
		return answer, err
	}
	if r.fields["kind"] != nil && o.After == nil && s.lacksOnlyNewObject(answer.err()) {
		answer = success(r.object())
	}
	if !r.isDryRun() {
		s.record(r, o, answer)
	}
	return answer, nil
}

// pretend notes a request that must not be sent, and answers as if it had succeeded.
func (s *Session) pretend(r request) reply {
	if !r.isDryRun() {
		s.objects = append(s.objects, &Object{Subresource: r.subresource, Unsent: r.method, ObjectReference: corev1.ObjectReference{
			APIVersion: schema.GroupVersion{Group: r.group, Version: r.version}.String(), Kind: cmp.Or(r.object().GetKind(), r.resource),
			Namespace: r.namespace, Name: cmp.Or(r.name, r.object().GetName()),
		}})
	}
	if r.method != http.MethodDelete && r.fields["kind"] != nil {
		return success(r.object())
	} else if stored, _ := readStored(r); stored != nil && r.name != "" && r.subresource == "" {
		return success(stored)
	}
	return reply{http.StatusOK, content.Map{"apiVersion": "v1", "kind": "Status", "status": "Success"}}
}

// open returns the session's entry for an object, which starts as the server has it.
func (s *Session) open(r request) (*Object, error) {
	o := s.find(keyOf(r))
	if o == nil || r.name == "" {
		o = &Object{key: keyOf(r), Subresource: r.subresource, ObjectReference: corev1.ObjectReference{
			APIVersion: schema.GroupVersion{Group: r.group, Version: r.version}.String(), Kind: cmp.Or(r.object().GetKind(), r.resource),
			Namespace: r.namespace, Name: r.name,
		}}
		s.objects = append(s.objects, o)
	}
	if o.After != nil || o.isWritten || r.method == http.MethodPost || r.subresource != "" && r.subresource != "scale" {
		return o, nil
	}
	stored, err := readStored(r)
	if o.Refusal = err; err == nil && stored != nil {
		o.Before, o.After, o.Kind = stored, stored, stored.GetKind()
	}
	return o, err
}

// readStored returns nil if there is no such object.
func readStored(r request) (*unstructured.Unstructured, error) {
	answer, err := r.get(keyOf(r), nil)
	if err == nil && answer.code == http.StatusForbidden && r.subresource == "" { // A role that serves a cache may lack get.
		if list, err := r.get(r.collection, url.Values{"fieldSelector": {"metadata.name=" + r.name}}); err == nil && list.err() == nil {
			return append(itemsOf(list), nil)[0], nil
		}
	}
	if err != nil || answer.code == http.StatusNotFound {
		return nil, err
	}
	return answer.object(), answer.err()
}

func itemsOf(list reply) (items []*unstructured.Unstructured) {
	for _, fields := range content.AsList(list.fields["items"]) {
		item := &unstructured.Unstructured{Object: content.AsMap(fields)}
		item.SetAPIVersion(list.object().GetAPIVersion())
		item.SetKind(strings.TrimSuffix(list.object().GetKind(), "List"))
		items = append(items, item)
	}
	return items
}

// lacksOnlyNewObject reports whether the server misses an object that the session has made, as a RoleBinding's Role.
func (s *Session) lacksOnlyNewObject(err error) bool {
	return err != nil && slices.ContainsFunc(s.objects, func(o *Object) bool {
		return o.Before == nil && o.After != nil &&
			(regexp.MustCompile(`(?i)\b`+regexp.QuoteMeta(o.Kind)+`\S* "`+regexp.QuoteMeta(o.Name)+`" not found`).MatchString(err.Error()) ||
				apierrors.IsNotFound(err) && strings.HasSuffix(err.Error(), `"`+o.Name+`" not found`))
	})
}

// record gives the reply a resourceVersion that is newer than any, if it is a change.
func (s *Session) record(r request, o *Object, answer reply) {
	o.Sent, o.Refusal, o.IsStale = r.fields, answer.err(), o.IsStale && answer.err() == nil
	stored := answer.object()
	switch {
	case r.method == http.MethodDelete && apierrors.IsNotFound(o.Refusal), apierrors.IsAlreadyExists(o.Refusal), isCreateGuard(r, o.Refusal):
		o.Refusal = nil // Code asks in this way whether the object exists.
	case o.Refusal != nil:
		o.IsStale = apierrors.IsConflict(o.Refusal)
	case r.method == http.MethodDelete:
		o.After, o.WasDeleted, o.isWritten = nil, true, true
		o.KeepsDependents = r.fields["propagationPolicy"] == "Orphan"
	case r.subresource != "":
		o.After = stored
	case o.After == nil || !reflect.DeepEqual(o.After.Object, stored.Object):
		o.IsStale = o.IsStale || !o.isWritten && o.Before != nil && o.Before.GetResourceVersion() != stored.GetResourceVersion()
		s.writes, o.Writers = s.writes+1, append(o.Writers, managerOf(r))
		stored.SetResourceVersion(strconv.FormatInt(math.MaxInt64/2+s.writes, 10))
		o.After, o.isWritten, o.Name, o.key = stored, true, stored.GetName(), path.Join(r.collection, stored.GetName())
	}
}

// isCreateGuard reports whether a conflict is for a resourceVersion that no object has, with which an apply only creates.
func isCreateGuard(r request, err error) bool {
	return apierrors.IsConflict(err) && slices.Contains([]string{"1", strconv.FormatInt(math.MaxInt64, 10)}, r.object().GetResourceVersion())
}

func (s *Session) deleteCollection(r request) (reply, error) {
	answer, err := r.send()
	if err != nil || r.isDryRun() {
		return answer, err
	}
	for _, item := range itemsOf(answer) {
		r.name = item.GetName()
		o, err := s.open(r)
		if err != nil {
			return answer, err
		}
		s.record(r, o, answer)
	}
	return answer, nil
}
