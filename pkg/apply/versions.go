package apply

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// The server has no codes for these causes, only words.
const (
	inOurContent    = "failed to create typed patch object"
	undeclaredField = "field not declared in schema"
	removedVersion  = "request to convert CR to an invalid group/version"
	lostMetadata    = "missing metadata in converted object"
)

// isVersionError reports whether the server could not view the object at an API version that managedFields name.
// An apply then fails, and any other write succeeds at the price of all managedFields.
func isVersionError(err error) bool {
	return err != nil && !strings.Contains(err.Error(), inOurContent) &&
		slices.ContainsFunc([]string{undeclaredField, removedVersion, lostMetadata},
			func(words string) bool { return strings.Contains(err.Error(), words) })
}

// mendVersions answers a version error with a patch of managedFields.
func (w *Writer) mendVersions(ctx context.Context, req *request, cause error) error {
	p, err := w.newPlan(ctx, req)
	switch {
	case err != nil:
		return err
	case p.otherVersions() == nil:
		return cause
	case req.dryRun():
		return errNeedsMigration
	}
	if err := w.mend(ctx, p, cause); err != nil {
		return err
	}
	return w.rewrite(ctx, p)
}

// checkVersions adds to a plan what it takes for a patch to keep managedFields. A dry run tells.
func (w *Writer) checkVersions(ctx context.Context, p *plan) error {
	if p.otherVersions() == nil {
		return nil
	}
	_, err := w.submit(ctx, p.req, client.ApplyOptions{DryRun: []string{metav1.DryRunAll}, Force: ptr.To(true)})
	if isVersionError(err) {
		return w.mend(ctx, p, err)
	}
	if apierrors.IsInvalid(err) {
		return nil // validation comes after the conversions
	}
	return err
}

func (w *Writer) mend(ctx context.Context, p *plan, cause error) error {
	if !strings.Contains(cause.Error(), lostMetadata) {
		return w.relabel(ctx, p)
	}
	// To prune, the server takes out what we applied at the old version, and has the rest converted.
	// If that was all of the metadata, it refuses the webhook's reply. The apply owns it again.
	for i, o := range p.owners {
		if o.isApplier(w.owner, p.req.subresource) {
			p.owners[i].fields = o.fields.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata")))
		}
	}
	p.changed = true
	return nil
}

// relabel moves the entries that the server cannot convert to the version that we write.
// The others are left alone: behind a conversion webhook they may name fields that were renamed.
func (w *Writer) relabel(ctx context.Context, p *plan) error {
	versions := p.otherVersions()
	var broken []string
	for i := 0; i < len(versions) && len(versions) > 1; i++ {
		rest := slices.Delete(slices.Clone(versions), i, i+1)
		reply, err := w.patchOwners(ctx, p.req, p.relabelled(rest), nil, client.DryRunAll)
		if err != nil {
			return err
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
	if broken == nil { // there is only one, or the fault shows only with the fields that we are about to set
		broken = versions
	}
	p.owners, p.changed = p.relabelled(broken), true
	return nil
}

func (p *plan) otherVersions() []string {
	var versions []string
	for _, o := range p.owners {
		if o.APIVersion != p.req.gvk.GroupVersion().String() && !slices.Contains(versions, o.APIVersion) {
			versions = append(versions, o.APIVersion)
		}
	}
	return versions
}

func (p *plan) relabelled(versions []string) owners {
	all := slices.Clone(p.owners)
	for i := range all {
		if slices.Contains(versions, all[i].APIVersion) {
			all[i].APIVersion = p.req.gvk.GroupVersion().String()
		}
	}
	return all
}
