package override

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// rule finds fields by their names, at any depth, so that it also holds for a pod template within a custom kind.
type rule struct {
	requires Allowance
	// names is nil for a rule that looks at each field.
	names []string
	when  func(Child, field) bool
	// mayBecome is for a restriction that some other values keep too.
	mayBecome func(old, value content.Value) bool
}

// protectedGroups are those whose objects no patch may touch.
var protectedGroups = map[string]Allowance{
	"rbac.authorization.k8s.io": RBAC, "authorization.openshift.io": RBAC, "security.openshift.io": RBAC,
	"admissionregistration.k8s.io": Policies, "kyverno.io": Policies, "policies.kyverno.io": Policies,
}

// protectedContent has the kinds of which a patch may change only the metadata. A group stands for all its kinds.
var protectedContent = map[schema.GroupKind]Allowance{
	{Kind: "LimitRange"}: Policies, {Kind: "ResourceQuota"}: Policies, {Group: "networking.k8s.io", Kind: "NetworkPolicy"}: Policies,
	{Group: "cilium.io"}: Policies, {Group: "projectcalico.org"}: Policies, {Group: "security.istio.io"}: Policies,

	{Kind: "Endpoints"}: ExternalAddresses, {Group: "discovery.k8s.io"}: ExternalAddresses,
	{Group: "networking.k8s.io", Kind: "Ingress"}: ExternalAddresses, {Group: "gateway.networking.k8s.io"}: ExternalAddresses,
	{Group: "route.openshift.io"}: ExternalAddresses, {Group: "networking.istio.io"}: ExternalAddresses,
}

// fixed are the fields that a patch may neither set nor remove.
var fixed = []rule{
	{requires: never, names: []string{"apiVersion", "kind", "status", "immutable"}, when: isTopLevel},
	{requires: never, when: isIdentity},
	{requires: never, when: hasKey(`^(kubebuilder-ssa/|helm\.sh/|meta\.helm\.sh/)`)},
	{requires: never, names: []string{"selector", "podSelector", "manualSelector", "scaleTargetRef", "targetRef", "ordinals", "serviceName"}, when: isIn("spec")},
	{requires: never, when: isGenerated},
	{requires: never, names: []string{"replicas"}, when: func(c Child, f field) bool { return c.IsScaled && f.path == "spec.replicas" }},
	// Kubernetes fills a Secret of one type with the token of any service account.
	{requires: never, names: []string{"type"}, when: func(c Child, f field) bool { return c.isSecret() && isTopLevel(c, f) }},

	{requires: Policies, when: isContentOf(Policies)},
	{requires: ExternalAddresses, when: isContentOf(ExternalAddresses)},
	{requires: ServiceAccounts, names: []string{"serviceAccountName", "serviceAccount"}},
	{requires: Privileges, names: []string{"runtimeClassName"}},
	{requires: Volumes, names: []string{"persistentVolumeClaimRetentionPolicy"}},
	// The name of a claim template decides which claims the pods mount.
	{requires: Volumes, when: isClaimTemplateName},
}

// grants are the fields that a patch may remove, and not set.
var grants = append([]rule{
	{requires: OtherNamespaces, names: []string{"namespace", "namespaceSelector"}, when: isOfCustomKind},

	{requires: ServiceAccounts, names: []string{"serviceAccountToken", "podCertificate"}},
	{requires: ServiceAccounts, names: []string{"automountServiceAccountToken"}, when: is(true)},
	{requires: ServiceAccounts, when: hasKey(`^(kubernetes\.io/service-account|eks\.amazonaws\.com/role|iam\.|azure\.workload\.identity/)`)},

	{requires: HostAccess, names: []string{"hostPath", "hostPort", "nodeName"}, when: isSet},
	{requires: HostAccess, names: []string{"hostNetwork", "hostPID", "hostIPC"}, when: is(true)},
	// The kubelet sends such a probe from the node, to any address.
	{requires: HostAccess, names: []string{"host"}, when: isIn("httpGet", "tcpSocket")},

	{requires: Privileges, names: []string{"privileged", "allowPrivilegeEscalation", "hostProcess"}, when: is(true)},
	{requires: Privileges, names: []string{"add"}, when: isAddedCapability},
	{requires: Privileges, names: []string{"runAsUser"}, when: is(int64(0))},
	{requires: Privileges, names: []string{"runAsNonRoot"}, when: is(false)},
	{requires: Privileges, names: []string{"procMount", "seLinuxOptions", "sysctls", "gmsaCredentialSpec", "gmsaCredentialSpecName"}, when: isSet},
	{requires: Privileges, names: []string{"seccompProfile", "appArmorProfile"}, when: isNotDefaultProfile},
	{requires: Privileges, names: []string{"priorityClassName"}, when: isSystemPriority},
	{requires: Privileges, when: hasKey(`(apparmor\.security|seccomp\.security|^openshift\.io/(required-)?scc|^k8s\.v1\.cni\.cncf\.io/networks|-snippets?$)`)},

	{requires: ExternalAddresses, names: []string{"externalIPs", "externalName", "loadBalancerIP", "nodePort"}, when: isSet},
	{requires: ExternalAddresses, names: []string{"type"}, when: is("LoadBalancer", "NodePort", "ExternalName")},
	{requires: ExternalAddresses, names: []string{"ports"}, when: isOfExternalService},
	{requires: ExternalAddresses, when: hasKey(`^external-dns\.alpha\.kubernetes\.io/`)},

	{requires: Volumes, names: []string{"dataSource", "dataSourceRef", "volumeName"}},
	{requires: Volumes, when: isInlineStorage},
}, fixed...)

