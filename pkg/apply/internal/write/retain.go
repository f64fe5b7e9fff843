package write

import (
	"context"
	"strings"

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
		d.hasReferenceToDrop = true
	}
	if d.Desired.Object = content.Without(d.Desired.Object, reference); len(d.Desired.GetOwnerReferences()) == 0 {
		d.Desired.SetOwnerReferences(nil)
	}
	return nil
}

// gitOpsAnnotations keep a GitOps tool from deleting a child that it takes for its own.
var gitOpsAnnotations = map[string]string{
	"argocd.argoproj.io/sync-options":    "Prune=false,Delete=false",
	"argocd.argoproj.io/compare-options": "IgnoreExtraneous",
	"kustomize.toolkit.fluxcd.io/prune":  "disabled",
}

// shieldFromGitOps is for two tools. Argo CD claims an object that has its label or annotation, and no owner reference.
// Flux deletes an object that has its labels once that leaves Git, as one does after its adoption.
func (d *draft) shieldFromGitOps() {
	live := &unstructured.Unstructured{Object: d.Stored}
	allLabels := labels.Merge(live.GetLabels(), d.Desired.GetLabels())
	isArgos := d.Desired.GetOwnerReferences() == nil &&
		(allLabels.Has("app.kubernetes.io/instance") || live.GetAnnotations()["argocd.argoproj.io/tracking-id"] != "")
	for key, value := range gitOpsAnnotations {
		isNeeded := isArgos
		if strings.HasPrefix(key, "kustomize") {
			isNeeded = allLabels.Has("kustomize.toolkit.fluxcd.io/name")
		}
		if stored := live.GetAnnotations()[key]; isNeeded && d.Desired.GetAnnotations()[key] == "" && (stored == "" || stored == value) {
			d.Desired.SetAnnotations(labels.Merge(d.Desired.GetAnnotations(), labels.Set{key: value}))
		}
	}
}
