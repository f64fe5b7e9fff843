// Package change writes a desired state to one object. It gathers the changes of ownership that must
// come before the apply, so that one patch makes them all, and it gets past what a plain apply fails on.
package change

import (
	"cmp"
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Change is a write in the making. Live is nil for an object that does not exist yet.
type Change struct {
	Server server.Server
	server.Object
	// Desired is the object as it is sent.
	Desired *unstructured.Unstructured
	Force   bool
	// Precondition is the resourceVersion that the apply must meet, if there is one. Our own steps move it along.
	Precondition string
	// Fingerprint is the field by whose ownership the caller knows that its last apply still holds, if it has one.
	Fingerprint fieldpath.Path
	// KeepsEmptyStructs is for a kind in which an empty struct differs from none, as in a custom resource.
	KeepsEmptyStructs bool
	// MayPatchAll lets the patch that keeps such a struct make the whole change, so that pods are not rolled twice.
	// It is for a caller that treats the fields of its earlier patches as its own.
	MayPatchAll bool

	// Stored is the content of Live, and StoredOwners are its managedFields.
	Stored       content.Map
	StoredOwners managedfields.Entries
	// Owners are the managedFields that the apply is to meet, and Annotations are set in the same patch as those.
	Owners      managedfields.Entries
	Annotations map[string]string
	// Patched is the content to store before the apply, if there is something that an apply cannot do.
	Patched content.Map
	// Claimed are the fields of other managers that the apply removes.
	Claimed []managedfields.Loss
}

// New starts a change of an object as it was read.
func New(srv server.Server, obj server.Object, desired *unstructured.Unstructured) (*Change, error) {
	c := &Change{Server: srv, Object: obj, Desired: desired}
	return c, c.setLive(obj.Live)
}

func (c *Change) setLive(live client.Object) (err error) {
	if c.Precondition != "" && c.Precondition == server.VersionOf(c.Live) {
		c.Precondition = server.VersionOf(live)
	}
	if c.Live = live; live == nil {
		return nil
	}
	if c.StoredOwners, err = managedfields.Decode(live.GetManagedFields()); err != nil {
		return err
	}
	c.Owners = c.StoredOwners
	c.Stored, err = content.Of(live)
	return err
}

// Us identifies our entry in managedFields.
func (c *Change) Us() managedfields.Applier {
	return managedfields.Applier{Manager: c.Manager, Subresource: c.Subresource, APIVersion: c.GVK.GroupVersion().String()}
}

// HandoverManager keeps fields that are not ours and have no other owner, such as a replica count that we no longer set.
const HandoverManager = "kubebuilder-ssa-handover"

// Handover identifies that manager's entry.
func (c *Change) Handover() managedfields.Applier {
	return managedfields.Applier{Manager: HandoverManager, APIVersion: c.Us().APIVersion}
}

// Lock makes the apply fail if the object has changed, for a desired state that was worked out from it.
func (c *Change) Lock() { c.Precondition = cmp.Or(c.Precondition, c.Live.GetResourceVersion()) }

// Claim takes over fields that the desired state lacks, so that the apply removes them.
func (c *Change) Claim(paths []fieldpath.Path) error {
	for _, path := range paths {
		others := c.Owners.OtherManagers(c.Us(), path)
		if others == nil && c.Owners.Owns(c.Us(), path) {
			continue
		}
		if others != nil && !c.Force {
			return failure.Errorf(failure.Conflict, "conflict with %q: %s", others[0], path)
		}
		c.Owners = c.Owners.Transfer(c.Us(), path)
		for _, manager := range others {
			c.Claimed = append(c.Claimed, managedfields.Loss{Manager: manager, Fields: fieldpath.NewSet(path)})
		}
	}
	return nil
}

// Preview returns what a forced apply would make of the object.
func (c *Change) Preview(ctx context.Context) (*unstructured.Unstructured, error) {
	return c.Server.Try(ctx, c.Object, c.applyStep(true))
}

func (c *Change) applyStep(force bool) server.Apply {
	body := c.Desired.DeepCopy()
	body.SetResourceVersion(c.Precondition)
	if c.Subresource == "" {
		body.SetUID(c.Live.GetUID())
	}
	return server.Apply{Object: body, Force: force}
}

// merge predicts the object after the apply, with its metadata as it is, and returns others' fields in it.
func (c *Change) merge(owners managedfields.Entries) (merged content.Map, foreign []fieldpath.Path) {
	desired := maps.Clone(c.Stored)
	for name := range c.Stored {
		if name != "metadata" && (name == server.Status) == (c.Subresource != "") {
			delete(desired, name)
		}
	}
	for name, value := range c.Desired.Object {
		if name != "metadata" {
			desired[name] = value
		}
	}
	return owners.Merge(c.Us(), desired, c.Stored)
}
