package plan

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// Child plans the apply of one of the parent's children.
func Child(in Input) (Plan, error) {
	desired, err := prepare(in, in.Policy.Mark)
	if err != nil {
		return refuse(Invalid, err), nil
	}
	if in.Live == nil {
		return create(in, desired), nil
	}
	if p, mayWrite := checkOwnership(in); !mayWrite {
		return p, nil
	}
	if p, isTracked := track(in); !isTracked {
		return p, nil
	}
	d, err := newDraft(in, desired)
	if err != nil {
		return Plan{}, err
	}
	p, isSkipped := d.skip()
	switch err := d.checkChange(); {
	case in.Live.GetDeletionTimestamp() != nil: // it is made again once it is gone
		return Plan{IsOutdated: !isSkipped}, nil
	case d.hasFingerprint() && !in.IsImmutable && in.ParentDenied == nil && in.Policy.Parent.GetAnnotations()[in.replicasAnnotation()] != "":
		return updateParent(in, annotate(in.replicasAnnotation(), "")), nil
	case isSkipped:
		return p, nil
	case err != nil:
		return refuse(Waiting, err), nil
	}
	d.migrateChild()
	if trial := d.reclaim(); trial != nil {
		return Plan{Question: AskDefaults, Steps: []Step{trial}}, nil
	}
	return d.update(in.Desired.GetResourceVersion()), nil
}

func create(in Input, desired *unstructured.Unstructured) Plan {
	if err := checkDependencies(in, desired); err != nil {
		return refuse(Waiting, err)
	} else if in.LiveParent == nil && !in.IsNewParent {
		// The garbage collector may delete a child before the cache learns that the parent is being deleted.
		return Plan{Question: AskParent}
	}
	if p, isTracked := track(in); !isTracked {
		return p
	}
	restoreReplicas(in, desired)
	if in.RefusesCreateGuard { // without force, it takes no field from an object that was made just now
		return Plan{Steps: []Step{Apply{Object: desired}}}
	}
	desired.SetResourceVersion("1") // which no object has, so the apply can create one but not change one
	return Plan{Steps: []Step{Apply{Object: desired, Force: in.Force}}}
}

// checkOwnership returns the plan for an object that may not be written, or not yet.
func checkOwnership(in Input) (p Plan, mayWrite bool) {
	if in.mayBeStripped() {
		return Plan{Question: AskUncached}, false
	}
	relation, err := in.Policy.MayWrite(in.Live)
	otherParent := in.Parents[ownership.MadeFor(in.Live)]
	switch {
	case err != nil:
		return refuse(NotOwned, err), false
	case in.Live.GetDeletionTimestamp() != nil && ownership.MadeFor(in.Live) != in.Policy.Parent.GetUID(): // no watch would tell of its end
		return refuse(NotOwned, errors.New("already exists, and is being deleted; it is made again once it is gone")), false
	case relation != ownership.Controlled && in.LiveParent == nil: // it may have been orphaned on purpose
		return Plan{Question: AskParent}, false
	case relation == ownership.Orphaned && in.Parents == nil:
		return Plan{Question: AskParents}, false
	case relation == ownership.Orphaned && otherParent != "":
		return refuse(NotOwned, fmt.Errorf("already exists, and was made for %s", otherParent)), false
	case len(in.Live.GetManagedFields()) == 0 && !in.OwnersChecked:
		return Plan{Question: AskOwners}, false
	}
	return Plan{}, true
}

// Parent plans an apply to the parent itself. It is locked, or the reply could bring a spec that this reconcile has not seen.
func Parent(in Input) (Plan, error) {
	desired, err := prepare(in, nil)
	if err != nil {
		return refuse(Invalid, err), nil
	} else if in.mayBeStripped() {
		return Plan{Question: AskUncached}, nil
	}
	d, err := newDraft(in, desired)
	if err != nil {
		return Plan{}, err
	}
	if p, isSkipped := d.skip(); isSkipped {
		return p, nil
	} else if err := d.checkChange(); err != nil {
		return refuse(Waiting, err), nil
	}
	return d.update(in.Live.GetResourceVersion()), nil
}

func (d *draft) update(resourceVersion string) Plan {
	if d.IsImmutable {
		return d.replace()
	}
	if !d.handOverReplicas() {
		return Plan{Question: AskScale}
	}
	if err := d.checkCulprits(); err != nil {
		return refuse(Invalid, err)
	}
	if err := d.claim(append(obstacles(d.desired, d.live), d.Culprits...)); err != nil {
		return refuse(Conflict, err)
	}
	p := d.write(resourceVersion)
	p.IsRepair = d.hasFingerprint()
	return p
}

// Prune plans the deletion of a child that is no longer wanted.
func Prune(in Input) (Plan, error) {
	switch {
	case in.Live.GetDeletionTimestamp() != nil:
		return Plan{}, nil
	case in.mayBeStripped():
		return Plan{Question: AskUncached}, nil
	case !in.Policy.MayDelete(in.Live):
		return Plan{}, nil
	}
	return Plan{Steps: []Step{Delete{}}}, nil
}

// Metadata returns the planner that changes the parent's metadata.
func Metadata(change SetMetadata) Planner {
	return func(in Input) (Plan, error) {
		if in.mayBeStripped() {
			return Plan{Question: AskUncached}, nil
		}
		d, err := newDraft(in, in.Desired)
		if err != nil {
			return Plan{}, err
		}
		return d.finish(change), nil
	}
}
