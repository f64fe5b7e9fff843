package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// ParentLabel is on every child, and holds the UID of its parent. A cache may select by it.
const ParentLabel = "kubebuilder-ssa/parent-uid"

func (w *Writer) applyObject(ctx context.Context, req *request) (Action, error) {
	var err error
	switch {
	case req.isParent:
		err = w.readParent(ctx, req)
	case w.parent.GetDeletionTimestamp() != nil:
		err = errDeleting
	default:
		err = w.read(ctx, req)
	}
	if err != nil {
		return "", err
	}
	if settled, err := w.settled(req); settled {
		return Unchanged, err
	}
	if err := w.prepare(req); err != nil {
		return "", err
	}

	if req.live == nil {
		if err := w.checkParentLives(ctx); err != nil {
			return "", err
		}
		action, err := w.send(ctx, req)
		if !isLockFailure(err) && !isFieldConflict(err) && !isVersionError(err) {
			return action, err
		}
		// It exists, out of the cache's sight. The server merges before it looks at the precondition.
		if req.live, err = w.get(ctx, req.target, true); err != nil {
			return "", err
		} else if _, wasGotten := w.gotten[req.key]; req.live == nil || wasGotten {
			return "", errChanged
		}
	}
	return w.update(ctx, req)
}

// prepare adds what ties the object to its parent, and the fingerprint.
func (w *Writer) prepare(req *request) error {
	if err := req.decode(); err != nil {
		return err
	}
	req.lockedVersion = cmp.Or(req.lockedVersion, w.gotten[req.key])
	if !req.isParent {
		if err := controllerutil.SetControllerReference(w.parent, req.content, w.client.Scheme()); err != nil {
			return because(ReasonInvalid, err)
		}
		req.setMetadata("labels", ParentLabel, string(w.parent.GetUID()))
		if mark := w.migrationMark(); mark != "" {
			req.setMetadata("annotations", w.annotation(migratedPrefix), mark)
		}
	}
	sum, err := fingerprint(req)
	req.setMetadata("annotations", w.annotation(fingerprintPrefix), sum)
	return err
}

func (r *request) setMetadata(collection, key, value string) {
	// This fails only on metadata of the wrong shape, which the server then names.
	_ = unstructured.SetNestedField(r.content.Object, value, "metadata", collection, key)
}

// update brings an object that exists to the desired state.
func (w *Writer) update(ctx context.Context, req *request) (Action, error) {
	p, err := w.newPlan(ctx, req)
	if err != nil {
		return "", err
	}
	if !req.isParent {
		if err := w.checkControl(ctx, req, p.before); err != nil {
			return "", err
		}
		if req.live.GetDeletionTimestamp() != nil {
			return Unchanged, nil // it is made again once it is gone
		}
	}
	live, err := toJSON(req.live)
	if err != nil {
		return "", err
	}
	if w.isCurrent(req, live, p.before) {
		return Unchanged, nil
	}

	if !req.isParent {
		w.migrateChild(p)
	}
	p.handOverReplicas()
	if err := p.claimObstacles(live); err != nil {
		return "", err
	}
	return w.carryOut(ctx, p)
}

// checkControl refuses an object that is not the parent's child.
func (w *Writer) checkControl(ctx context.Context, req *request, before owners) error {
	controller := metav1.GetControllerOfNoCopy(req.live)
	switch {
	case controller != nil && controller.UID == w.parent.GetUID():
		return nil
	case controller != nil:
		return because(ReasonNotOwned,
			fmt.Errorf("already exists, and is controlled by %s %s", controller.Kind, controller.Name))
	case req.live.GetLabels()[ParentLabel] == string(w.parent.GetUID()) && !before.applied(w.owner, "").Empty():
		// We made it for this parent, and someone removed the owner reference.
		return w.checkParentLives(ctx)
	}
	return because(ReasonNotOwned, errors.New("already exists, and was not made for this parent"))
}