// restrictions are the fields that a patch may set, and not change or remove.
var restrictions = append([]rule{
	{requires: never, when: isPodLabel},
	{requires: ServiceAccounts, names: []string{"automountServiceAccountToken"}, when: is(false)},
	{requires: HostAccess, names: []string{"hostUsers"}, when: is(false)},
	{requires: Privileges, names: []string{"allowPrivilegeEscalation"}, when: is(false)},
	{requires: Privileges, names: []string{"runAsNonRoot", "readOnlyRootFilesystem"}, when: is(true)},
	{requires: Privileges, names: []string{"drop"}, when: isIn("capabilities"), mayBecome: dropsNoLess},
	{requires: Privileges, names: []string{"seccompProfile", "appArmorProfile"}},
	// Without it, the image chooses the user. The grants keep it from becoming root.
	{requires: Privileges, names: []string{"runAsUser"}, mayBecome: func(_, _ content.Value) bool { return true }},
	{requires: ExternalAddresses, names: []string{"loadBalancerSourceRanges"}},
}, fixed...)

func is(values ...content.Value) func(Child, field) bool {
	return func(_ Child, f field) bool { return slices.Contains(values, f.value) }
}

func isIn(names ...string) func(Child, field) bool {
	return func(_ Child, f field) bool { return slices.Contains(names, f.in) }
}

// hasKey matches labels and annotations.
func hasKey(pattern string) func(Child, field) bool {
	key := regexp.MustCompile(pattern)
	return func(_ Child, f field) bool {
		return (f.in == "labels" || f.in == "annotations") && key.MatchString(f.name)
	}
}

func isContentOf(required Allowance) func(Child, field) bool {
	return func(c Child, f field) bool {
		if !isTopLevel(c, f) || f.name == "metadata" {
			return false
		}
		return protectedContent[c.GVK.GroupKind()]|protectedContent[schema.GroupKind{Group: c.GVK.Group}] == required
	}
}

func isSet(_ Child, f field) bool { return !content.IsZero(f.value) }

func isTopLevel(_ Child, f field) bool { return f.in == "" }

func isOfCustomKind(c Child, f field) bool { return !c.isBuiltin() && f.in != "metadata" }

// isIdentity covers the owners and finalizers too, also those of a template.
func isIdentity(c Child, f field) bool {
	return f.in == "metadata" && f.name != "labels" && f.name != "annotations" && !isClaimTemplateName(c, f)
}

func isClaimTemplateName(_ Child, f field) bool {
	return f.name == "name" && f.in == "metadata" && strings.Contains(f.path, "volumeClaimTemplate")
}

// isPodLabel is for the labels that the builder gives the pods, which Services select by.
func isPodLabel(_ Child, f field) bool {
	return f.in == "labels" && strings.HasSuffix(f.path, "template.metadata.labels."+f.name)
}

func isGenerated(c Child, f field) bool {
	if f.in != "data" && f.in != "stringData" {
		return false
	}
	_, isGenerated := c.Generated[f.name]
	return isGenerated
}

func isNotDefaultProfile(_ Child, f field) bool {
	return content.Field(f.value, "type") != "RuntimeDefault"
}

func isAddedCapability(_ Child, f field) bool {
	return f.in == "capabilities" && addsPrivilege(f.value)
}

func dropsNoLess(old, value content.Value) bool {
	dropped := content.AsList(value)
	isLeftOut := func(capability content.Value) bool {
		return !slices.ContainsFunc(dropped, func(other content.Value) bool { return other == "ALL" || content.Equal(other, capability) })
	}
	return !slices.ContainsFunc(content.AsList(old), isLeftOut)
}

func isOfExternalService(c Child, _ field) bool {
	serviceType := content.Field(c.Content, "spec", "type")
	return serviceType == "LoadBalancer" || serviceType == "NodePort"
}

func isSystemPriority(_ Child, f field) bool {
	name, _ := f.value.(string)
	return strings.HasPrefix(name, "system-")
}

// isInlineStorage is true for a volume such as nfs or csi, which reaches storage with no claim. Other rules have the sorts that are listed.
func isInlineStorage(_ Child, f field) bool {
	known := []string{"configMap", "downwardAPI", "emptyDir", "ephemeral", "hostPath", "image", "persistentVolumeClaim", "projected", "secret"}
	return f.in == "volumes" && content.AsMap(f.value) != nil && !slices.Contains(known, f.name)
}
