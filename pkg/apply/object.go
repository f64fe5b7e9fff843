package apply

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// Object takes the place of Patch with client.Apply, which is deprecated. It takes the same options, and sends obj
// through the client's Apply, by the rules of [FromObject]. The reply is read into obj.
func Object(ctx context.Context, c client.Client, obj client.Object, opts ...client.PatchOption) error {
	return sendObject(c, obj, func(config *unstructured.Unstructured) error {
		if server.IsBuiltin(config.GroupVersionKind().Group) {
			delete(config.Object, server.Status)
		}
		return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(config), patchOptions{new(client.PatchOptions).ApplyOptions(opts)})
	})
}

// ObjectStatus is [Object] for Status().Patch with client.Apply.
func ObjectStatus(ctx context.Context, c client.Client, obj client.Object, opts ...client.SubResourcePatchOption) error {
	return sendObject(c, obj, func(config *unstructured.Unstructured) error {
		options := patchOptions{&new(client.SubResourcePatchOptions).ApplyOptions(opts).PatchOptions}
		return c.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(config), options)
	})
}

func sendObject(c client.Client, obj client.Object, send func(*unstructured.Unstructured) error) error {
	gvk, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	config := &unstructured.Unstructured{}
	if config.Object, err = typed.WholeContent(obj); err != nil {
		return err
	}
	config.SetGroupVersionKind(gvk)
	if err := send(config); err != nil {
		return err
	}
	return typed.Fill(obj, config)
}

// patchOptions set only what they have, so that a client which adds a field owner or a dry run still can.
type patchOptions struct{ *client.PatchOptions }

func (p patchOptions) ApplyToApply(o *client.ApplyOptions) {
	o.DryRun, o.Force, o.FieldManager = append(o.DryRun, p.DryRun...), cmp.Or(p.Force, o.Force), cmp.Or(p.FieldManager, o.FieldManager)
}

func (p patchOptions) ApplyToSubResourceApply(o *client.SubResourceApplyOptions) {
	p.ApplyToApply(&o.ApplyOptions)
}
