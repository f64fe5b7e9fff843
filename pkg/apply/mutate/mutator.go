// Package mutate has the Mutator, through which `kubebuilder-ssa convert` sends a controller's writes.
package mutate

import (
	"bytes"
	"context"
	"errors"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// Mutator lets code that changes a copy of a live object write through Server-Side Apply. Its methods have the
// shape, the results and the errors of the calls that they replace. It has no state, and needs no setting up.
//
// It applies the fields that it owns, and those that were changed, less those that were removed.
// A field that someone else owns stays when a whole struct is replaced. If nothing would change, nothing is sent.
type Mutator struct {
	// FieldOwner is the name in managedFields.
	FieldOwner string
	// MigrateFrom are further managers whose fields go when the code removes them. The program's own
	// name, and whoever set the object's controller reference with Create or Update, need no listing.
	MigrateFrom []string
}

// CreateOrApply takes the place of controllerutil.CreateOrUpdate. The result is "updated" only if content has changed.
func (m Mutator) CreateOrApply(
	ctx context.Context, c client.Client, obj client.Object, mutate controllerutil.MutateFn,
) (controllerutil.OperationResult, error) {
	return m.createOr(ctx, c, obj, mutate, false)
}

func (m Mutator) createOr(
	ctx context.Context, c client.Client, obj client.Object, mutate controllerutil.MutateFn, wasPatch bool,
) (controllerutil.OperationResult, error) {
	key := client.ObjectKeyFromObject(obj)
	var live client.Object
	if err := c.Get(ctx, key, obj); err == nil {
		live = obj.DeepCopyObject().(client.Object)
		// The function may copy the annotations to where they roll the pods.
		delete(obj.GetAnnotations(), ownership.Policy{Manager: m.FieldOwner}.RewrittenAnnotation())
	} else if !apierrors.IsNotFound(err) {
		return controllerutil.OperationResultNone, err
	}
	if mutate != nil {
		if err := mutate(); err != nil {
			return controllerutil.OperationResultNone, err
		}
	}
	call, err := m.newCall(c, obj)
	switch {
	case err != nil:
	case key != client.ObjectKeyFromObject(obj):
		err = errors.New("MutateFn cannot mutate object name and/or object namespace")
	case live != nil:
		if wasPatch {
			call.patch = client.MergeFrom(live)
		}
		call.sendsWhole = !wasPatch && !equality.Semantic.DeepEqual(live, obj)
		return call.update(ctx, live)
	default:
		if err = call.create(ctx); err == nil {
			return controllerutil.OperationResultCreated, nil
		}
	}
	return controllerutil.OperationResultNone, err
}

// CreateOrApplyWithStatus takes the place of controllerutil.CreateOrPatch, which also patches a status that mutate changes.
func (m Mutator) CreateOrApplyWithStatus(
	ctx context.Context, c client.Client, obj client.Object, mutate controllerutil.MutateFn,
) (controllerutil.OperationResult, error) {
	var before, after content.Map
	result, err := m.createOr(ctx, c, obj, func() (err error) {
		if before, err = content.Of(obj.DeepCopyObject()); err == nil && mutate != nil {
			err = mutate()
		}
		if err == nil {
			after, err = content.Of(obj.DeepCopyObject())
		}
		return err
	}, true)
	if err != nil || result == controllerutil.OperationResultCreated || reflect.DeepEqual(before["status"], after["status"]) {
		return result, err
	}
	statusOf := func(fields content.Map) client.Object {
		return &unstructured.Unstructured{Object: content.Map{"status": fields["status"]}}
	}
	patch := client.MergeFrom(statusOf(before))
	data, err := patch.Data(statusOf(after))
	if err == nil {
		err = c.Status().Patch(ctx, obj, client.RawPatch(patch.Type(), data))
	}
	switch {
	case err != nil:
		return result, err
	case result == controllerutil.OperationResultUpdated:
		return controllerutil.OperationResultUpdatedStatus, nil
	}
	return controllerutil.OperationResultUpdatedStatusOnly, nil
}

// Create takes the place of a client's Create.
func (m Mutator) Create(ctx context.Context, c client.Client, obj client.Object) error {
	call, err := m.newCall(c, obj)
	if err != nil {
		return err
	}
	return call.create(ctx)
}

// Update takes the place of a client's Update. It reads the object again through c, to see what was changed.
func (m Mutator) Update(ctx context.Context, c client.Client, obj client.Object) error {
	call, err := m.newCall(c, obj)
	var live client.Object
	if err == nil {
		live = call.readAgain(ctx)
	}
	if live == nil { // The Update gives the error for an object that has changed or is gone.
		return c.Update(ctx, obj, client.FieldOwner(m.FieldOwner))
	}
	call.sendsWhole = true
	_, err = call.update(ctx, live)
	return err
}

// Patch takes the place of a client's Patch with client.MergeFrom, of an object that was read through c.
func (m Mutator) Patch(ctx context.Context, c client.Client, obj client.Object, patch client.Patch) error {
	call, err := m.newCall(c, obj)
	var live client.Object
	if call.patch = patch; err == nil {
		live = call.readAgain(ctx)
	}
	// An apply means the same only if the patch is the whole difference between the object and the live one.
	if live != nil {
		given, givenErr := patch.Data(obj)
		whole, wholeErr := client.MergeFrom(live).Data(obj)
		if givenErr == nil && wholeErr == nil && bytes.Equal(given, whole) {
			_, err = call.update(ctx, live)
			return err
		}
	}
	if err != nil {
		return err
	}
	return call.patchLatest(ctx)
}

// PatchFinalizers takes the place of the Update that follows AddFinalizer or RemoveFinalizer. It patches, under optimistic lock, what was
// changed, and the empty fields that the Update would have added. An Update would also come to own each value that the Go type writes in its own way.
func (m Mutator) PatchFinalizers(ctx context.Context, c client.Client, obj client.Object) error {
	call, err := m.newCall(c, obj)
	var live client.Object
	if err == nil {
		live = call.readPastCache(ctx, obj) // The client may have no cache of this kind, nor the right to start one.
	}
	if live == nil { // The role may have no patch, or the object may be stale.
		return c.Update(ctx, obj, client.FieldOwner(m.FieldOwner))
	}
	entries, decodeErr := managedfields.Decode(live.GetManagedFields())
	live.SetManagedFields(obj.GetManagedFields())
	live.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	stored, err := content.Of(live)
	if err := errors.Join(decodeErr, err); err != nil {
		return err
	}
	if call.isTypedCustomKind() {
		dropUnstored(stored, entries)
	}
	patch := client.MergeFromWithOptions(&unstructured.Unstructured{Object: stored}, client.MergeFromWithOptimisticLock{})
	return c.Patch(ctx, obj, patch, client.FieldOwner(m.FieldOwner))
}
