package write

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// retain takes the owner reference from a child that is to outlive the parent. The fingerprint still covers
// the reference, so this is a repair, which waits for nothing.
func (d *draft) retain(ctx context.Context) error {
	if d.req.Mode != ownership.ByReference || !d.Policy.IsRetained {
		return nil
	}
	reference := fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(d.Policy.Parent.GetUID())))
	if content.At(d.Stored, reference) != nil {
		// Under OwnerReferencesPermissionEnforcement, a change to the references takes the right to delete.
		_, err := d.Server.Try(ctx, d.Object, server.Patch{From: d.Stored, To: content.Without(d.Stored, reference)})
		if apierrors.IsForbidden(err) {
			d.notice = "is still deleted with its parent: the operator's role needs delete on it, to take its owner reference off"
			return nil
		} else if err != nil && !server.IsVersionError(err) {
			return err
		}
		d.Owners = d.Owners.Transfer(d.Us(), reference)
		d.lacksProtection = true
	}
	if d.Desired.Object = content.Without(d.Desired.Object, reference); len(d.Desired.GetOwnerReferences()) == 0 {
		d.Desired.SetOwnerReferences(nil)
	}
	return nil
}

// shieldFromGitOps keeps a GitOps tool from deleting a child that it takes for its own.
func (d *draft) shieldFromGitOps() {
	live := &unstructured.Unstructured{Object: d.Stored}
	annotations := labels.Set(d.Desired.GetAnnotations())
	for key, value := range ownership.Shields(live, d.Desired, d.Force) {
		annotations = labels.Merge(annotations, labels.Set{key: value})
		// The key may be ours already, with a value that lacks the protection. Its ownership would not show that.
		if stored := live.GetAnnotations()[key]; stored != "" && stored != value {
			d.lacksProtection = true
		}
	}
	d.Desired.SetAnnotations(annotations)
}
