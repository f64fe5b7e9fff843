package write

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

// draft is one request's change in the making.
type draft struct {
	kinds.Draft
	req  Request
	kind *kinds.Kind

	before, applied client.Object
	dropped         *fieldpath.Set
	// ignored are the fields that are left to someone else.
	ignored []fieldpath.Path
	notice  string
	preview *unstructured.Unstructured
	// heldBack is why a part of the desired state is left for later.
	heldBack error
	// lacksProtection is true if the live object could be deleted with its parent, or by a GitOps tool, and an apply prevents that.
	lacksProtection bool
	isRestored      bool
}

// newDraft starts with the desired state as the caller stated it.
func (e *Engine) newDraft(req Request, live client.Object) (*draft, error) {
	stated := req.Blank()
	if req.JSON != nil {
		stated.Object = nil
		if err := utiljson.Unmarshal(req.JSON, &stated.Object); err != nil {
			return nil, failure.Errorf(failure.Invalid, "%w", err)
		}
		stated.SetGroupVersionKind(req.GVK) // A typed object lacks it.
	}
	c, err := change.New(e.Server, e.object(req, live), change.Clean(stated))
	c.Force, c.KeepsEmptyStructs = req.Force, !req.IsBuiltin
	if c.Precondition = cmp.Or(stated.GetResourceVersion(), req.ReadVersion); req.Mode == ownership.Itself {
		c.Precondition = live.GetResourceVersion() // Otherwise the reply could bring a spec that this reconcile has not seen.
	}
	child := kinds.Draft{Change: c, Stated: stated, Policy: e.policyFor(req), Notes: e, Generated: req.Generated, RollsPods: req.RollsPods}
	child.Unpatched = stated
	if req.Unpatched != nil {
		child.Unpatched = &unstructured.Unstructured{}
		_ = utiljson.Unmarshal(req.Unpatched, &child.Unpatched.Object) // The desired state was decoded from it.
	}
	child.Policy.IsRetained = req.Retain || ownership.IsKept(stated)
	return &draft{Draft: child, req: req, kind: kinds.Of(req.GVK), before: live}, err
}

func (d *draft) adjust(ctx context.Context) error {
	if d.kind.Adjust == nil {
		return nil
	}
	return d.kind.Adjust(ctx, d.Draft)
}

func (d *draft) serverLabels() []string {
	if d.kind.ServerLabels == nil {
		return nil
	}
	return d.kind.ServerLabels(d.Stored)
}

func (d *draft) normalize(desired *unstructured.Unstructured, policy ownership.Policy) error {
	if d.kind.Normalize != nil {
		if err := d.kind.Normalize(desired); err != nil {
			return err
		}
	}
	return policy.Mark(desired)
}

// fingerprint leaves out secret values, which a reader of metadata could guess from it.
// Fingerprints are stored in clusters, so a change to what is hashed would write to every child in all of them.
func (d *draft) fingerprint(desired *unstructured.Unstructured) string {
	return ownership.Digest(d.hashedPart(desired))
}

// isOnlyRestored reports whether the desired state is the one last applied, but for the UID of the parent.
func (d *draft) isOnlyRestored() bool {
	uid := d.Policy.Parent.GetUID()
	if d.Live == nil || ownership.MadeFor(d.Live) == "" || ownership.MadeFor(d.Live) == uid {
		return false
	}
	former := bytes.ReplaceAll(d.hashedPart(d.Desired), []byte(uid), []byte(ownership.MadeFor(d.Live)))
	return ownership.Digest(former) == d.Live.GetAnnotations()[d.Policy.FingerprintAnnotation()]
}

func (d *draft) hashedPart(desired *unstructured.Unstructured) []byte {
	hashed := desired.Object
	if field := d.kind.SecretField; field != "" {
		hashed = maps.Clone(hashed)
		hashed[field] = slices.Sorted(maps.Keys(content.AsMap(hashed[field])))
	}
	data, _ := json.Marshal(hashed) // It was decoded from JSON.
	return data
}

func (d *draft) apply(ctx context.Context) (err error) {
	if d.req.Last.Contested != nil {
		return d.req.Last.Contested
	}
	d.applied, err = d.Apply(ctx)
	return err
}

func (d *draft) previewForDiff(ctx context.Context) {
	if trace.IsActive(ctx) {
		if preview, err := d.Preview(ctx); err == nil { // A fault shows once the wait is over.
			d.preview = preview
		}
	}
}

func (d *draft) outcome() Outcome {
	if d.applied == nil {
		return Outcome{Before: d.before, Live: d.Live, Dropped: d.dropped, Notice: d.notice, Preview: d.preview}
	}
	out := Outcome{Before: d.before, Live: d.applied, IsWritten: true, Losses: d.losses(), Notice: d.notice, Preview: d.preview}
	out.IsProvisional = d.sendsIgnored()
	return out
}

// sendsIgnored reports whether the apply leaves us with an ignored field, which the next one may give up.
func (d *draft) sendsIgnored() bool {
	return slices.ContainsFunc(d.ignored, func(path fieldpath.Path) bool { return content.At(d.Desired.Object, path) != nil })
}

func (d *draft) losses() []managedfields.Loss {
	after, err := managedfields.Decode(d.applied.GetManagedFields())
	if err != nil {
		return nil
	}
	losses := slices.DeleteFunc(append(managedfields.Losses(d.Us(), d.Owners, after), d.Claimed...),
		func(loss managedfields.Loss) bool { return loss.Manager == change.HandoverManager })
	if len(losses) == 0 && d.Subresource == "" && d.hasFingerprint() {
		restored := managedfields.Added(d.Us(), d.Owners, after)
		restored = restored.Difference(fieldpath.NewSet(annotationPath(d.Policy.FingerprintAnnotation())))
		for key := range ownership.GitOpsAnnotations {
			restored = restored.Difference(fieldpath.NewSet(annotationPath(key)))
		}
		if !restored.Empty() {
			return []managedfields.Loss{{Fields: restored}}
		}
	}
	return losses
}

func (d *draft) hasFingerprint() bool {
	key := d.Policy.FingerprintAnnotation()
	return d.Live.GetAnnotations()[key] == d.Desired.GetAnnotations()[key]
}

func (d *draft) isOffered() bool {
	relation, _ := d.Policy.MayWrite(d.Live)
	return relation == ownership.Offered
}

func annotationPath(key string) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "annotations", key)
}
