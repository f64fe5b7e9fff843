package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

func (w *Writer) enterUnwanted(req write.Request) *child {
	c := w.ledger.enter(req.Target)
	*c = child{Request: req, id: c.id, readErr: c.readErr, intent: unwanted, engine: &w.engine}
	return c
}

// observeRemoval enters an object that is no longer wanted, and finds whether it may be removed.
func (w *Writer) observeRemoval(ctx context.Context, req write.Request, live client.Object) {
	c := w.enterUnwanted(req)
	var err error
	if c.plan, err = w.engine.ObserveRemoval(ctx, req, live); err != nil {
		w.fail(c, err)
		return
	}
	c.observed = decide.Observation{Need: c.plan.Need, IsRetained: req.Retain}
	if c.plan.Need == decide.Nothing {
		// Only a retained child is worth remembering, since someone may yet allow its deletion.
		c.observed.Exists = req.Retain && w.engine.Policy.HasMarks(live) && ownership.MadeFor(live) != ""
		if !c.observed.Exists {
			c.outcome = succeeded
		}
		return
	}
	c.hold = holdOf(c.live())
	c.observed.Exists = req.Mode.IsChild() && req.Predecessor == ""
	c.observed.IsHeld = c.hold != ""
	if c.observed.IsHeld || !req.Mode.IsChild() || w.engine.Policy.Parent.GetDeletionTimestamp() != nil {
		return
	}
	if c.user, err = w.userOf(ctx, c); err != nil {
		w.fail(c, err)
	}
	c.observed.IsInUse = c.user != ""
}

// userOf names a workload or a pod that could not start without an unwanted child, or returns nothing.
func (w *Writer) userOf(ctx context.Context, c *child) (string, error) {
	if !kinds.Of(c.GVK).IsUsedByPods {
		return "", nil
	}
	// A Job that has completed keeps its old template, so only its pods count.
	workloads := w.ledger.all(func(other *child) bool {
		stays := other.isOwned() || other.intent == unwanted && other.hold != ""
		return stays && other.Namespace == c.Namespace && other.live() != nil && !kinds.Of(other.GVK).RunsOnce
	})
	for _, workload := range workloads {
		if kinds.Needs(workload.live(), c.Target) {
			return workload.String(), nil
		}
	}
	pod, err := kinds.PodThatNeeds(ctx, w.server, c.Target)
	if pod != "" {
		return "Pod " + pod, nil
	}
	mayNotList := apierrors.IsForbidden(err)
	if err != nil && !mayNotList {
		return "", err
	}
	// A controller that has not seen the new template may be making a pod from the old one.
	for _, workload := range workloads {
		live, kind := workload.live(), kinds.Of(workload.GVK)
		seen := kinds.ObservedGeneration(live)
		mayHaveOldPods := seen < live.GetGeneration() || mayNotList && kind.ReadinessOf(live).State != kinds.Ready
		if kind.Inspect != nil && seen > 0 && mayHaveOldPods {
			return "a pod of " + workload.String(), nil
		}
	}
	return "", nil
}

// getAtAnyVersion changes the request's version if the one that was noted is no longer served.
func (w *Writer) getAtAnyVersion(ctx context.Context, req *write.Request) (live client.Object, err error) {
	get := func() (live client.Object, err error) {
		if req.Resource, err = w.server.Describe(req.GVK); err != nil {
			return nil, err
		}
		return w.server.Get(ctx, req.Target)
	}
	if live, err = get(); !server.IsMissingKind(err) {
		return live, err
	}
	versions, err := w.server.Versions(req.GVK.GroupKind())
	for _, req.GVK.Version = range versions {
		if live, err := get(); !server.IsMissingKind(err) {
			return live, err
		}
	}
	return nil, err
}
