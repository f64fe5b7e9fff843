package change

import (
	"context"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Apply makes the changes of ownership, and then the apply. After a failure, the Change holds the object
// as the steps before it left it, so the caller can change more and call Apply again.
func (c *Change) Apply(ctx context.Context) (client.Object, error) {
	patched := c.Patched
	if removals := c.membersOfEmptyStructs(); removals != nil {
		patched = content.Without(c.Stored, removals...)
		if c.MayPatchAll {
			c.rereadStored(ctx)
			patched, _ = c.merge(c.Owners)
		}
		if err := c.checkAccepted(ctx); err != nil {
			return nil, err
		}
		c.releaseDefaulted(ctx, patched, removals)
	}
	applied, err := c.commit(ctx, func() (steps []server.Step) {
		if !c.Owners.Equal(c.StoredOwners) {
			steps = append(steps, server.PatchMetadata{ManagedFields: c.ownersWithoutFingerprint(), Annotations: c.Annotations})
		}
		if patched != nil {
			steps = append(steps, server.Patch{From: c.Stored, To: withMetadata(patched, c.Stored)})
		}
		return append(steps, c.applyStep(c.Force))
	})
	// The server also says NotFound of a subresource, or of a Role that the object refers to.
	if apierrors.IsNotFound(err) {
		if live, getErr := c.Server.Get(ctx, c.Target); getErr == nil && live == nil {
			err = failure.ErrChanged
		}
	}
	return applied, err
}

// ownersWithoutFingerprint is for the patch before an apply. If the apply never came, we would otherwise own
// values that we have not applied, and the object would pass for up to date.
func (c *Change) ownersWithoutFingerprint() managedfields.Entries {
	return c.Owners.Release(func(entry managedfields.Entry) *fieldpath.Set {
		if c.Fingerprint == nil || !c.Us().Wrote(entry.ManagedFieldsEntry) {
			return nil
		}
		return fieldpath.NewSet(c.Fingerprint)
	})
}

// rereadStored gets the content as the server has it. A Go type shows an empty struct where the server has none,
// and a patch that sets a field of that struct would be refused.
func (c *Change) rereadStored(ctx context.Context) {
	reply, err := c.Server.Try(ctx, c.Object, server.PatchMetadata{})
	if err == nil { // Otherwise the patch meets the same fault.
		c.Stored = reply.Object
	}
}

// withMetadata keeps a patch from undoing the steps before it.
func withMetadata(obj, from content.Map) content.Map {
	obj = maps.Clone(obj)
	obj["metadata"] = from["metadata"]
	return obj
}

// PatchMetadata makes the changes of ownership and those of patch, in one request.
func (c *Change) PatchMetadata(ctx context.Context, patch server.PatchMetadata) (client.Object, error) {
	return c.commit(ctx, func() []server.Step {
		if !c.Owners.Equal(c.StoredOwners) {
			patch.ManagedFields = c.Owners
		}
		return []server.Step{patch}
	})
}

// membersOfEmptyStructs returns our members of the structs that are to stay empty. A patch has to remove them.
// If the apply did, the server would leave null in the struct's place, which a CRD refuses.
func (c *Change) membersOfEmptyStructs() (members []fieldpath.Path) {
	if !c.KeepsEmptyStructs {
		return nil
	}
	own, others := c.Owners.Split(c.Us())
	own.Iterate(func(path fieldpath.Path) {
		for depth := 1; depth < len(path) && *path[0].FieldName != "metadata"; depth++ {
			stated, name := content.At(c.Desired.Object, path[:depth]), path[depth].FieldName
			if !content.IsZero(stated) || name == nil {
				continue
			}
			stays, theirs := stated != nil || others.Has(path[:depth]), managedfields.Within(others, path[:depth])
			if stays && content.At(c.Stored, path[:depth+1]) != nil && theirs.Difference(fieldpath.NewSet(path[:depth])).Empty() {
				members = append(members, path[:depth+1].Copy())
			}
		}
	})
	return members
}

// releaseDefaulted gives up those members that the server puts back as they were. The patch would change nothing
// of them, so they would stay ours, and the apply would remove them after all.
func (c *Change) releaseDefaulted(ctx context.Context, patched content.Map, members []fieldpath.Path) {
	reply, err := c.Server.Try(ctx, c.Object, server.Patch{From: c.Stored, To: withMetadata(patched, c.Stored)})
	if err != nil { // The patch itself then meets the same fault.
		return
	}
	defaulted := &fieldpath.Set{}
	for _, path := range members {
		if value := content.At(reply.Object, path); value != nil && content.Equal(value, content.At(c.Stored, path)) {
			defaulted.Insert(path)
		}
	}
	c.Owners = c.Owners.Release(func(entry managedfields.Entry) *fieldpath.Set {
		if !c.Us().Wrote(entry.ManagedFieldsEntry) {
			return nil
		}
		return entry.Fields.Difference(entry.Fields.RecursiveDifference(defaulted))
	})
}

// checkAccepted is for a patch that changes values, which is made only if the apply can follow it.
func (c *Change) checkAccepted(ctx context.Context) error {
	// The apply alone may be invalid for what the patch removes. It shows any other fault.
	_, err := c.Server.Try(ctx, c.Object, c.applyStep(c.Force || !c.Owners.Equal(c.StoredOwners)))
	if server.IsVersionError(err) { // The commit repairs this before it patches.
		return nil
	} else if err == nil || apierrors.IsInvalid(err) {
		merged, _ := c.merge(c.Owners)
		_, err = c.Server.Try(ctx, c.Object, server.Patch{From: c.Stored, To: merged})
	}
	return err
}
