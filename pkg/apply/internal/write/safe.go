package write

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Split returns the safe fields of the desired state, and a digest of the rest. A removal has neither.
func (p Plan) Split() (safe kinds.SafeFields, rest string) {
	if p.draft == nil {
		return nil, ""
	}
	desired := runtime.DeepCopyJSON(p.draft.Desired.Object)
	unstructured.RemoveNestedField(desired, "metadata", "annotations", p.draft.Policy.FingerprintAnnotation())
	for key := range p.draft.Generated { // Until such a key is stored, each plan draws another value.
		unstructured.RemoveNestedField(desired, p.draft.kind.SecretField, key)
	}
	safe = p.draft.kind.SplitSafe(desired)
	data, _ := json.Marshal(desired) // It was decoded from JSON.
	return safe, ownership.Digest(data)
}

// ChangesOnly reports whether the desired state differs from the one last applied in nothing but some fields.
func (e *Engine) ChangesOnly(ctx context.Context, plan Plan, fields kinds.SafeFields) (bool, error) {
	req := plan.draft.req
	var before content.Map
	if err := utiljson.Unmarshal(req.JSON, &before); err != nil {
		return false, err
	}
	for path := range fields {
		if err := unstructured.SetNestedField(before, content.Field(plan.draft.Stored, path.Names()...), path.Names()...); err != nil {
			return false, err
		}
	}
	req.JSON, _ = json.Marshal(before) // It was decoded from JSON.
	without, err := e.plan(ctx, req, plan.Live)
	return without.Need == decide.Nothing || without.Need == decide.Repair, err
}

// PatchSafeFields writes some fields of a child, and leaves the rest as it is.
func (e *Engine) PatchSafeFields(ctx context.Context, req Request, live client.Object, fields kinds.SafeFields) (Outcome, error) {
	stored, err := content.Of(live)
	if err != nil {
		return unchanged(live), err
	}
	patched := runtime.DeepCopyJSON(stored)
	for path, value := range fields {
		if err := unstructured.SetNestedField(patched, value, path.Names()...); err != nil {
			return unchanged(live), err
		}
	}
	if content.Equal(stored, patched) {
		return unchanged(live), nil
	}
	target := server.Object{Target: req.Target, Live: live, Manager: e.policyFor(req).InterimManager()}
	after, err := e.Server.Do(ctx, target, server.Patch{From: stored, To: patched})
	if err != nil {
		return unchanged(live), err
	}
	return Outcome{Before: live, Live: after, IsWritten: true}, nil
}
