package change

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// maxSuspects bounds the dry runs for one invalid object.
const maxSuspects = 64

// Culprits returns the fewest fields of other managers without which an invalid object is valid, if there are such.
// It tries dry runs, since the rules by which fields exclude each other are in no schema.
func (c *Change) Culprits(ctx context.Context) ([]fieldpath.Path, error) {
	merged, culprits := c.merge(c.StoredOwners)
	var err error // It is the first that leaves a try without an answer.
	isValidWithout := func(paths []fieldpath.Path) bool {
		_, tryErr := c.Server.Try(ctx, c.Object, server.Patch{From: c.Stored, To: content.Without(merged, paths...)})
		if failure.ReasonOf(tryErr) != failure.Invalid && !apierrors.IsForbidden(tryErr) && !apierrors.IsBadRequest(tryErr) {
			err = cmp.Or(err, tryErr)
		}
		return tryErr == nil
	}
	if len(culprits) == 0 || !isValidWithout(culprits) {
		return nil, err
	}
	queue := slices.Clone(culprits)
	for i := 0; i < len(queue) && i < maxSuspects; i++ {
		rest := slices.DeleteFunc(slices.Clone(culprits), queue[i].Equals)
		var members []fieldpath.Path
		for _, name := range slices.Sorted(maps.Keys(content.AsMap(content.At(c.Stored, queue[i])))) {
			members = append(members, append(queue[i].Copy(), fieldpath.PathElement{FieldName: &name}))
		}
		if isValidWithout(rest) {
			culprits = rest
		} else if len(members) > 1 && isValidWithout(slices.Concat(rest, members)) { // Some of the members may be innocent.
			culprits, queue = append(rest, members...), append(queue, members...)
		}
	}
	return culprits, err
}
