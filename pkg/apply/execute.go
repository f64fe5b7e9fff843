package apply

import (
	"context"
	"encoding/json"
	"errors"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// executor is the last stage, and the only code that writes.
type executor struct {
	client client.Client
	// isDryClient is true once the client has turned a write into a dry run, as client.NewDryRunClient does.
	isDryClient bool
}

func (e *executor) isDryRun(req request) bool { return e.isDryClient || len(req.options.DryRun) > 0 }

// execute makes the steps in order. It returns the object as the last one that succeeded left it.
func (e *executor) execute(ctx context.Context, req request, live client.Object, p plan.Plan) (client.Object, error) {
	planned := versionOf(live)
	for _, step := range p.Steps {
		if e.isDryRun(req) && (len(p.Steps) > 1 || p.IsPartial) { // the last would be tried without the ones before it
			return live, errNeedsMigration
		}
		if apply, ok := step.(plan.Apply); ok && live != nil && apply.Object.GetResourceVersion() == planned {
			apply.Object.SetResourceVersion(live.GetResourceVersion()) // our own steps do not break the lock
		}
		reply, err := e.send(ctx, req, live, step, e.isDryRun(req))
		if err != nil {
			return live, err
		}
		if live, err = e.decode(req.target, reply); err != nil {
			return nil, err
		}
	}
	if p.IsPartial && e.isDryRun(req) { // as the client has just shown it to be
		return live, errNeedsMigration
	}
	return live, nil
}

// try makes one step as a dry run.
func (e *executor) try(ctx context.Context, req request, live client.Object, step plan.Step) (*unstructured.Unstructured, error) {
	return e.send(ctx, req, live, step, true)
}

// send works on unstructured objects, for which every controller-runtime release returns the reply.
func (e *executor) send(
	ctx context.Context, req request, live client.Object, step plan.Step, dryRun bool,
) (*unstructured.Unstructured, error) {
	c, reply, owner, probe := e.client, req.blank(), client.FieldOwner(req.manager), &dryRunProbe{}
	if dryRun {
		c = client.NewDryRunClient(c)
	} else {
		defer func() { e.isDryClient = probe.wasDryRun() }()
	}
	switch step := step.(type) {
	case plan.Apply:
		reply = step.Object.DeepCopy()
		options := client.ApplyOptions{FieldManager: req.manager, Force: &step.Force}
		if step.Subresource != "" {
			return reply, c.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(reply),
				&client.SubResourceApplyOptions{ApplyOptions: options}, probe)
		}
		return reply, c.Apply(ctx, client.ApplyConfigurationFromUnstructured(reply), &options, probe)
	case plan.Create:
		return nil, c.Create(ctx, step.Object.DeepCopy(), owner, client.DryRunAll)
	case plan.Delete:
		propagation := metav1.DeletePropagationBackground
		if step.Orphan {
			propagation = metav1.DeletePropagationOrphan
		}
		return nil, client.IgnoreNotFound(c.Delete(ctx, reply, client.PropagationPolicy(propagation),
			client.Preconditions{UID: ptr.To(live.GetUID()), ResourceVersion: ptr.To(live.GetResourceVersion())}, probe))
	}

	patch, err := patchFor(step, live.GetResourceVersion())
	if err != nil {
		return nil, err
	}
	if _, setsValues := step.(plan.Patch); setsValues && req.subresource != "" {
		err = c.Status().Patch(ctx, reply, patch, owner, probe)
	} else {
		err = c.Patch(ctx, reply, patch, owner, probe)
	}
	if apierrors.IsNotFound(err) {
		err = errChanged
	}
	return reply, err
}

// patchFor returns the patch of a step, under optimistic lock.
func patchFor(step plan.Step, resourceVersion string) (client.Patch, error) {
	metadata := content.Map{"resourceVersion": resourceVersion}
	var err error
	switch step := step.(type) {
	case plan.Patch:
		from, fromErr := json.Marshal(step.From)
		to, toErr := json.Marshal(step.To)
		operations, diffErr := jsonpatch.CreatePatch(from, to)
		data, err := json.Marshal(append(operations, jsonpatch.NewOperation("replace", "/metadata/resourceVersion", resourceVersion)))
		return client.RawPatch(types.JSONPatchType, data), errors.Join(fromErr, toErr, diffErr, err)
	case plan.SetMetadata:
		if step.Finalizers != nil {
			metadata["finalizers"] = step.Finalizers
		}
		annotations := content.Map{}
		for key, value := range step.Annotations {
			if annotations[key] = value; value == "" {
				annotations[key] = nil
			}
			metadata["annotations"] = annotations
		}
	case plan.RewriteManagedFields:
		if metadata["managedFields"], err = step.Entries.Encode(); step.Annotations != nil {
			metadata["annotations"] = step.Annotations
		}
	}
	data, marshalErr := json.Marshal(content.Map{"metadata": metadata})
	return client.RawPatch(types.MergePatchType, data), errors.Join(err, marshalErr)
}

// decode gives a reply the kind's Go type, if the scheme has one.
func (e *executor) decode(t target, reply *unstructured.Unstructured) (client.Object, error) {
	if reply == nil {
		return nil, nil
	}
	obj := newObject(e.client.Scheme(), t.gvk)
	if _, ok := obj.(runtime.Unstructured); ok {
		return reply, nil
	}
	return obj, runtime.DefaultUnstructuredConverter.FromUnstructured(reply.Object, obj)
}
