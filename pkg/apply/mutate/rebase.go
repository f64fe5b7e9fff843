package mutate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// A merge patch has no lock, so it also succeeds on an object that has changed since it was read. It replaces each list whole,
// with the items that others have added meanwhile. So it is merged into the latest object here, and the result is applied.

// rebase returns the latest object and the patch's mutation of it, or nil if the patch has to be sent as it is.
// meant are the fields that the caller is known to have reset.
func (c call) rebase(ctx context.Context, meant []fieldpath.Path) (client.Object, mutation, error) {
	latest, after := c.mergeIntoLatest(ctx)
	if latest == nil {
		return nil, mutation{}, nil
	}
	m, err := c.compare(latest, after)
	if err != nil {
		return nil, m, err
	}
	// Another manager's field that an item lacks may just be newer than the patch.
	for _, path := range m.resets {
		isInList := slices.ContainsFunc(path, func(element fieldpath.PathElement) bool { return element.FieldName == nil })
		if isInList && !slices.ContainsFunc(meant, path.Equals) {
			content.Copy(after.Object, m.live.Object, path)
		}
	}
	m, err = c.compare(latest, after)
	return latest, m, err
}

func (c call) mergeIntoLatest(ctx context.Context) (latest client.Object, after *unstructured.Unstructured) {
	patch, err := c.patch.Data(c.obj)
	var stated content.Map
	if err != nil || c.patch.Type() != types.MergePatchType || json.Unmarshal(patch, &stated) != nil {
		return nil, nil
	}
	if content.Field(stated, "metadata", "resourceVersion") != nil { // The caller has asked for a lock.
		return nil, nil
	}
	// The reply to a dry run that changes nothing is a read past the cache.
	reply := c.Blank()
	err = c.client.Patch(ctx, reply, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
	if err != nil || reply.GetResourceVersion() == "" { // The fake client gives no reply.
		return nil, nil
	}
	before, marshalErr := reply.MarshalJSON()
	merged, mergeErr := jsonpatch.MergePatch(before, patch)
	patched := &unstructured.Unstructured{}
	if errors.Join(marshalErr, mergeErr, patched.UnmarshalJSON(merged)) != nil {
		return nil, nil
	}
	latest, latestErr := typed.Like(c.obj, reply)
	typedAfter, afterErr := typed.Like(c.obj, patched)
	if errors.Join(latestErr, afterErr) != nil {
		return nil, nil
	}
	if after, err = c.mutable(typedAfter); err != nil {
		return nil, nil
	}
	return latest, after
}
