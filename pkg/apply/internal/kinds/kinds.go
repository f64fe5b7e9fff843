// Package kinds holds all that is special to a kind of child, in one file for each. table.go lists them. The write path names no kind.
package kinds

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Kind is what sets a kind apart. Each field may be left out.
type Kind struct {
	// Normalize rewrites a desired state into the form that is sent and hashed.
	Normalize func(desired *unstructured.Unstructured) error
	// SecretField holds values that no fingerprint may cover, and that may exist nowhere else.
	SecretField string
	// HoldsData is true if the spec cannot rebuild such a child. By default it then outlives its parent.
	HoldsData bool
	// IsUsedByPods is true if a pod that names such an object cannot start without it.
	IsUsedByPods bool
	// ServerLabels are those that the server gives a stored object, or its pod template.
	ServerLabels func(stored content.Map) []string
	// Prepare changes a child's desired state before it is hashed. It may return ErrDone.
	Prepare func(context.Context, Draft) error
	// Adjust fits the desired state to the live object, if there is one, after it is hashed.
	Adjust func(context.Context, Draft) error
	// Obstacles are the fields of the live object that are known to make the merged one invalid.
	Obstacles func(desired, live content.Map) []fieldpath.Path

	// CheckChange returns an ErrImmutable for a change that the server would accept, and not act on.
	CheckChange func(context.Context, Draft) error
	// Allocated are the fields of an object that cannot be valid in a new one while the live one has them.
	Allocated func(obj, live content.Map) []fieldpath.Path
	// RunsOnce is true if the parent notes a child's completion. Such a child is replaced with no opt-in.
	RunsOnce bool
	// Replace says what becomes of the dependents of a child that cannot change, or why it is not replaced.
	Replace func(context.Context, Draft) (metav1.DeletionPropagation, error)

	// Safe are the fields, besides a replica count and a restart, that can change while the rest waits.
	Safe []Path
	// Rollout is set for the workloads that replace their pods.
	Rollout func(client.Object) Rollout

	// Readiness takes the place of the convention that most kinds follow.
	Readiness func(client.Object) Readiness
	// Inspect looks at a child's pods or volumes. Since that takes requests, ShouldInspect is asked first.
	Inspect       func(context.Context, Inspection) (Finding, error)
	ShouldInspect func(Inspection) bool
}

// Inspection is a child that exists.
type Inspection struct {
	Server server.Server
	server.Object
	Parent client.Object
	// Readiness is judged from the child alone.
	Readiness Readiness
	// LastReason is that of the inspection before, if it found a failure.
	LastReason string
	// IsRolling is true if the operator has a pod to replace, or a member to remove.
	IsRolling bool
}

// Finding is what an inspection has found. The inspection itself writes nothing.
type Finding struct {
	Readiness Readiness
	Repairs   []Repair
	// Roster is set if a StatefulSet's pods were listed.
	Roster *Roster
	// MayChange is true if a child that is ready could still fail, with no event to tell of it.
	MayChange bool
}

// Repair is a write to one of a child's volumes.
type Repair struct {
	To   server.Object
	Step server.Step
	// Refused returns the child's readiness if the repair is forbidden or invalid. If it is nil, that changes nothing.
	Refused func(before Readiness, cause error) Readiness
}

// Draft is an object on its way to the server. A Kind's functions may change its Desired.
type Draft struct {
	*change.Change
	// Stated is the object as the caller gave it.
	Stated *unstructured.Unstructured
	// Unpatched is Stated without the overrides of the parent's users.
	Unpatched *unstructured.Unstructured
	Policy    ownership.Policy
	Notes     Notes
	// Generated are the keys of a Secret that are filled once, with their lengths. One with no length only keeps its value.
	Generated map[string]int
	RollsPods bool
}

// Notes are what the parent remembers about its children.
type Notes interface {
	// IsNoteSafe is false while a note is still to be copied to the status.
	IsNoteSafe(key string) bool
	// LatestNote asks the API server, in case the parent is from a cache that lags.
	LatestNote(ctx context.Context, key string) (string, error)
	// SetNote removes a note if the value is empty.
	SetNote(ctx context.Context, key, value string) error
}

var (
	// ErrDone says that a child has done its work, and is neither changed nor made again.
	ErrDone = errors.New("the child has done its work")
	// ErrImmutable is wrapped with the field's name.
	ErrImmutable = failure.Errorf(failure.Invalid, "field is immutable")
)

// typedAs gives an object its Go type, also if the client's scheme lacks that.
func typedAs[T any](obj client.Object) *T {
	if known, ok := any(obj).(*T); ok {
		return known
	}
	fields, _ := content.Of(obj) // It was decoded from JSON.
	return decode[T](fields)
}

// decode gives content its Go type.
func decode[T any](fields content.Map) *T {
	value := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, value) // The server names any fault in it.
	return value
}

// ignoreForbidden is for features that do less, but still work, without a permission.
func ignoreForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}
