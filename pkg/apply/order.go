package apply

import (
	"context"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// inOrder moves each child behind those that it depends on. Children that depend on each other keep the order of their list.
func (w *Writer) inOrder(children []*child) []*child {
	if len(children) < 2 {
		return children
	}
	dependencies := map[*child][]*child{}
	for _, c := range children {
		dependencies[c] = w.dependenciesOf(c, children)
	}
	rest := slices.Clone(children)
	// A quota may refuse children together that it allows one by one. A takeover should learn that before it changes an object.
	ordered := slices.DeleteFunc(slices.Clone(rest), func(c *child) bool {
		return !w.takeover.IsActive || c.observed.Need != decide.Creation || dependencies[c] != nil
	})
	rest = slices.DeleteFunc(rest, func(c *child) bool { return slices.Contains(ordered, c) })

	isVisited := map[*child]bool{}
	var visit func(*child)
	visit = func(c *child) {
		if isVisited[c] || !slices.Contains(rest, c) {
			return
		}
		isVisited[c] = true
		for _, other := range dependencies[c] {
			isMutual := slices.Contains(dependencies[other], c)
			if !isMutual {
				visit(other)
			}
		}
		ordered = append(ordered, c)
	}
	for _, c := range rest {
		visit(c)
	}
	return ordered
}

// dependenciesOf returns those of some children that one refers to, or is ordered after.
func (w *Writer) dependenciesOf(c *child, candidates []*child) (found []*child) {
	desired := c.desiredContent()
	named := w.earlierJobs(c)
	for _, o := range c.options.orders {
		for _, config := range o.others {
			other, _, _ := w.identify(config) // A configuration that names no object matches no child.
			if o.step != firstCreation {
				named = append(named, w.ledger.find(w.ledger.idOf(other)))
			}
		}
	}
	for _, other := range candidates {
		if other != c && (slices.Contains(named, other) || kinds.RefersTo(c.Target, desired, other.Target)) {
			found = append(found, other)
		}
	}
	return found
}

// earlierJobs returns the Jobs that [AfterJobs] has a child wait for.
func (w *Writer) earlierJobs(c *child) []*child {
	if !c.options.has(AfterJobs) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(w.ledger.before(c)), func(other *child) bool { return !other.isWanted() || !kinds.Of(other.GVK).RunsOnce })
}

// checkOrder tells a child which of its steps have to wait for other children.
func (w *Writer) checkOrder(ctx context.Context, c *child) error {
	// An adoption that changes no value has nothing to wait for, and a wait would leave the takeover half done.
	if c.observed.Need == decide.Adoption && !c.observed.Differs {
		c.WaitsFor = nil
		return nil
	}
	c.Unwritten = w.unwritten(c)
	if jobs := slices.DeleteFunc(w.earlierJobs(c), (*child).isReady); len(jobs) > 0 && c.WaitsFor == nil {
		c.WaitsFor = failure.Errorf(failure.Waiting, "waits for Job %s to complete", jobs[0].Name)
	}
	for _, o := range c.options.orders {
		for _, config := range o.others {
			other, _, _ := w.identify(config) // A configuration that names no object is never ready.
			if err := w.checkStep(ctx, c, o.step, other); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) checkStep(ctx context.Context, c *child, waiting step, t server.Target) error {
	other := w.ledger.find(w.ledger.idOf(t))
	if other != nil && other.isReady() {
		return nil
	}
	wait := failure.Errorf(failure.Waiting, "waits for %s %s to be ready", t.GVK.Kind, t.Name)
	c.waitsForRoll = c.waitsForRoll || other != nil && other.isRolling()
	switch waiting {
	case anyChange:
		c.WaitsFor = wait
	case rollout:
		// The other may not exist because it waits for this child. The two would then wait for each other forever.
		if other == nil || other.outcome != failed || !slices.Contains(other.awaited, c.id) {
			c.RolloutWaitsFor = failure.Errorf(failure.Waiting, "%v, before its pods are replaced", wait)
		}
	case firstCreation:
		if w.engine.Policy.Note(w.createdNote(c.Target)) != "" {
			return nil
		}
		isReady, err := w.isReadyAsItIs(ctx, t, other)
		if !isReady {
			c.CreateWaitsFor = wait
			c.awaited = append(c.awaited, w.ledger.idOf(t))
		}
		return err
	}
	return nil
}

// isReadyAsItIs judges a child that is written later in this reconcile. Its entry in the ledger may be nil.
func (w *Writer) isReadyAsItIs(ctx context.Context, t server.Target, entry *child) (bool, error) {
	isJudged := entry != nil && entry.isWanted() && entry.outcome != pending
	if isJudged || t.Name == "" {
		return false, nil
	}
	live, err := w.server.Read(ctx, t, "")
	return live != nil && kinds.Of(t.GVK).ReadinessOf(live).State == kinds.Ready, err
}

// unwritten returns the children that could not be brought to their desired state, and so hold back one that refers to them.
func (w *Writer) unwritten(c *child) (targets []server.Target) {
	for _, other := range w.ledger.children {
		// What does not wait for an upgrade is written beside what does, or it would wait for the parent's turn after all.
		isUsable := other.decision == decide.WaitForTurn && (c.live() == nil || other.live() != nil)
		isUnwritten := other.outcome == failed || other.outcome == outdated || other.decision.IsWait()
		if other.intent >= tried && !other.isParent && isUnwritten && !isUsable {
			targets = append(targets, other.Target)
		}
	}
	return targets
}

func (w *Writer) createdNote(t server.Target) string {
	return w.engine.Policy.CreatedAnnotation(t.GVK.Kind, t.NamespacedName)
}

// noteCreated remembers that a child with CreateAfter has existed, so that it never waits again.
func (w *Writer) noteCreated(ctx context.Context, c *child) error {
	if !slices.ContainsFunc(c.options.orders, func(o order) bool { return o.step == firstCreation }) {
		return nil
	}
	return c.engine.SetNote(ctx, w.createdNote(c.Target), "true")
}
