package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// Apply makes an object a child of the parent, with the fields of config. For a typed object use [FromObject],
// and for a kind that has no Go type, client.ApplyConfigurationFromUnstructured.
//
// Without client.ForceOwnership, a field that another manager changed gives [ReasonConflict].
// A resourceVersion in config is a precondition.
// If config refers to a child that this Writer could not write, a change to it waits, with [ReasonWaiting].
// A Job runs once for each desired state.
// A config that names the parent itself is applied only for as long as the parent exists.
func (w *Writer) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) (Result, error) {
	result, err := w.apply(ctx, config, "", opts)
	if change, isNeeded := w.newOrphanCheck(false); isNeeded && err == nil && w.tried == nil { // a dry run writes nothing
		err = w.setMetadata(ctx, change)
	}
	return result, err
}

func (w *Writer) apply(ctx context.Context, config runtime.ApplyConfiguration, subresource string, opts []client.ApplyOption) (Result, error) {
	req, err := w.begin(config, subresource, opts)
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
	out, err := w.write(ctx, req, live, req.planner())
	return w.record(ctx, req, out, err)
}

// begin names the object, and notes that it is wanted.
func (w *Writer) begin(config runtime.ApplyConfiguration, subresource string, opts []client.ApplyOption) (request, error) {
	req, err := newRequest(w.reader, w.policy, config, subresource, opts)
	if err != nil {
		return req, err
	}
	req.readVersion, req.wasRead = w.readVersions[req.id]
	w.wanted = append(w.wanted, req.id)
	for _, earlier := range req.options.after {
		if t, _, _ := identify(w.reader, earlier); !slices.Contains(w.ready, t.id(w.policy.Manager)) {
			req.waitsFor = fmt.Errorf("waits for %s %s to be ready", t.gvk.Kind, t.Name)
		}
	}
	switch {
	case subresource != "" && !req.isParent:
		return req, withReason(ReasonInvalid, errors.New("is not the parent, whose status alone a Writer applies"))
	case len(req.options.DryRun) > 0:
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
	live, err := w.reader.getFor(ctx, parent, req, last.version)
	if err == nil && req.wasRead && versionOf(live) != req.readVersion {
		if live, err = w.reader.getUncached(ctx, req.target); err == nil && versionOf(live) != req.readVersion {
			err = errChanged
		}
	}
	return live, err
}

// maxPlans bounds the questions and second tries of one write. Most take one plan, and a create takes two.
const maxPlans = 24

// write plans and executes. It plans again for as long as an answer or a step changes the picture.
func (w *Writer) write(ctx context.Context, req request, live client.Object, planner plan.Planner) (outcome, error) {
	in, err := w.newInput(req, live)
	if err != nil {
		return outcome{live: live}, err
	}
	defer func() { w.facts = in.OfParent() }()
	req.manager = in.Policy.FieldManager()
	server := investigator{w.reader, w.executor, req}

	for range maxPlans {
		var p plan.Plan
		switch p, err = planner(in); {
		case err != nil:
		case p.Refusal != nil:
			err = withReason(Reason(p.Refusal.Reason), p.Refusal.Err)
		case p.Question != plan.NoQuestion:
			in, err = server.answer(ctx, in, p)
		case p.Parent != nil:
			if in.Policy.Parent, err = w.updateParent(ctx, *p.Parent, req.options); apierrors.IsForbidden(err) {
				in.ParentDenied, err = err, nil
			}
		default:
			out := outcome{before: in.Live, plan: p, manager: req.manager}
			if out.live, err = w.executor.execute(ctx, req, in.Live, p); err != nil {
				in.Live = out.live
				in, err = server.diagnose(ctx, in, err)
			} else if p.IsPartial {
				logf.FromContext(ctx).Info("Deleted object, to replace it", "object", req.String())
				in.Facts = in.OfParent()
				in.Live, err = w.reader.getUncached(ctx, req.target)
			} else {
				return out, in.SchemaError
			}
		}
		if err != nil {
			return outcome{live: in.Live}, err
		}
	}
	return outcome{live: in.Live}, errors.New("the API server gave a new obstacle on each try")
}

func (w *Writer) newInput(req request, live client.Object) (plan.Input, error) {
	desired, err := req.decode()
	if err != nil {
		return plan.Input{}, withReason(ReasonInvalid, err)
	}
	last, now := w.state.lastApply(req.id), time.Now()
	in := plan.Input{
		Desired: desired, Kind: req.kind, Subresource: req.subresource,
		Force: ptr.Deref(req.options.Force, false), Replace: req.options.has(ReplaceIfImmutable),
		Live: live, Policy: w.policy, Now: now, Facts: w.facts, IsNewParent: w.isNewParent,
		Unwritten: w.unwritten, WaitsFor: req.waitsFor, Contested: last.fight.check(req.hash, now), Resend: last.isExpired(),
	}
	in.Policy.Mode = req.mode
	return in, nil
}

func (w *Writer) setMetadata(ctx context.Context, change plan.SetMetadata) error {
	parent, err := w.updateParent(ctx, change, options{})
	if err != nil {
		t, _ := targetOf(w.policy.Scheme, parent) // or err says that it failed
		return w.recordFailure(ctx, request{target: t, isParent: true}, parent, err)
	}
	return nil
}

// updateParent changes the parent's metadata, and returns the parent as it then is, or would be after a dry run.
func (w *Writer) updateParent(ctx context.Context, change plan.SetMetadata, like options) (client.Object, error) {
	t, err := targetOf(w.policy.Scheme, w.policy.Parent)
	if err != nil {
		return w.policy.Parent, err
	}
	req := request{target: t, isParent: true}
	req.options.DryRun = like.DryRun
	out, err := w.write(ctx, req, w.policy.Parent, plan.Metadata(change))
	if err != nil {
		return w.policy.Parent, err
	}
	if !w.executor.isDryRun(req) {
		w.policy.Parent = out.live
		logf.FromContext(ctx).Info("Configured metadata", "object", req.String())
	}
	return out.live, nil
}
