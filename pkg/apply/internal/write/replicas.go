package write

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

var replicasPath = fieldpath.MakePathOrDie("spec", "replicas")

// handOverReplicas keeps the running count when the desired state stops naming one,
// since a field that loses its last owner is removed.
func (d *draft) handOverReplicas(ctx context.Context) (err error) {
	others := d.Owners.OtherManagers(d.Us(), replicasPath)
	switch isWanted := content.At(d.Desired.Object, replicasPath) != nil; {
	case !isWanted && others == nil && d.Owners.Owns(d.Us(), replicasPath):
		canScale := d.req.IsBuiltin
		if !canScale {
			canScale, err = d.Server.HasSubresource(ctx, d.Target, "scale")
		}
		if canScale {
			d.Owners = d.Owners.Transfer(d.Handover(), replicasPath)
		}
	case isWanted && !d.Force && slices.Equal(others, []string{change.HandoverManager}):
		d.Owners = d.Owners.Transfer(d.Us(), replicasPath) // A conflict with ourselves is none.
	}
	return err
}

func (w *Writer) replicasNote(req Request) string {
	return w.Policy.ReplicasAnnotation(req.GVK.Kind, req.NamespacedName)
}

// noteReplicas comes before a child is replaced whose count someone else has set.
func (w *Writer) noteReplicas(ctx context.Context, d *draft) error {
	count := content.At(d.Stored, replicasPath)
	if count == nil || content.At(d.Desired.Object, replicasPath) != nil {
		return nil
	}
	return w.SetNote(ctx, w.replicasNote(d.req), fmt.Sprint(count))
}

// restoreReplicas gives a child that is made again the count of the old one.
// A later apply hands the field over, as it does any count that we no longer set.
func (w *Writer) restoreReplicas(ctx context.Context, d *draft) error {
	note, err := w.LatestNote(ctx, w.replicasNote(d.req))
	count, parseErr := strconv.ParseInt(note, 10, 32)
	if spec := content.AsMap(d.Desired.Object["spec"]); parseErr == nil && spec != nil && content.At(d.Stated.Object, replicasPath) == nil {
		spec["replicas"] = count
	}
	return err
}
