package apply

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// Option changes how a Writer treats one child. Attach it to the child with [With], or pass it to Apply.
type Option uint16

const (
	// Optional skips a child whose CRD is not installed, or lacks its version. The Ready condition then mentions it.
	Optional Option = 1 << iota

	// OwnByLabel allows a child that can have no owner reference: a namespaced parent's that is cluster-scoped,
	// or in another namespace. The parent gets a finalizer, so the reconciler must call [Writer.Finalize].
	OwnByLabel

	// FieldsOnly applies fields to an object that is someone else's. It is never created or deleted.
	// Prune and [Writer.Finalize] withdraw the fields, and the reconciler must call the latter.
	FieldsOnly

	// ReplaceIfImmutable deletes a child and makes it again if an immutable field changes, once a dry run has shown
	// that the new one is valid. Its replica count and other managers' fields are kept, as are a StatefulSet's pods and claims.
	ReplaceIfImmutable

	// Retain lets a child outlive its parent, and any build that leaves it out. It gets no owner reference, and a new parent takes it back.
	// That is the default for a claim, a volume, a Namespace, a CRD, and a Secret that is read with [Writer.Get]
	// or has [GenerateOnce].
	Retain

	// DeleteWithParent turns that default off.
	DeleteWithParent
	// AfterJobs is [After] for each Job that is listed before this child, such as a migration.
	AfterJobs
	// AfterSecrets holds back a workload's creation, and each change to it, until the Secrets that its pods need exist.
	// The operator needs get, list and watch on Secrets.
	AfterSecrets

	// SkipAtInstall has a Job count as complete when the parent's children are first made, as Helm does with a hook for upgrades.
	// It runs for each later desired state.
	SkipAtInstall

	// Immediate keeps a child out of the queue of [Applier.LimitUpgrades], for one that must follow the cluster at once,
	// such as a list of members. A new build then changes it in all parents together.
	Immediate

	// ScaleTarget marks the workload that [Writer.Scale] reports on.
	ScaleTarget
)

// ApplyToApply makes it a client.ApplyOption, which a plain client ignores.
func (Option) ApplyToApply(*client.ApplyOptions) {}

// After holds back a child's creation, and each change to it, until the given children are ready.
// They must be in the same list, or have been passed to Apply or Keep before it. Meanwhile the child has [ReasonWaiting].
func After(configs ...runtime.ApplyConfiguration) client.ApplyOption {
	return order{anyChange, configs}
}

// CreateAfter is [After] for the first time that a child is made. It may name a child that is applied later.
func CreateAfter(configs ...runtime.ApplyConfiguration) client.ApplyOption {
	return order{firstCreation, configs}
}

// RolloutAfter is [After] for a change to a workload's pod template. The workload is still made, and scaled.
func RolloutAfter(configs ...runtime.ApplyConfiguration) client.ApplyOption {
	return order{rollout, configs}
}

// order makes some step wait for other children.
type order struct {
	step   step
	others []runtime.ApplyConfiguration
}

type step uint8

const (
	anyChange step = iota
	firstCreation
	rollout
)

func (order) ApplyToApply(*client.ApplyOptions) {}

const generatedLength = 26

// GenerateOnce gives each of these keys of a Secret a random value of 26 letters and digits, unless it has a value.
// A value that someone changes is kept. The Secret outlives its parent, as with [Retain].
func GenerateOnce(keys ...string) client.ApplyOption {
	return GenerateOnceWithLength(generatedLength, keys...)
}

// GenerateOnceWithLength is [GenerateOnce] for software that needs a value of a certain length, such as a cipher's key.
func GenerateOnceWithLength(length int, keys ...string) client.ApplyOption {
	return generateOnce{max(length, 1), keys}
}

type generateOnce struct {
	length int
	keys   []string
}

func (generateOnce) ApplyToApply(*client.ApplyOptions) {}

// ExpandSecret replaces $(name) in the stringData of a child Secret with a value from another Secret in the
// child's namespace, so that a spec can name a password without holding it. A nil selector gives an empty value.
// The child waits until the value exists, and follows it. The operator needs get, list and watch on Secrets.
func ExpandSecret(name string, from *corev1.SecretKeySelector) client.ApplyOption {
	return secretVariable{name, from}
}

type secretVariable struct {
	name string
	from *corev1.SecretKeySelector
}

func (secretVariable) ApplyToApply(*client.ApplyOptions) {}

// ReadyWhen gives a child a readiness test of its own, such as for a kind whose controller reports no status.
// T is a pointer to the child's Go type, or *unstructured.Unstructured.
func ReadyWhen[T client.Object](isReady func(T) bool) client.ApplyOption {
	return readyWhen(func(obj client.Object) bool {
		var model T
		converted, err := typed.Like(model, obj)
		return err == nil && isReady(converted.(T))
	})
}

type readyWhen func(client.Object) bool

func (readyWhen) ApplyToApply(*client.ApplyOptions) {}

// IgnoreAnnotation on a child is [Ignore] for its users. Its value has the paths, with commas between them.
const IgnoreAnnotation = ownership.IgnoreAnnotation

// Ignore leaves fields to someone else. They are set when the child is made, and never after. Each path is a JSON pointer,
// such as /spec/selector, in which an item of a list has its index or its name.
func Ignore(paths ...string) client.ApplyOption { return &ignore{paths} }

type ignore struct{ paths []string }

func (*ignore) ApplyToApply(*client.ApplyOptions) {}

// With attaches options to a child, so that it can stand in one list with children that have none.
func With(config runtime.ApplyConfiguration, opts ...client.ApplyOption) runtime.ApplyConfiguration {
	config, earlier := unwrap(config)
	return &withOptions{config, slices.Concat(earlier, opts)}
}

type withOptions struct {
	config  runtime.ApplyConfiguration
	options []client.ApplyOption
}

func (*withOptions) IsApplyConfiguration() {}

// Unwrap is for the package applytest.
func (c *withOptions) Unwrap() runtime.ApplyConfiguration { return c.config }

func (c *withOptions) MarshalJSON() ([]byte, error) { return json.Marshal(c.config) }

func unwrap(config runtime.ApplyConfiguration) (runtime.ApplyConfiguration, []client.ApplyOption) {
	if wrapped, ok := config.(*withOptions); ok {
		return wrapped.config, wrapped.options
	}
	return config, nil
}

// options holds all the options of one request.
type options struct {
	client.ApplyOptions
	flags     Option
	orders    []order
	generated map[string]int
	secrets   []secretVariable
	ignored   []string
	// isReady is nil unless the child has a test of its own.
	isReady readyWhen
	// members is nil unless the child has RollPods.
	members *rollPods
}

func newOptions(lists ...[]client.ApplyOption) (all options) {
	for _, opt := range slices.Concat(lists...) {
		switch opt := opt.(type) {
		case Option:
			all.flags |= opt
		case order:
			all.orders = append(all.orders, opt)
		case generateOnce:
			for _, key := range opt.keys {
				if all.generated == nil {
					all.generated = map[string]int{}
				}
				all.generated[key] = opt.length
			}
		case secretVariable:
			all.secrets = append(all.secrets, opt)
		case *ignore:
			all.ignored = append(all.ignored, opt.paths...)
		case readyWhen:
			all.isReady = opt
		case rollPods:
			all.members = &opt
		default:
			opt.ApplyToApply(&all.ApplyOptions)
		}
	}
	return all
}

func (o options) has(flag Option) bool { return o.flags&flag != 0 }
