package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// maxNote is the server's limit for the text of an Event.
const maxNote = 1024

// reportTakenBack names the managers that lost fields to an apply. It names no values.
func (w *Writer) reportTakenBack(ctx context.Context, req request, out outcome) {
	before, _ := managedfields.Decode(out.before.GetManagedFields())
	after, _ := managedfields.Decode(out.live.GetManagedFields())
	own, _ := after.Split(managedfields.Applier{Manager: w.policy.Manager, Subresource: req.subresource})
	var losses []string
	for _, other := range before {
		if other.Manager == w.policy.Manager || other.Manager == plan.HandoverManager ||
			len(out.plan.Steps) > 1 && slices.Contains(w.policy.MigrateFrom, other.Manager) {
			continue
		}
		lost := other.Fields.Intersection(own).Leaves().Union(other.Fields.Intersection(fieldpath.NewSet(out.plan.Claimed...)))
		for _, now := range after {
			if now.Manager == other.Manager {
				lost = lost.Difference(now.Fields)
			}
		}
		var paths []string
		lost.Iterate(func(path fieldpath.Path) { paths = append(paths, path.String()) })
		if paths != nil {
			losses = append(losses, fmt.Sprintf("from %q: %s", other.Manager, strings.Join(paths, ", ")))
		}
	}
	if losses == nil {
		return
	}
	note := truncate(fmt.Sprintf("%s: took back fields %s", req, strings.Join(losses, "; ")), maxNote)
	logf.FromContext(ctx).Info("Took back fields", "detail", note)
	if w.recorder != nil {
		w.recorder.Eventf(w.policy.Parent, out.live, corev1.EventTypeWarning, "FieldsTakenBack", "Apply", "%s", note)
	}
}
