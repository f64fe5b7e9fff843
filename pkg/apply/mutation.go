package apply

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// mutation is one call of a Mutator: the caller's object, and the stages that write it.
type mutation struct {
	writer *Writer
	req    request
	obj    client.Object
}

func newMutation(c client.Client, obj client.Object, owner string, former []string) (mutation, error) {
	program, _, _ := strings.Cut(rest.DefaultKubernetesUserAgent(), "/") // by which the server names a writer that gives no name
	t, err := targetOf(c.Scheme(), obj)
	req := request{target: t, manager: owner, kind: plan.Kind{IsBuiltin: typed.IsBuiltin(obj)}}
	req.options.Force = ptr.To(true)
	return mutation{obj: obj, req: req, writer: &Writer{
		reader: reader{c, &sources{}}, executor: &executor{client: c}, state: &parentState{},
		policy: ownership.Policy{Scheme: c.Scheme(), Manager: owner, MigrateFrom: append([]string{program}, former...)},
	}}, err
}

func (m mutation) create(ctx context.Context) error {
	asBefore := func() error { return m.writer.executor.client.Create(ctx, m.obj, client.FieldOwner(m.req.manager)) }
	if m.obj.GetName() == "" || m.obj.GetResourceVersion() != "" {
		return asBefore()
	}
	desired, err := plan.Mutable(m.obj, m.req.blank(), m.writer.policy)
	if err != nil {
		return err
	}
	stored, err := m.writer.executor.execute(ctx, m.req, nil, plan.CreateOnly(desired))
	if isLockFailure(err) {
		resource, _ := meta.UnsafeGuessKindToResource(m.req.gvk)
		return apierrors.NewAlreadyExists(resource.GroupResource(), m.req.Name)
	} else if err != nil {
		return m.fallBack(ctx, err, asBefore)
	}
	countApply(m.req, string(Created))
	_, err = m.finish(ctx, stored, desired)
	return err
}

// update applies what tells the caller's object from the live one.
func (m mutation) update(ctx context.Context, cached client.Object) (controllerutil.OperationResult, error) {
	after, err := plan.Mutable(m.obj, m.req.blank(), m.writer.policy)
	if err != nil {
		return controllerutil.OperationResultNone, err
	}
	live, change, err := m.compare(ctx, cached, after)
	if err != nil || change.IsEmpty() {
		return controllerutil.OperationResultNone, m.fill(live, err)
	}

	stored, err := m.apply(ctx, live, change)
	if err != nil {
		m.obj.SetResourceVersion(stored.GetResourceVersion()) // our own steps do not break the lock
		m.obj.SetManagedFields(nil)
		if err = m.fallBack(ctx, err, func() error {
			return m.writer.executor.client.Update(ctx, m.obj, client.FieldOwner(m.req.manager))
		}); err != nil {
			return controllerutil.OperationResultNone, err
		}
		stored, after = m.obj, nil
	}
	remaining, err := m.finish(ctx, stored, after)
	if err != nil || remaining.HasSameContent(change) {
		return controllerutil.OperationResultNone, err
	}
	countApply(m.req, string(Configured))
	return controllerutil.OperationResultUpdated, nil
}

func (m mutation) compare(ctx context.Context, live client.Object, after *unstructured.Unstructured) (client.Object, plan.Mutation, error) {
	change, err := plan.NewMutation(live, after, m.writer.policy)
	if err != nil || len(live.GetManagedFields()) > 0 || change.IsEmpty() {
		return live, change, err
	}
	if whole := m.readPastCache(ctx, live); whole != nil { // which may have stripped managedFields
		change, err = plan.NewMutation(whole, after, m.writer.policy)
		return whole, change, err
	}
	return live, change, nil
}

