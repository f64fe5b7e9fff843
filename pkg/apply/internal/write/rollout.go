package write

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

var templatePath = fieldpath.MakePathOrDie("spec", "template")

// holdRollout puts the running pod template in the place of a new one that has to wait. All else is still applied.
func (d *draft) holdRollout(ctx context.Context) error {
	if d.req.RolloutWaitsFor == nil || d.Live == nil || d.fingerprint(d.Desired) == d.Live.GetAnnotations()[d.Policy.FingerprintAnnotation()] {
		return nil
	}
	// Only the template is tried, since the kind may have yet to adjust the rest.
	own, _ := d.Owners.Split(d.Us())
	trial, running := d.req.Blank(), content.Extract(d.Stored, own.Union(d.interimFields()))
	content.Copy(trial.Object, running, templatePath[:1])
	content.Copy(trial.Object, d.Desired.Object, templatePath)
	preview, err := d.Server.Try(ctx, d.Object, server.Apply{Object: trial, Force: true})
	if err != nil && failure.ReasonOf(err) != failure.Invalid {
		return err
	}
	if err == nil && equality.Semantic.DeepEqual(kinds.PodTemplate(preview.Object), kinds.PodTemplate(d.Stored)) {
		return nil
	} else if managedfields.Within(own, templatePath).Empty() { // None of it is ours yet, so nothing can be applied without it.
		return d.req.RolloutWaitsFor
	}
	content.Copy(d.Desired.Object, running, templatePath)
	if d.heldBack = d.req.RolloutWaitsFor; err == nil && trace.IsActive(ctx) {
		d.preview = preview
	}
	return nil
}
