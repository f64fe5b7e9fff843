package change

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// commit makes the steps, and makes them again for as long as there is an API version in managedFields to repair.
//
// If managedFields name an API version to which the server cannot convert the object, an apply fails, and any
// other write succeeds at the price of all managedFields. So that is ruled out before the first patch.
func (c *Change) commit(ctx context.Context, steps func() []server.Step) (client.Object, error) {
	if _, startsWithApply := steps()[0].(server.Apply); !startsWithApply && c.StoredOwners.OtherVersions(c.Us().APIVersion) != nil {
		if _, err := c.Preview(ctx); server.IsVersionError(err) {
			if err := c.repairVersions(ctx, err); err != nil {
				return nil, err
			}
		} else if err != nil && !apierrors.IsInvalid(err) { // Validation comes after the conversions.
			return nil, err
		}
	}
	// The loop ends, because each round but one removes an old API version from managedFields.
	for repairs := len(c.StoredOwners) + 1; ; repairs-- {
		live, err := c.Server.Do(ctx, c.Object, steps()...)
		if err == nil {
			return live, nil
		} else if live != c.Live {
			err = cmp.Or(c.setLive(live), err)
		}
		if !server.IsVersionError(err) || repairs == 0 {
			return nil, err
		}
		if err := c.repairVersions(ctx, err); err != nil {
			return nil, err
		}
	}
}

// repairVersions changes Owners so that a version error goes away, or returns that error.
// It leaves alone the entries that the server can convert, because they may name fields that were renamed.
func (c *Change) repairVersions(ctx context.Context, versionErr error) error {
	current, before := c.Us().APIVersion, c.Owners
	switch versions := c.StoredOwners.OtherVersions(current); {
	case versions == nil:
	case server.IsLostMetadata(versionErr):
		// To prune, the server takes out what we applied at the old version, and has the rest converted.
		// If that was all of the metadata, it refuses the webhook's reply. The apply owns the metadata again.
		c.Owners = c.Owners.Release(func(entry managedfields.Entry) *fieldpath.Set {
			if !c.Us().Wrote(entry.ManagedFieldsEntry) {
				return nil
			}
			return managedfields.Within(entry.Fields, fieldpath.MakePathOrDie("metadata"))
		})
	default:
		broken, err := c.findUnconvertible(ctx, versions)
		if err != nil {
			return err
		}
		c.Owners = c.Owners.Relabel(broken, current)
	}
	if c.Owners.Equal(before) {
		return versionErr
	}
	return nil
}

// findUnconvertible tries each of the versions as the only old one in managedFields.
func (c *Change) findUnconvertible(ctx context.Context, versions []string) (broken []string, err error) {
	for i := 0; i < len(versions) && len(versions) > 1; i++ {
		rest := slices.Delete(slices.Clone(versions), i, i+1)
		reply, err := c.Server.Try(ctx, c.Object, server.PatchMetadata{ManagedFields: c.StoredOwners.Relabel(rest, c.Us().APIVersion)})
		if err != nil {
			return nil, err
		}
		var kept []string
		for _, entry := range reply.GetManagedFields() {
			kept = append(kept, entry.APIVersion)
		}
		// When it cannot convert, the server returns no entries, or the old ones.
		if !slices.Contains(kept, versions[i]) || slices.Contains(kept, rest[0]) {
			broken = append(broken, versions[i])
		}
	}
	if broken == nil { // There is only one, or the fault shows only with the fields that we are about to set.
		return versions, nil
	}
	return broken, nil
}
