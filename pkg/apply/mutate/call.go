package mutate

import (
	"cmp"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/metrics"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// call is one call of a Mutator, on the caller's object.
type call struct {
	server.Target
	client client.Client
	server server.Server
	policy ownership.Policy
	obj    client.Object
	// patch is how the code wrote before. It is nil for an Update.
	patch client.Patch
	// sendsWhole is true if the code would now send the whole object: in an Update, or in a CreateOrUpdate that finds a change.
	sendsWhole bool
}

func (m Mutator) newCall(c client.Client, obj client.Object) (call, error) {
	program, _, _ := strings.Cut(rest.DefaultKubernetesUserAgent(), "/") // The server gives this name to a writer that states none.
	policy := ownership.Policy{Manager: m.FieldOwner, MigrateFrom: append([]string{program}, m.MigrateFrom...)}
	t, err := server.TargetOf(c.Scheme(), obj)
	return call{Target: t, client: c, server: server.New(&server.Cluster{}, c, nil), policy: policy, obj: obj}, err
}

func (c call) object(live client.Object) server.Object {
	return server.Object{Target: c.Target, Live: live, Manager: c.policy.Manager}
}

func (c call) create(ctx context.Context) error {
	asBefore := func() error { return c.client.Create(ctx, c.obj, client.FieldOwner(c.policy.Manager)) }
	if c.obj.GetName() == "" || c.obj.GetResourceVersion() != "" {
		return asBefore()
	}
	desired, err := c.mutable(c.obj)
	if err != nil {
		return err
	}
	guarded := desired.DeepCopy()
	guarded.SetResourceVersion(strconv.FormatInt(math.MaxInt64, 10)) // No object has this resourceVersion, so the apply can only create.
	stored, err := c.server.Do(ctx, c.object(nil), server.Apply{Object: guarded, Force: true})
	// A quota's own conflict has the same code.
	if status, ok := failure.As[*apierrors.StatusError](err); ok && failure.ReasonOf(err) == failure.Stale &&
		(status.ErrStatus.Details.Kind != "resourcequotas" || c.GVK.Kind == "ResourceQuota") {
		return apierrors.NewAlreadyExists(c.resource(), c.Name)
	} else if err != nil {
		if err := c.fallBack(ctx, err, asBefore); err != nil {
			return err
		}
		stored = c.obj
	}
	metrics.CountApply(c.Target, "created")
	_, err = c.finish(ctx, stored, desired)
	return err
}

func (c call) resource() schema.GroupResource {
	resource, _ := meta.UnsafeGuessKindToResource(c.GVK)
	return resource.GroupResource()
}

// maxRebases bounds the tries of a patch on an object that keeps changing. It is then sent as before.
const maxRebases = 5

// update applies the difference between the caller's object and the live one.
func (c call) update(ctx context.Context, live client.Object) (controllerutil.OperationResult, error) {
	after, err := c.mutable(c.obj)
	if err != nil {
		return controllerutil.OperationResultNone, err
	}
	m, err := c.compare(live, after)
	if err == nil && len(live.GetManagedFields()) == 0 && !m.isEmpty() { // The cache may have stripped them.
		if whole := c.readPastCache(ctx, live); whole != nil {
			live = whole
			m, err = c.compare(live, after)
		}
	}
	if err != nil {
		return controllerutil.OperationResultNone, err
	} else if m.isEmpty() {
		return controllerutil.OperationResultNone, typed.Fill(c.obj, live)
	}

	return c.write(ctx, live, m)
}

// write makes a mutation that is not empty.
func (c call) write(ctx context.Context, live client.Object, m mutation) (controllerutil.OperationResult, error) {
	stored, err := c.apply(ctx, live, m)
	for attempt := 0; c.patch != nil && failure.ReasonOf(err) == failure.Stale && attempt < maxRebases; attempt++ {
		latest, rebased, rebaseErr := c.rebase(ctx, m.resets)
		if latest == nil || rebaseErr != nil {
			break
		}
		m = rebased
		stored, err = c.apply(ctx, latest, m)
	}
	if err != nil {
		if err = c.fallBack(ctx, err, func() error { return c.writeAsBefore(ctx, stored) }); err != nil {
			return controllerutil.OperationResultNone, err
		}
		stored = c.obj
	}
	remaining, err := c.finish(ctx, stored, m.after)
	if err != nil || reflect.DeepEqual(remaining.live.Object, m.live.Object) {
		return controllerutil.OperationResultNone, err
	}
	metrics.CountApply(c.Target, "configured")
	return controllerutil.OperationResultUpdated, nil
}

// patchLatest is for a patch that was made from another version of the object.
func (c call) patchLatest(ctx context.Context) error {
	latest, m, err := c.rebase(ctx, nil)
	switch {
	case err != nil:
		return err
	case latest == nil:
		return c.writeAsBefore(ctx, nil)
	case m.isEmpty():
		return typed.Fill(c.obj, latest)
	}
	_, err = c.write(ctx, latest, m)
	return err
}

func (c call) writeAsBefore(ctx context.Context, stored client.Object) error {
	if c.patch != nil {
		return c.client.Patch(ctx, c.obj, c.patch, client.FieldOwner(c.policy.Manager))
	}
	c.obj.SetResourceVersion(stored.GetResourceVersion()) // Our own steps do not break the lock.
	c.obj.SetManagedFields(nil)
	return c.client.Update(ctx, c.obj, client.FieldOwner(c.policy.Manager))
}

var (
	errNoOwners   = failure.Errorf(failure.Invalid, "the object has no managedFields, so nothing tells whose a field is")
	errDuplicates = failure.Errorf(failure.Invalid, "two items of a list have the same key")
)

// apply returns the object as it was last seen, also if it fails.
func (c call) apply(ctx context.Context, live client.Object, m mutation) (client.Object, error) {
	if len(live.GetManagedFields()) == 0 {
		return live, errNoOwners
	} else if m.hasDuplicates {
		return live, errDuplicates
	}
	desired := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(m.desired)}
	desired.SetGroupVersionKind(c.GVK)
	desired.SetNamespace(c.Namespace)
	desired.SetName(c.Name)
	w, err := change.New(c.server, c.object(live), desired)
	if err != nil {
		return live, err
	}
	// An emptied struct stays, or the next call would add it, and roll the pods again.
	w.Force, w.Precondition, w.KeepsEmptyStructs, w.MayPatchAll = true, live.GetResourceVersion(), true, true

	// The old code would have removed these, and an apply removes only what its own manager has.
	w.Owners = w.Owners.Move(w.Us(), func(entry managedfields.Entry) *fieldpath.Set {
		if !m.isFormer(entry) {
			return nil
		}
		return entry.Fields.Difference(entry.Fields.RecursiveDifference(m.removed))
	})
	// The server then works these out again, as it did: a default may follow from what has changed, as policyTypes does.
	for _, path := range slices.Concat(m.defaults, m.resets) {
		w.Owners = w.Owners.Transfer(w.Us(), path)
	}
	if obstacles := kinds.Of(c.GVK).Obstacles; obstacles != nil {
		_ = w.Claim(obstacles(m.after.Object, w.Stored)) // A forced claim cannot fail.
	}

	applied, err := w.Apply(ctx)
	if failure.ReasonOf(err) == failure.Invalid {
		isKept := func(path fieldpath.Path) bool { return content.At(m.after.Object, path) != nil }
		if culprits, tryErr := w.Culprits(ctx); tryErr == nil && culprits != nil && !slices.ContainsFunc(culprits, isKept) {
			_ = w.Claim(culprits)
			applied, err = w.Apply(ctx)
		}
	}
	if errors.Is(err, failure.ErrChanged) {
		err = apierrors.NewConflict(c.resource(), c.Name, err)
	}
	return cmp.Or(applied, w.Live), err
}