// readPastCache returns the object as the server has it at the version of like, or nil.
// A client has no uncached Get, but the reply to a dry run that changes nothing is one.
func (m mutation) readPastCache(ctx context.Context, like client.Object) client.Object {
	reply, err := m.writer.executor.try(ctx, m.req, like, plan.SetMetadata{})
	if err != nil || reply.GetResourceVersion() != like.GetResourceVersion() {
		return nil
	}
	whole, err := m.decode(reply)
	if err != nil {
		return nil
	}
	return whole
}

var errNoOwners = errors.New("the object has no managedFields, so nothing tells whose a field is")

// apply returns the object as it was last seen, also if it fails.
func (m mutation) apply(ctx context.Context, live client.Object, change plan.Mutation) (client.Object, error) {
	if len(live.GetManagedFields()) == 0 {
		return live, errNoOwners
	}
	desired := &unstructured.Unstructured{Object: change.Desired}
	desired.SetNamespace(m.req.Namespace)
	desired.SetName(m.req.Name)
	var err error
	if m.req.json, err = json.Marshal(desired.Object); err != nil {
		return live, err
	}
	out, err := m.writer.write(ctx, m.req, live, change.Apply)
	if errors.Is(err, errChanged) {
		resource, _ := meta.UnsafeGuessKindToResource(m.req.gvk)
		err = apierrors.NewConflict(resource.GroupResource(), m.req.Name, err)
	}
	return out.live, err
}

// fallBack writes as the code did before, if an apply was refused. That gives the very error that the caller
// knows, or succeeds where only an apply cannot, as with two env entries of one name.
func (m mutation) fallBack(ctx context.Context, refusal error, asBefore func() error) error {
	reason := reasonFor(refusal)
	if reason != ReasonInvalid && reason != ReasonOutdatedCRD && reason != ReasonNeedsMigration && !errors.Is(refusal, errNoOwners) &&
		!apierrors.IsForbidden(refusal) && !apierrors.IsBadRequest(refusal) && !apierrors.IsMethodNotSupported(refusal) {
		return refusal
	}
	err := asBefore()
	if err == nil {
		m.req.json, _ = json.Marshal(m.obj) // for redact
		logf.FromContext(ctx).Info("Written without Server-Side Apply", "object", m.req.String(), "reason", redact(m.req, nil, refusal).Error())
	}
	return err
}

// finish gives the caller the stored object, and notes on it what the server stores otherwise than it was stated.
func (m mutation) finish(ctx context.Context, stored client.Object, stated *unstructured.Unstructured) (remaining plan.Mutation, err error) {
	if stored, err = m.decode(stored); err != nil {
		return remaining, err
	}
	if stated == nil {
		stated, err = plan.Mutable(stored, m.req.blank(), m.writer.policy)
	}
	if err == nil {
		remaining, err = plan.NewMutation(stored, stated, m.writer.policy)
	}
	if note := remaining.NoteRewritten(); err == nil && note.Steps != nil && len(stored.GetManagedFields()) > 0 && !m.writer.executor.isDryClient {
		// Without the note, the next call costs an apply that changes nothing, and makes it.
		if noted, err := m.writer.executor.execute(ctx, m.req, stored, note); err == nil {
			stored = noted
		}
	}
	return remaining, m.fill(stored, err)
}

// decode gives an object the Go type of the caller's.
func (m mutation) decode(from client.Object) (client.Object, error) {
	if reflect.TypeOf(from) == reflect.TypeOf(m.obj) {
		return from, nil
	}
	fields, err := content.Of(from)
	if err != nil {
		return nil, err
	}
	obj := reflect.New(reflect.TypeOf(m.obj).Elem()).Interface().(client.Object)
	return obj, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, obj)
}

// fill overwrites the caller's object, unless there is an error already.
func (m mutation) fill(from client.Object, err error) error {
	if err == nil {
		from, err = m.decode(from)
	}
	if err == nil {
		reflect.ValueOf(m.obj).Elem().Set(reflect.ValueOf(from).Elem())
	}
	return err
}
