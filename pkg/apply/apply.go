package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// maxPlans bounds the questions and second tries of one write. Most take one plan, and a create takes two.
const maxPlans = 16

// Apply makes an object a child of the parent, with the fields of config.
// For a kind that has no apply configuration, use client.ApplyConfigurationFromUnstructured.
//
// Without client.ForceOwnership, a field that another manager changed gives [ReasonConflict].
// A resourceVersion in config is a precondition.
// If config refers to a child that this Writer could not write, a change to it waits, with [ReasonWaiting].
// A config that names the parent itself is applied only for as long as the parent exists.
func (w *Writer) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) (Result, error) {
	return w.apply(ctx, config, "", *new(client.ApplyOptions).ApplyOptions(opts))
}

func (w *Writer) apply(
	ctx context.Context, config runtime.ApplyConfiguration, subresource string, options client.ApplyOptions,
) (Result, error) {
	req, err := w.begin(config, subresource, options)
	if err != nil {
		return w.record(ctx, req, outcome{}, err)
	}
	live, err := w.read(ctx, req)
	if err != nil {
		return w.record(ctx, req, outcome{live: live}, err)
	}
	if last := w.state.lastApply(req.id); last.holdsFor(req.hash, versionOf(live)) {
		return w.record(ctx, req, outcome{before: live, live: live}, last.err())
	}
	planner := plan.Child
	if subresource != "" {
		planner = plan.Status
	} else if req.isParent {
		planner = plan.Parent
	}
	out, err := w.write(ctx, req, live, planner)
	return w.record(ctx, req, out, err)
}

// begin names the object, and notes that it is wanted.
func (w *Writer) begin(config runtime.ApplyConfiguration, subresource string, options client.ApplyOptions) (request, error) {
	req, err := newRequest(w.reader, w.policy, config, subresource)
	req.options = options
	if err != nil {
		return req, err
	}
	req.readVersion, req.wasRead = w.readVersions[req.id]
	w.wanted = append(w.wanted, req.id)
	switch {
	case subresource != "" && !req.isParent:
		return req, withReason(ReasonInvalid, errors.New("is not the parent, whose status alone a Writer applies"))
	case len(options.DryRun) > 0:
		w.tried = append(w.tried, req.id)
	case slices.Contains(w.applied, req.id):
		return req, errors.New("applied twice in one reconcile, which would erase the fields of the first apply")
	default:
		w.applied = append(w.applied, req.id)
	}
	return req, nil
}

// read returns the live object, or nil. It fails if the request was worked out from an older one.
func (w *Writer) read(ctx context.Context, req request) (client.Object, error) {
	parent, last := w.policy.Parent, w.state.lastApply(req.id)
	switch {
	case req.subresource != "" && w.outdated != nil:
		return nil, w.outdated
	case req.isParent && !isBehind(parent.GetResourceVersion(), last.version):
		return parent, nil
	case req.isParent: // which is older than our last write to it
		live, err := w.reader.getUncached(ctx, req.target)
		if version := versionOf(live); err == nil && version != parent.GetResourceVersion() && !last.holdsFor(req.hash, version) {
			return nil, errChanged
		}
		return live, err
	case parent.GetDeletionTimestamp() != nil, w.state.isInTerminatingNamespace.Load():
		return nil, errDeleting
	}
	live, err := w.reader.get(ctx, req.target, last.version)
	if err == nil && req.wasRead && versionOf(live) != req.readVersion {
		if live, err = w.reader.getUncached(ctx, req.target); err == nil && versionOf(live) != req.readVersion {
			err = errChanged
		}
	}
	return live, err
}

// write plans and executes. It plans again for as long as an answer or a failed step changes the picture.
func (w *Writer) write(ctx context.Context, req request, live client.Object, planner plan.Planner) (outcome, error) {
	desired, err := req.decode()
	if err != nil {
		return outcome{live: live}, withReason(ReasonInvalid, err)
	}
	last, now := w.state.lastApply(req.id), time.Now()
	in := plan.Input{
		Desired: desired, Kind: req.kind, Subresource: req.subresource, Force: ptr.Deref(req.options.Force, false),
		Live: live, Policy: w.policy, Now: now,
		Unwritten: w.unwritten, Contested: last.fight.check(req.hash, now), Resend: last.isExpired(),
		Facts: w.facts,
	}
	defer func() { w.facts = plan.Facts{ParentExists: in.ParentExists, Parents: in.Parents} }()
	server := investigator{w.reader, w.executor, req}

	for range maxPlans {
		var p plan.Plan
		switch p, err = planner(in); {
		case err != nil:
		case p.Refusal != nil:
			err = withReason(Reason(p.Refusal.Reason), p.Refusal.Err)
		case p.Question != plan.NoQuestion:
			in, err = server.answer(ctx, in, p)
		default:
			out := outcome{before: in.Live, plan: p}
			if out.live, err = w.executor.execute(ctx, req, in.Live, p.Steps); err == nil {
				return out, in.SchemaError
			}
			in.Live = out.live
			in, err = server.diagnose(ctx, in, err)
		}
		if err != nil {
			return outcome{live: in.Live}, err
		}
	}
	return outcome{live: in.Live}, errors.New("the API server gave a new obstacle on each try")
}
