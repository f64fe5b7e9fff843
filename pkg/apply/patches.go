package apply

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/override"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// Overrides are what the users of a parent change in its children. Pass them to [Writer.Override].
type Overrides struct {
	// Labels and Annotations are added to each child that lacks the key. They enter no selector and no template.
	Labels, Annotations map[string]string
	// Patches are applied after those, in order.
	Patches []Patch
	// Allow widens what they may do. By default, whoever may write a parent gains nothing from the operator's role.
	Allow Allowance
}

// Patch changes the children of a kind, or the one that has a name.
type Patch struct {
	Kind, Name string
	// Text is a strategic merge patch or a JSON patch, as YAML or JSON.
	Text string
}

// Allowance lets patches do something that needs rights. Combine several with |.
type Allowance uint16

const (
	// AllowRBAC is for roles and bindings.
	AllowRBAC = Allowance(override.RBAC)
	// AllowPolicies is for admission, network policies and quotas.
	AllowPolicies = Allowance(override.Policies)
	// AllowOtherNamespaces is for children that are outside the parent's namespace or have none, and for references to other namespaces.
	AllowOtherNamespaces = Allowance(override.OtherNamespaces)
	// AllowFieldsOnly is for objects that are someone else's, and have [FieldsOnly].
	AllowFieldsOnly = Allowance(override.FieldsOnly)
	// AllowServiceAccounts is for the identity of pods, and its tokens.
	AllowServiceAccounts = Allowance(override.ServiceAccounts)
	// AllowHostAccess is for the node's paths, namespaces and ports, and for what a container runs that has them.
	AllowHostAccess = Allowance(override.HostAccess)
	// AllowPrivileges is for root, privileges, added capabilities and weaker profiles, and for what a privileged container runs.
	AllowPrivileges = Allowance(override.Privileges)
	// AllowExternalAddresses is for load balancers, node ports, external addresses, and the routes of an Ingress or a gateway.
	AllowExternalAddresses = Allowance(override.ExternalAddresses)
	// AllowSecrets is for references to Secrets that are not the parent's.
	AllowSecrets = Allowance(override.Secrets)
	// AllowVolumes is for storage that is not the parent's, and for the names and the retention of a StatefulSet's claims.
	AllowVolumes = Allowance(override.Volumes)
)

// compile returns nil if there is nothing to do.
func (o Overrides) compile() *override.Set {
	if len(o.Labels) == 0 && len(o.Annotations) == 0 && len(o.Patches) == 0 {
		return nil
	}
	patches := make([]override.Patch, len(o.Patches))
	for i, patch := range o.Patches {
		patches[i] = override.Patch(patch)
	}
	return override.New(o.Labels, o.Annotations, patches, override.Allowance(o.Allow))
}

// ApplyTo returns the children as a Writer would send them, for a golden file or a test that has no server.
// With no CRD to read, it merges a custom kind's lists by name. The children lose their options.
func (o Overrides) ApplyTo(parent client.Object, children []runtime.ApplyConfiguration) ([]runtime.ApplyConfiguration, error) {
	set := o.compile()
	if set == nil {
		return children, nil
	}
	subjects := make([]override.Child, len(children))
	var targets, siblings []server.Target
	for i, child := range children {
		config, attached := unwrap(child)
		obj, err := typed.Unstructured(config)
		if err != nil {
			return nil, err
		}
		t := server.Target{GVK: obj.GroupVersionKind(), NamespacedName: client.ObjectKeyFromObject(obj)}
		opts, mode := newOptions(attached), ownership.ByReference
		if opts.has(FieldsOnly) {
			mode = ownership.FieldsOnly
		} else {
			siblings = append(siblings, t)
		}
		targets = append(targets, t)
		subjects[i] = override.Child{
			Target: t, Content: obj.Object, Generated: opts.generated, IsScaled: opts.has(ScaleTarget), Requires: requiredFor(parent, t, mode),
		}
	}

	errs := []error{set.Check(targets)}
	patched := make([]runtime.ApplyConfiguration, len(children))
	for i, subject := range subjects {
		subject.Siblings = siblings
		fields, err := set.Apply(subject)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", subject.Target, err))
		}
		patched[i] = client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: fields})
	}
	return patched, errors.Join(errs...)
}

// requiredFor returns what the author must allow before any override reaches an object.
func requiredFor(parent client.Object, t server.Target, mode ownership.Mode) (required override.Allowance) {
	if mode == ownership.FieldsOnly {
		required |= override.FieldsOnly
	}
	if t.Namespace == "" || parent.GetNamespace() != "" && parent.GetNamespace() != t.Namespace {
		required |= override.OtherNamespaces
	}
	return required
}
