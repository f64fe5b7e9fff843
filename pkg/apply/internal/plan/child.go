package plan

import "github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"

// Child plans the apply of one of the parent's children.
func Child(in Input) (Plan, error) {
	desired, err := prepare(in, in.Policy.Mark)
	switch {
	case err != nil:
		return refuse(Invalid, err), nil
	case in.Live == nil && !in.ParentExists:
		// The garbage collector may delete a child before the cache learns that the parent is being deleted.
		return Plan{Question: AskParent}, nil
	case in.Live == nil:
		// No object has this version, so the apply can create one but not change one.
		desired.SetResourceVersion("1")
		return Plan{Steps: []Step{Apply{Object: desired, Force: in.Force}}}, nil
	case in.mayBeStripped():
		return Plan{Question: AskUncached}, nil
	}

	switch relation, err := in.Policy.MayWrite(in.Live); {
	case err != nil:
		return refuse(NotOwned, err), nil
	case relation != ownership.Controlled && !in.ParentExists: // it may have been orphaned on purpose
		return Plan{Question: AskParent}, nil
	case in.Live.GetDeletionTimestamp() != nil: // it is made again once it is gone
		return Plan{}, nil
	}

	d, err := newDraft(in, desired)
	if err != nil || d.isUpToDate() {
		return Plan{}, err
	}
	d.migrateChild()
	return d.update(in.Desired.GetResourceVersion()), nil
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
	if err != nil || d.isUpToDate() {
		return Plan{}, err
	}
	return d.update(in.Live.GetResourceVersion()), nil
}

// isUpToDate reports whether an apply would change nothing: the desired state is the one last applied,
// and we still own all of it. Whoever changes or removes a field takes it from its owner, so no values
// need to be compared, and those that the server defaults or rewrites cause no write.
func (d *draft) isUpToDate() bool {
	key := d.Policy.FingerprintAnnotation()
	return d.Live.GetAnnotations()[key] == d.desired.GetAnnotations()[key] &&
		secretValuesMatch(d.desired, d.live) &&
		d.before.OwnsExactly(d.us, d.desired.Object, d.live)
}

func (d *draft) update(resourceVersion string) Plan {
	d.handOverReplicas()
	if err := d.claim(obstacles(d.desired, d.live)); err != nil {
		return refuse(Conflict, err)
	}
	return d.finish(d.apply(resourceVersion))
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

// Finalizers returns the planner that gives the parent these finalizers.
func Finalizers(finalizers []string) Planner {
	return func(in Input) (Plan, error) {
		if in.mayBeStripped() {
			return Plan{Question: AskUncached}, nil
		}
		d, err := newDraft(in, in.Desired)
		if err != nil {
			return Plan{}, err
		}
		return d.finish(SetFinalizers{finalizers}), nil
	}
}
