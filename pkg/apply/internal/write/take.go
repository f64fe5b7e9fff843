package write

import (
	"context"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// takeFields repairs managedFields, so that the apply removes what it should and nothing else.
// It fails if the server would accept the apply, and not act on it.
func (d *draft) takeFields(ctx context.Context) error {
	if d.req.Mode.IsChild() {
		d.migrateChild()
		if err := d.reclaim(ctx); err != nil {
			return err
		}
		if d.kind.CheckChange != nil {
			if err := d.kind.CheckChange(ctx, d.Draft); err != nil {
				return err
			}
		}
	}
	d.takeSafePart()
	for _, alias := range kinds.DroppedAliases(d.Draft) {
		d.Owners = d.Owners.Transfer(d.Us(), alias)
	}
	d.releaseIgnored()
	if err := d.handOverReplicas(ctx); err != nil || d.kind.Obstacles == nil {
		return err
	}
	return d.Claim(d.kind.Obstacles(d.Desired.Object, d.Stored))
}
