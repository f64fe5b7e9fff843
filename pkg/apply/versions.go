package apply

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The server has no codes for these causes, only words.
const (
	inOurContent    = "failed to create typed patch object"
	undeclaredField = "field not declared in schema"
	removedVersion  = "request to convert CR to an invalid group/version"
)

// isVersionError reports whether the server could not view the object at an API version that managedFields name.
// An apply then fails, and any other write succeeds at the price of all managedFields.
func isVersionError(err error) bool {
	return err != nil && !strings.Contains(err.Error(), inOurContent) &&
		(strings.Contains(err.Error(), undeclaredField) || strings.Contains(err.Error(), removedVersion))
}

// mendVersions answers a version error with a patch of managedFields.
func (w *Writer) mendVersions(ctx context.Context, req *request, cause error) error {
	current, err := ownersOf(req.live)
	if err != nil {
		return err
	}
	p := w.newPlan(req, current)
	switch {
	case p.otherVersions() == nil:
		return cause
	case req.dryRun():
		return errNeedsMigration
	}
	if err := w.relabel(ctx, p, cause); err != nil {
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
		return w.relabel(ctx, p, err)
	}
	if apierrors.IsInvalid(err) {
		return nil // validation comes after the conversions
	}
	return err
}

// relabel moves the entries that the server cannot convert to the version that we write.
func (w *Writer) relabel(ctx context.Context, p *plan, cause error) error {
	broken := p.otherVersions()
	// An undeclared field shows that there is no conversion webhook, so all versions have the same paths.
	// A removed version does not, and the entries of those that remain may name renamed fields.
	if len(broken) > 1 && strings.Contains(cause.Error(), removedVersion) {
		for _, version := range p.otherVersions() {
			rest := slices.DeleteFunc(p.otherVersions(), func(other string) bool { return other == version })
			reply, err := w.patchOwners(ctx, p.req, p.relabelled(rest), nil, client.DryRunAll)
			if err != nil {
				return err
			}
			var kept []string
			for _, entry := range reply.GetManagedFields() {
				kept = append(kept, entry.APIVersion)
			}
			// On failure the server returns no entries, or the old ones.
			if slices.Contains(kept, version) && !slices.Contains(kept, rest[0]) {
				broken = slices.DeleteFunc(broken, func(other string) bool { return other == version })
			}
		}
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
