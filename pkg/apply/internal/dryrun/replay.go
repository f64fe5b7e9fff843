package dryrun

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// replay answers a write that follows another to the same object, of which the server knows nothing.
func (s *Session) replay(r request, o *Object) (reply, error) {
	isStored := o.Before != nil && !o.WasDeleted
	switch isCreate := r.method == http.MethodPost; {
	case o.After == nil && (isCreate || r.isApply()):
		return createAgain(r)
	case o.After == nil:
		return failure(apierrors.NewNotFound(r.groupResource(), r.name)), nil
	case isCreate:
		return failure(apierrors.NewAlreadyExists(r.groupResource(), r.name)), nil
	case r.method == http.MethodDelete && isStored:
		r.fields = nil // whose preconditions are of the session's object
		return r.send()
	case r.method == http.MethodDelete:
		return success(o.After), nil
	}

	wanted, err := s.schemas.merge(r, o.After)
	if status, isRefusal := err.(*apierrors.StatusError); isRefusal { //nolint:errorlint // the field manager does not wrap it
		return failure(status), nil
	} else if err != nil {
		return reply{}, err
	}
	if version := wanted.GetResourceVersion(); version != "" && version != o.After.GetResourceVersion() {
		return failure(apierrors.NewConflict(r.groupResource(), r.name, errors.New("the object has been modified"))), nil
	}
	answer := success(wanted)
	if isStored {
		if answer, err = sendAsOneWrite(r, o.Before, wanted.DeepCopy()); err != nil || answer.err() != nil {
			return answer, err
		}
	}
	answer.object().SetResourceVersion(o.After.GetResourceVersion())
	answer.object().SetManagedFields(wanted.GetManagedFields())
	return answer, nil
}

// sendAsOneWrite has the server default, admit and validate the outcome of several writes, with the verb of the last.
func sendAsOneWrite(r request, stored, wanted *unstructured.Unstructured) (reply, error) {
	wanted.SetResourceVersion(stored.GetResourceVersion())
	wanted.SetManagedFields(stored.GetManagedFields())
	r.query, r.fields = url.Values{"fieldManager": {managerOf(r)}}, wanted.Object
	if r.method == http.MethodPut {
		return r.send()
	}
	from, fromErr := json.Marshal(stored.Object)
	to, toErr := json.Marshal(wanted.Object)
	operations, diffErr := jsonpatch.CreatePatch(from, to)
	data, err := json.Marshal(append(operations, jsonpatch.NewOperation("replace", "/metadata/resourceVersion", stored.GetResourceVersion())))
	if err := errors.Join(fromErr, toErr, diffErr, err); err != nil {
		return reply{}, err
	}
	r.contentType, r.operations = string(types.JSONPatchType), data
	return r.send()
}

// createAgain tries an object that the session has deleted under another name, since the server still has it.
func createAgain(r request) (reply, error) {
	name, alias, stated := r.name, "diff-"+ownership.Digest([]byte(r.name))[:10], r.object()
	r.name, r.fields = alias, runtime.DeepCopyJSON(r.fields)
	r.object().SetName(alias)
	answer, err := r.send()
	if err != nil {
		return answer, err
	} else if apierrors.IsInvalid(answer.err()) && strings.Contains(answer.err().Error(), "already allocated") { // to the one that is deleted
		return success(stated), nil
	}
	data, _ := json.Marshal(answer.fields) // These were decoded from JSON.
	answer.fields, err = decode(runtime.ContentTypeJSON, []byte(strings.ReplaceAll(string(data), alias, name)))
	return answer, err
}

// sendToSubresource is for an object that the session has written, whose resourceVersion the server does not know.
func (s *Session) sendToSubresource(r request, owner *Object) (reply, error) {
	switch {
	case owner.After == nil:
		return failure(apierrors.NewNotFound(r.groupResource(), r.name)), nil
	case owner.Before == nil || owner.WasDeleted:
		return success(owner.After), nil
	case r.operations != nil:
		r.operations = []byte(strings.ReplaceAll(string(r.operations), owner.After.GetResourceVersion(), owner.Before.GetResourceVersion()))
	case r.object().GetResourceVersion() == owner.After.GetResourceVersion():
		r.object().SetResourceVersion(owner.Before.GetResourceVersion())
	}
	answer, err := r.send()
	if err != nil || answer.err() != nil || r.subresource != "status" {
		return answer, err
	}
	fields := content.Map{}
	maps.Copy(fields, owner.After.Object)
	fields["status"] = answer.fields["status"]
	return reply{answer.code, fields}, nil
}