// fallBack writes as the code did before, if an apply was refused. That gives the very error that the caller
// knows, or succeeds where only an apply cannot, as with two env entries of one name.
func (c call) fallBack(ctx context.Context, refusal error, asBefore func() error) error {
	reason := failure.ReasonOf(refusal)
	if reason != failure.Invalid && reason != failure.OutdatedCRD && reason != failure.NeedsMigration &&
		(c.patch == nil || reason != failure.Stale) && // A patch had no lock.
		!strings.HasPrefix(refusal.Error(), "failed to ") && // The fake client of a project's tests cannot merge every kind.
		!apierrors.IsForbidden(refusal) && !apierrors.IsBadRequest(refusal) && !apierrors.IsMethodNotSupported(refusal) {
		return refusal
	}
	err := asBefore()
	if err == nil {
		logf.FromContext(ctx).Info("Written without Server-Side Apply", "object", c.String(), "reason", refusal.Error())
	}
	return err
}

// finish gives the caller the stored object, and notes on it what the server stores otherwise than it was stated.
func (c call) finish(ctx context.Context, stored client.Object, stated *unstructured.Unstructured) (remaining mutation, err error) {
	if stored, err = typed.Like(c.obj, stored); err == nil {
		remaining, err = c.compare(stored, stated)
	}
	if err != nil {
		return remaining, err
	}
	if note := remaining.rewrittenNote(); note != nil && len(stored.GetManagedFields()) > 0 && !c.server.IsDryRun() {
		// Without the note, the next call costs an apply that changes nothing, and makes it.
		if noted, err := c.server.Do(ctx, c.object(stored), server.PatchMetadata{Annotations: note}); err == nil {
			stored = noted
		}
	}
	return remaining, typed.Fill(c.obj, stored)
}

// readAgain returns the version of the object that the caller has changed, or nil if the server no longer has that.
func (c call) readAgain(ctx context.Context) client.Object {
	live, err := typed.Like(c.obj, c.Blank())
	if err == nil {
		err = c.client.Get(ctx, c.NamespacedName, live)
	}
	if err != nil || cmp.Or(c.obj.GetResourceVersion(), live.GetResourceVersion()) != live.GetResourceVersion() {
		return c.readPastCache(ctx, c.obj)
	}
	return live
}

// readPastCache returns the object as the server has it at the version of like, or nil.
// A client has no uncached Get, but the reply to a dry run that changes nothing is one.
func (c call) readPastCache(ctx context.Context, like client.Object) client.Object {
	reply, err := c.server.Try(ctx, c.object(like), server.PatchMetadata{})
	if err != nil || reply.GetResourceVersion() != like.GetResourceVersion() {
		return nil
	}
	whole, err := typed.Like(c.obj, reply)
	if err != nil {
		return nil
	}
	return whole
}
