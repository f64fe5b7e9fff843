package write

import (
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
)

// draft is one request's change in the making.
type draft struct {
	kinds.Child
	req  Request
	kind *kinds.Kind

	before, applied client.Object
	dropped         *fieldpath.Set
}

// newDraft starts with the desired state as the caller stated it.
func (w *Writer) newDraft(req Request, live client.Object) (*draft, error) {
	stated := req.Blank()
	if req.JSON != nil {
		stated.Object = nil
		if err := utiljson.Unmarshal(req.JSON, &stated.Object); err != nil {
			return nil, failure.Errorf(failure.Invalid, "%w", err)
		}
		stated.SetGroupVersionKind(req.GVK) // A typed object lacks it.
	}
	c, err := change.New(w.Server, w.object(req, live), change.Clean(stated))
	c.Force, c.KeepsEmptyStructs = req.Force, !req.IsBuiltin
	if c.Precondition = cmp.Or(stated.GetResourceVersion(), req.ReadVersion); req.Mode == ownership.Itself {
		c.Precondition = live.GetResourceVersion() // Otherwise the reply could bring a spec that this reconcile has not seen.
	}
	child := kinds.Child{Change: c, Stated: stated, Policy: w.policyFor(req), Notes: w}
	return &draft{Child: child, req: req, kind: kinds.Of(req.GVK), before: live}, err
}

// prepare returns a draft with the object to send: cleaned, marked if it is a child, and with its fingerprint.
func (w *Writer) prepare(ctx context.Context, req Request, live client.Object) (*draft, error) {
	d, err := w.newDraft(req, live)
	if err != nil {
		return nil, err
	}
	if err := d.normalize(d.Desired, d.Policy); err != nil {
		return nil, failure.Errorf(failure.Invalid, "%w", err)
	}
	if d.kind.Prepare != nil && req.Mode.IsChild() {
		if err := d.kind.Prepare(ctx, d.Child); err != nil {
			return nil, err
		}
	}
	// This fails only on metadata of the wrong shape, which the server then names.
	_ = unstructured.SetNestedField(d.Desired.Object, d.fingerprint(d.Desired), "metadata", "annotations", d.Policy.FingerprintAnnotation())
	if spec := content.AsMap(d.Stated.Object["spec"]); spec != nil && len(spec) == 0 && !req.IsBuiltin {
		d.Desired.Object["spec"] = content.Map{} // A CRD may require it, or have defaults in it.
	}
	return d, d.adjust(ctx)
}

func (d *draft) adjust(ctx context.Context) error {
	if d.kind.Adjust == nil {
		return nil
	}
	return d.kind.Adjust(ctx, d.Child)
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
	hashed := desired.Object
	if field := d.kind.SecretField; field != "" {
		hashed = maps.Clone(hashed)
		hashed[field] = slices.Sorted(maps.Keys(content.AsMap(hashed[field])))
	}
	data, _ := json.Marshal(hashed) // It was decoded from JSON.
	return ownership.Digest(data)
}

func (d *draft) apply(ctx context.Context) (err error) {
	if d.req.Last.Contested != nil {
		return d.req.Last.Contested
	}
	d.applied, err = d.Apply(ctx)
	return err
}

func (d *draft) outcome() Outcome {
	if d.applied == nil {
		return Outcome{Before: d.before, Live: d.Live, Dropped: d.dropped}
	}
	return Outcome{Before: d.before, Live: d.applied, IsWritten: true, Losses: d.losses()}
}

func (d *draft) losses() []managedfields.Loss {
	after, err := managedfields.Decode(d.applied.GetManagedFields())
	if err != nil {
		return nil
	}
	losses := slices.DeleteFunc(append(managedfields.Losses(d.Us(), d.Owners, after), d.Claimed...),
		func(loss managedfields.Loss) bool { return loss.Manager == handoverManager })
	if len(losses) == 0 && d.Subresource == "" && d.hasFingerprint() {
		if restored := managedfields.Added(d.Us(), d.Owners, after); !restored.Empty() {
			return []managedfields.Loss{{Fields: restored}}
		}
	}
	return losses
}

func (d *draft) hasFingerprint() bool {
	key := d.Policy.FingerprintAnnotation()
	return d.Live.GetAnnotations()[key] == d.Desired.GetAnnotations()[key]
}
