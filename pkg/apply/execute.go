package apply

import (
	"context"
	"encoding/json"
	"fmt"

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
	owner  client.FieldOwner
}

// execute makes the steps in order. It returns the object as the last one that succeeded left it.
func (e executor) execute(ctx context.Context, req request, live client.Object, steps []plan.Step) (client.Object, error) {
	if req.isDryRun() && len(steps) > 1 { // the last would be tried without the ones before it
		return live, errNeedsMigration
	}
	planned := versionOf(live)
	for _, step := range steps {
		if apply, ok := step.(plan.Apply); ok && live != nil && apply.Object.GetResourceVersion() == planned {
			apply.Object.SetResourceVersion(live.GetResourceVersion()) // our own steps do not break the lock
		}
		reply, err := e.send(ctx, req.target, live, step, req.isDryRun())
		if err != nil {
			return live, err
		}
		if live, err = e.decode(req.target, reply); err != nil {
			return nil, err
		}
	}
	return live, nil
}

// try makes one step as a dry run.
func (e executor) try(ctx context.Context, t target, live client.Object, step plan.Step) (*unstructured.Unstructured, error) {
	return e.send(ctx, t, live, step, true)
}

// send works on unstructured objects, for which every controller-runtime release returns the reply.
func (e executor) send(
	ctx context.Context, t target, live client.Object, step plan.Step, dryRun bool,
) (*unstructured.Unstructured, error) {
	c, reply := e.client, t.blank()
	if dryRun {
		c = client.NewDryRunClient(c)
	}
	patchMetadata := func(metadata content.Map) error {
		metadata["resourceVersion"] = live.GetResourceVersion()
		patch, err := json.Marshal(content.Map{"metadata": metadata})
		if err == nil {
			err = c.Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch), e.owner)
		}
		if apierrors.IsNotFound(err) {
			return errChanged
		}
		return err
	}

	switch step := step.(type) {
	case plan.Apply:
		reply = step.Object.DeepCopy()
		options := client.ApplyOptions{FieldManager: string(e.owner), Force: &step.Force}
		if step.Subresource != "" {
			return reply, c.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(reply),
				&client.SubResourceApplyOptions{ApplyOptions: options})
		}
		return reply, c.Apply(ctx, client.ApplyConfigurationFromUnstructured(reply), &options)
	case plan.RewriteManagedFields:
		entries, err := step.Entries.Encode()
		if err != nil {
			return nil, err
		}
		metadata := content.Map{"managedFields": entries}
		if step.Annotations != nil {
			metadata["annotations"] = step.Annotations
		}
		return reply, patchMetadata(metadata)
	case plan.SetFinalizers:
		return reply, patchMetadata(content.Map{"finalizers": step.Finalizers})
	case plan.Delete:
		return nil, client.IgnoreNotFound(c.Delete(ctx, reply, client.PropagationPolicy(metav1.DeletePropagationBackground),
			client.Preconditions{UID: ptr.To(live.GetUID()), ResourceVersion: ptr.To(live.GetResourceVersion())}))
	}
	return nil, fmt.Errorf("unknown step %T", step)
}

// decode gives a reply the kind's Go type, if the scheme has one.
func (e executor) decode(t target, reply *unstructured.Unstructured) (client.Object, error) {
	if reply == nil {
		return nil, nil
	}
	obj := newObject(e.client.Scheme(), t.gvk)
	if _, ok := obj.(runtime.Unstructured); ok {
		return reply, nil
	}
	return obj, runtime.DefaultUnstructuredConverter.FromUnstructured(reply.Object, obj)
}
