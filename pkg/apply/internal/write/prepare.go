package write

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
)

// prepare returns a draft with the object to send: cleaned, marked if it is a child, and with its fingerprint.
func (w *Writer) prepare(ctx context.Context, req Request, live client.Object) (*draft, error) {
	d, err := w.newDraft(req, live)
	if err != nil {
		return nil, err
	}
	if err := d.normalize(d.Desired, d.Policy); err != nil {
		return nil, failure.Errorf(failure.Invalid, "%w", err)
	}
	if d.kind.Prepare != nil && req.Mode.IsChild() {
		if err := d.kind.Prepare(ctx, d.Child); err != nil {
			return nil, err
		}
	}
	d.leaveOutChecksum()
	if err := d.holdRollout(ctx); err != nil {
		return nil, err
	}
	// This fails only on metadata of the wrong shape, which the server then names.
	_ = unstructured.SetNestedField(d.Desired.Object, d.fingerprint(d.Desired), "metadata", "annotations", d.Policy.FingerprintAnnotation())
	if spec := content.AsMap(d.Stated.Object["spec"]); spec != nil && len(spec) == 0 && !req.IsBuiltin {
		d.Desired.Object["spec"] = content.Map{} // A CRD may require it, or have defaults in it.
	}
	if err := cmp.Or(d.adjust(ctx), d.retain(ctx)); err != nil {
		return nil, err
	} else if req.Mode.IsChild() {
		d.shieldFromGitOps()
	}
	return d, nil
}
