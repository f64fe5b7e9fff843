package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Action is what an apply did.
type Action string

// The actions.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Unchanged  Action = "unchanged"
)

// Result is the outcome of an apply that succeeded.
type Result struct {
	Action Action
	// Object is the object as it now is: typed if the client's scheme knows its kind, else unstructured.
	Object client.Object
}

// Writer writes for one parent, in one reconcile, under one field owner. It is for one goroutine.
type Writer struct {
	applier     *Applier
	client      client.Client
	parent      client.Object
	owner       string
	migrateFrom []string
	memory      *memory

	applied     []uint64          // the keys of this reconcile's requests, less dry runs
	wanted      []uint64          // the keys that Prune spares
	gotten      map[uint64]string // the resourceVersions that Get returned, by key; empty for none
	incomplete  bool              // a request named no object, so it is unknown what to keep
	waitingFor  []string          // workloads that are not available
	parentLives bool              // as the API server said in this reconcile
	stale       bool              // this reconcile acts on an old view
}

// Apply makes an object a child of the parent, with the fields of config.
// For a kind that has no apply configuration, use client.ApplyConfigurationFromUnstructured.
//
// Without client.ForceOwnership, a field that another manager changed gives [ReasonConflict].
// A resourceVersion in config is a precondition.
// A config that names the parent itself is applied only for as long as the parent exists.
func (w *Writer) Apply(
	ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption,
) (Result, error) {
	req := &request{}
	req.options.ApplyOptions(opts)
	return w.do(ctx, req, config, w.applyObject)
}

// do runs one request, and records how it went.
func (w *Writer) do(
	ctx context.Context, req *request, config runtime.ApplyConfiguration,
	run func(context.Context, *request) (Action, error),
) (Result, error) {
	var action Action
	err := w.begin(req, config)
	if err == nil {
		action, err = run(ctx, req)
	}
	if err != nil {
		failure := w.failed(ctx, req, err)
		count(req, "failed")
		return Result{}, failure
	}
	if !req.dryRun() {
		w.remember(req.key, verdict{desired: req.hash, version: req.version()})
		if reason := unavailable(req.live); reason != "" && !req.isParent {
			w.waitingFor = append(w.waitingFor, req.String()+" "+reason)
		}
	}
	count(req, string(action))
	return Result{Action: action, Object: req.live}, nil
}

func (w *Writer) begin(req *request, config runtime.ApplyConfiguration) error {
	if err := req.identify(w, config); err != nil {
		w.incomplete = true
		return because(ReasonInvalid, err)
	}
	// The server ignores the namespace of an object that is cluster-scoped.
	clusterWide := target{req.gvk, client.ObjectKey{Name: req.Name}}
	w.wanted = append(w.wanted, req.key, w.keyOf(clusterWide, req.subresource))
	if req.dryRun() {
		return nil
	}
	if slices.Contains(w.applied, req.key) {
		return errors.New("applied twice in one reconcile, which would erase the fields of the first apply")
	}
	w.applied = append(w.applied, req.key)
	return nil
}

// settled reports whether this very request was seen through before, on the object as it still is.
func (w *Writer) settled(req *request) (bool, error) {
	last := w.recall(req.key)
	switch {
	case last.desired != req.hash || last.version != req.version():
		return false, nil
	case last.rejection == nil:
		return req.live != nil, nil
	case time.Now().Before(last.rejection.retryAt):
		return true, last.rejection
	}
	return false, nil
}

// send applies the request's content, and mends managedFields if older API versions stand in the way.
func (w *Writer) send(ctx context.Context, req *request) (Action, error) {
	before := req.version()
	reply, err := w.submit(ctx, req, req.options)
	if isVersionError(err) && req.live != nil {
		if err = w.mendVersions(ctx, req, err); err == nil {
			reply, err = w.submit(ctx, req, req.options)
		}
	}
	if err == nil {
		err = w.accept(req, reply)
	} else if apierrors.IsNotFound(err) && req.live != nil {
		// That may also be said of a subresource, or of a Role that the object refers to.
		if now, getErr := w.get(ctx, req.target, true); getErr == nil && now == nil {
			err = errChanged
		}
	}
	switch {
	case err != nil:
		return "", err
	case before == "":
		return Created, nil
	case before == req.version() && !req.dryRun():
		return Unchanged, nil
	}
	return Configured, nil
}

// submit sends a copy of the content, with a precondition that keeps it from reaching the wrong object.
// The copy is unstructured, for which every controller-runtime release returns the reply.
func (w *Writer) submit(
	ctx context.Context, req *request, options client.ApplyOptions,
) (*unstructured.Unstructured, error) {
	body := req.content.DeepCopy()
	options.FieldManager = w.owner
	switch {
	case req.subresource != "":
		// The status subresource ignores a uid, and would write to a new object of the same name.
		body.SetResourceVersion(req.version())
		return body, w.client.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(body),
			&client.SubResourceApplyOptions{ApplyOptions: options})
	case req.live == nil:
		// No object has this version, so the apply can create one but not change one.
		body.SetResourceVersion("1")
	default:
		body.SetUID(req.live.GetUID())
		body.SetResourceVersion(req.lockedVersion)
		if req.isParent { // or the reply could bring a spec that this reconcile has not seen
			body.SetResourceVersion(req.version())
		}
	}
	return body, w.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(body), &options)
}

// accept takes the server's reply as the live object.
func (w *Writer) accept(req *request, reply *unstructured.Unstructured) error {
	live := w.newObject(req.gvk)
	if _, ok := live.(runtime.Unstructured); ok {
		live = reply
	} else if err := runtime.DefaultUnstructuredConverter.FromUnstructured(reply.Object, live); err != nil {
		return err
	}
	req.live = live
	if req.isParent && !req.dryRun() {
		w.parent = live
	}
	return nil
}
