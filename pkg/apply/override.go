package apply

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/override"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// Override has the users' overrides applied to each child, before anything else looks at it. Call it before Sync or Apply.
//
// A child with a patch that is at fault stays as it is, with [ReasonInvalidPatch], but for a failover or a rise in its count.
// A patch that matches no child gives Sync or Prune an error of that reason. In both cases nothing is pruned.
func (w *Writer) Override(overrides Overrides) { w.overrides = overrides.compile() }

// override changes the desired state of some children as their users ask.
func (w *Writer) override(children []*child) {
	if w.overrides == nil {
		return
	}
	for _, c := range children {
		isDone := c.unpatched != nil // A child that Apply has left for a takeover comes here again.
		if isDone || c.outcome != pending || c.isParent || !w.overrides.Concerns(c.Target) {
			continue
		}
		if err := w.overrideChild(c); err != nil {
			w.fail(c, err)
		}
	}
}

func (w *Writer) overrideChild(c *child) (err error) {
	subject := override.Child{
		Target: c.Target, Content: c.desiredContent(), Generated: c.Generated, IsScaled: c.options.has(ScaleTarget),
		Requires: requiredFor(w.engine.Policy.Parent, c.Target, c.Mode), Siblings: w.ledger.targets((*child).isOwned),
	}
	if subject.Content == nil { // The write path names the fault.
		return nil
	}
	// A typed object lacks these, and a patch may repeat them.
	subject.Content["apiVersion"], subject.Content["kind"] = c.GVK.ToAPIVersionAndKind()
	c.patches = w.overrides.PatchesOf(c.Target)
	if c.patches != nil && !c.IsBuiltin {
		if subject.Schema, err = w.server.Schema(c.GVK); err != nil {
			return fmt.Errorf("read the merge keys for %s: %w", c.patches[0], err)
		}
	}

	var patched content.Map
	patched, c.patchErr = w.overrides.Apply(subject)
	if c.patches != nil {
		// The server names metadata of the wrong shape.
		_ = unstructured.SetNestedField(patched, strconv.Itoa(len(c.patches)), "metadata", "annotations", ownership.PatchesAnnotation)
	}
	c.unpatched = c.stated
	c.stated, _ = json.Marshal(patched) // It was decoded from JSON.
	if c.rolling != nil {
		c.rolling = kinds.NewRolling(c.stated)
	}
	return nil
}

// checkOverrides finds the faults that concern no child, once all children are known.
func (w *Writer) checkOverrides(scope *pruneScope) error {
	if w.overrides == nil || scope == nil || w.areOverridesChecked {
		return nil
	}
	w.areOverridesChecked = true
	children := w.ledger.targets(func(c *child) bool { return c.isWanted() && !c.isParent })
	if err := w.overrides.Check(children); err != nil {
		w.hasStrayOverride = true
		return w.parentError(failure.Errorf(failure.InvalidPatch, "%w", err))
	}
	return nil
}

var errMayLoseOverride = errors.New("stays as it is, since the override that is at fault may be meant for it")

// observeOverrides fails a child that has an override which is at fault. It was planned without that, since a part of it may be urgent.
func (w *Writer) observeOverrides(c *child) {
	if c.patchErr == nil && w.hasStrayOverride && !c.isParent && c.live() != nil && w.overrides.MayLoseByMistake(c.Target, c.live()) {
		c.patchErr = errMayLoseOverride
	}
	if c.patchErr != nil {
		w.fail(c, failure.Errorf(failure.InvalidPatch, "%w", c.patchErr))
	}
}
