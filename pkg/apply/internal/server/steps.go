package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// Step is one request. Each but Apply and Create fails if the object has changed since the read or the step before.
// Steps work on unstructured objects, for which every controller-runtime release returns the reply.
type Step interface {
	send(ctx context.Context, r request) (reply *unstructured.Unstructured, err error)
}

// request is what every step is sent with.
type request struct {
	Object
	client   client.Client
	uncached client.Reader
	options  *writeOptions
}

// Apply is a Server-Side Apply. The object's uid and resourceVersion are its preconditions.
type Apply struct {
	Object *unstructured.Unstructured
	Force  bool
}

func (step Apply) send(ctx context.Context, r request) (*unstructured.Unstructured, error) {
	reply, options := step.Object.DeepCopy(), client.ApplyOptions{FieldManager: r.Manager, Force: &step.Force}
	config := client.ApplyConfigurationFromUnstructured(reply)
	if r.Subresource != "" {
		return reply, r.client.Status().Apply(ctx, config, &client.SubResourceApplyOptions{ApplyOptions: options}, r.options)
	}
	return reply, r.client.Apply(ctx, config, &options, r.options)
}

// Create is only ever a dry run. The server validates and admits an object before it finds that the name is taken.
type Create struct{ Object *unstructured.Unstructured }

func (step Create) send(ctx context.Context, r request) (*unstructured.Unstructured, error) {
	reply := step.Object.DeepCopy()
	return reply, r.client.Create(ctx, reply, client.FieldOwner(r.Manager), client.DryRunAll, r.options)
}

// Delete deletes the object. Its dependents follow in the background, unless Propagation says otherwise.
type Delete struct{ Propagation metav1.DeletionPropagation }

func (step Delete) send(ctx context.Context, r request) (*unstructured.Unstructured, error) {
	same := client.Preconditions{UID: ptr.To(r.Live.GetUID()), ResourceVersion: ptr.To(r.Live.GetResourceVersion())}
	propagation := client.PropagationPolicy(cmp.Or(step.Propagation, metav1.DeletePropagationBackground))
	return nil, client.IgnoreNotFound(r.client.Delete(ctx, r.Blank(), propagation, same, r.options))
}

// Evict deletes a pod, if its disruption budget allows that.
type Evict struct{}

// evictionTimeout ends the client's retries. The server asks for them every ten seconds while a budget's status is outdated.
const evictionTimeout = 5 * time.Second

func (Evict) send(ctx context.Context, r request) (*unstructured.Unstructured, error) {
	same := &metav1.Preconditions{UID: ptr.To(r.Live.GetUID()), ResourceVersion: ptr.To(r.Live.GetResourceVersion())}
	eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: same}}
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	return nil, client.IgnoreNotFound(r.client.SubResource("eviction").Create(ctx, r.Live, eviction, r.options))
}

// Reread gets the object from the API server, such as after a Delete that a finalizer may hold back.
type Reread struct{}

func (Reread) send(ctx context.Context, r request) (*unstructured.Unstructured, error) {
	reply := r.Blank()
	if err := r.uncached.Get(ctx, r.NamespacedName, reply); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return reply, nil
}

// Patch makes the changes that lead from one content to the other, and touches nothing else.
type Patch struct{ From, To content.Map }

func (step Patch) send(ctx context.Context, r request) (*unstructured.Unstructured, error) {
	from, fromErr := json.Marshal(step.From)
	to, toErr := json.Marshal(step.To)
	operations, diffErr := jsonpatch.CreatePatch(from, to)
	data, err := json.Marshal(append(operations, jsonpatch.NewOperation("replace", "/metadata/resourceVersion", r.Live.GetResourceVersion())))
	if err := errors.Join(fromErr, toErr, diffErr, err); err != nil {
		return nil, err
	}
	return r.patch(ctx, client.RawPatch(types.JSONPatchType, data))
}

// PatchMetadata leaves alone what is nil. An Update would make us an owner of the spec,
// and an Apply can neither rewrite managedFields nor remove a finalizer that another manager also owns.
type PatchMetadata struct {
	ManagedFields managedfields.Entries
	Finalizers    *[]string
	// Annotations are removed where their value is empty.
	Annotations map[string]string
}

func (step PatchMetadata) send(ctx context.Context, r request) (_ *unstructured.Unstructured, err error) {
	metadata, annotations := content.Map{"resourceVersion": r.Live.GetResourceVersion()}, content.Map{}
	if step.ManagedFields != nil {
		metadata["managedFields"], err = step.ManagedFields.Encode()
	}
	if step.Finalizers != nil {
		metadata["finalizers"] = step.Finalizers
	}
	for key, value := range step.Annotations {
		if annotations[key] = value; value == "" {
			annotations[key] = nil
		}
		metadata["annotations"] = annotations
	}
	data, marshalErr := json.Marshal(content.Map{"metadata": metadata})
	if err := errors.Join(err, marshalErr); err != nil {
		return nil, err
	}
	r.Subresource = ""
	return r.patch(ctx, client.RawPatch(types.MergePatchType, data))
}

func (r request) patch(ctx context.Context, patch client.Patch) (reply *unstructured.Unstructured, err error) {
	if reply = r.Blank(); r.Subresource != "" {
		err = r.client.Status().Patch(ctx, reply, patch, client.FieldOwner(r.Manager), r.options)
	} else {
		err = r.client.Patch(ctx, reply, patch, client.FieldOwner(r.Manager), r.options)
	}
	if apierrors.IsNotFound(err) { // The server says this of a binding's missing role, too.
		if live, readErr := (Reread{}).send(ctx, r); readErr != nil || live == nil || live.GetUID() != r.Live.GetUID() {
			err = failure.ErrChanged
		}
	}
	return reply, err
}
