package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// errBlamed marks a rejection that other managers' fields are the cause of.
var errBlamed = errors.New("is invalid beside")

// applyWithoutCulprits removes the culprits of a rejection, if each took the place of a field of ours: the desired state is
// the one last applied, and one of the culprit's siblings in it is gone. Otherwise it is our change that does not fit.
func (d *draft) applyWithoutCulprits(ctx context.Context, rejection error) error {
	if errors.Is(rejection, kinds.ErrImmutable) {
		return rejection
	}
	culprits, err := d.Culprits(ctx)
	if err != nil || culprits == nil {
		return cmp.Or(err, rejection)
	}
	var blamed []string
	for _, path := range culprits {
		parent := path[:len(path)-1]
		for content.At(d.Desired.Object, parent) == nil {
			parent = parent[:len(parent)-1]
		}
		isSwap := false
		for name, member := range content.AsMap(content.At(d.Desired.Object, parent)) {
			isSwap = isSwap || !content.IsZero(member) && content.Field(content.At(d.Stored, parent), name) == nil
		}
		if managers := d.StoredOwners.OtherManagers(d.Us(), path); managers != nil && (!isSwap || !d.hasFingerprint()) {
			blamed = append(blamed, fmt.Sprintf("%s, which %q set", path, managers[0]))
		}
	}
	if blamed != nil {
		return failure.Errorf(failure.Invalid, "%w %s: %w", errBlamed, strings.Join(blamed, ", and "), rejection)
	} else if err := d.Claim(culprits); err != nil {
		return err
	}
	return d.apply(ctx)
}
