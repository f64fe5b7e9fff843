package write

import (
	"cmp"
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// isImmutable reports whether a rejection may be about the change, and not about the object. A dry run of a new object decides.
func isImmutable(rejection error) bool {
	return errors.Is(rejection, kinds.ErrImmutable) ||
		failure.ReasonOf(rejection) == failure.Invalid && server.IsInvalidField(rejection) && !errors.Is(rejection, errBlamed)
}

// mayReplace is also true for an offered object that holds no data. A takeover counts its replacement as a difference.
func (d *draft) mayReplace() bool {
	if !d.req.Mode.IsChild() || !d.req.Replace && !d.kind.RunsOnce || d.heldBack != nil {
		return false
	}
	return d.Policy.MayDelete(d.Live) || d.isOffered() && !ownership.IsKept(d.Live) && !d.kind.HoldsData
}

// replace deletes a child that cannot change into its desired state, and makes it again.
func (e *Engine) replace(ctx context.Context, d *draft) (Outcome, error) {
	others, err := e.checkCreate(ctx, d)
	if err != nil {
		return d.outcome(), err
	}
	var deletion server.Delete
	if d.kind.Replace != nil {
		if deletion.Propagation, err = d.kind.Replace(ctx, d.Draft); err != nil {
			return d.outcome(), err
		}
	}
	if err := e.noteReplicas(ctx, d); err != nil {
		return d.outcome(), err
	}
	if err := e.noteOthersFields(ctx, d, others); err != nil {
		return d.outcome(), err
	}

	live, err := e.Server.Do(ctx, d.Object, deletion, server.Reread{})
	if err != nil {
		return d.outcome(), err
	}
	logf.FromContext(ctx).Info("Deleted object, to replace it", "object", d.String())
	if live != nil { // It is made again once it is gone.
		return Outcome{Before: live, Live: live, IsOutdated: true}, nil
	}
	return e.create(ctx, d.req)
}

// checkCreate tries all that making the child again will need, so that it is never deleted in vain.
// It returns the fields of other managers that the new child can have.
func (e *Engine) checkCreate(ctx context.Context, d *draft) (others othersFields, err error) {
	if _, err := e.LatestParent(ctx); err != nil {
		return others, err
	}
	if err := d.checkDependencies(); err != nil {
		return others, err
	}
	// A tool that restored the child owns its defaults too, and those may be what has to change.
	for _, withSpec := range []bool{true, false} {
		others = d.othersFields(withSpec)
		replacement := others.addTo(d.Desired.DeepCopy())
		d.addIgnored(replacement.Object, d.Stored)
		if err = d.checkFits(ctx, replacement); failure.ReasonOf(err) != failure.Invalid || others.Values == nil {
			break
		}
	}
	return others, err
}

// checkFits allows for the quota that the old child uses.
func (d *draft) checkFits(ctx context.Context, obj *unstructured.Unstructured) error {
	err := d.tryCreate(ctx, obj)
	if quota := server.ExceededQuota(err); quota.Requested != nil {
		old := change.Clean(&unstructured.Unstructured{Object: d.Stored})
		if old.SetGroupVersionKind(d.GVK); quota.FitsWithout(server.ExceededQuota(d.tryCreate(ctx, old)).Requested) {
			return nil
		}
	}
	return err
}

// tryCreate returns nil if the server accepts the object, which it does before it finds that the name is taken.
func (d *draft) tryCreate(ctx context.Context, obj *unstructured.Unstructured) error {
	if d.kind.Allocated != nil {
		obj = &unstructured.Unstructured{Object: content.Without(obj.Object, d.kind.Allocated(obj.Object, d.Stored)...)}
	}
	if _, err := d.Server.Try(ctx, d.Object, server.Create{Object: obj}); !apierrors.IsAlreadyExists(err) {
		return cmp.Or(err, failure.ErrChanged)
	}
	return nil
}
