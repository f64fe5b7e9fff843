package apply_test

import (
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

// dice make valid objects, in which each optional field may be absent, zero, or set.
type dice struct{ *rand.Rand }

// maybe returns the zero value, or one of the given ones.
func maybe[T any](d dice, values ...T) (value T) {
	if i := d.IntN(len(values) + 1); i < len(values) {
		return values[i]
	}
	return value
}

func (d dice) flag() *bool   { return maybe(d, ptr.To(false), ptr.To(true)) }
func (d dice) count() *int32 { return maybe(d, ptr.To[int32](0), ptr.To[int32](3)) }

func (d dice) pod(restart corev1.RestartPolicy) corev1.PodTemplateSpec {
	cpu := corev1.ResourceList{corev1.ResourceCPU: maybe(d, resource.MustParse("500m"))}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}, Annotations: maybe(d, map[string]string{}, map[string]string{"empty": ""})},
		Spec: corev1.PodSpec{
			RestartPolicy: restart, EnableServiceLinks: d.flag(), AutomountServiceAccountToken: d.flag(), HostIPC: maybe(d, true),
			TerminationGracePeriodSeconds: maybe(d, ptr.To[int64](0)),
			SecurityContext:               maybe(d, &corev1.PodSecurityContext{}, &corev1.PodSecurityContext{RunAsUser: ptr.To[int64](0)}),
			Tolerations:                   maybe(d, []corev1.Toleration{}, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}),
			Affinity: maybe(d, &corev1.Affinity{}, &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{}}},
			}}),
			Volumes: []corev1.Volume{{Name: "v", VolumeSource: maybe(d,
				corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: maybe(d, &resource.Quantity{})}},
				corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "s", DefaultMode: d.count(), Optional: d.flag()}},
				corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}},
			)}},
			Containers: []corev1.Container{{
				Name: "web", Image: "web:1", Args: maybe(d, []string{}, []string{"", "a"}),
				Resources: maybe(d, corev1.ResourceRequirements{Limits: cpu}),
				Ports:     maybe(d, []corev1.ContainerPort{{ContainerPort: 80, Protocol: maybe(d, corev1.ProtocolUDP)}}),
				Env: []corev1.EnvVar{{Name: "A", ValueFrom: maybe(d,
					&corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}},
					&corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.cpu"}},
				)}},
				LivenessProbe: maybe(d,
					&corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("http")}}},
					&corev1.Probe{ProbeHandler: corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 90}}, PeriodSeconds: 3},
				),
			}},
		},
	}
}

func (d dice) claim() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: maybe(d, ptr.To(""), ptr.To("fast")),
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}
}

func (d dice) objects() []client.Object {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	return []client.Object{
		&appsv1.Deployment{Status: appsv1.DeploymentStatus{Replicas: 7}, Spec: appsv1.DeploymentSpec{
			Selector: selector, Template: d.pod(""), Replicas: d.count(), RevisionHistoryLimit: d.count(),
			Strategy: maybe(d, appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
				appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: &intstr.IntOrString{}}}),
		}},
		&appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{
			Selector: selector, Template: d.pod(""), Replicas: d.count(), ServiceName: maybe(d, "web"),
			VolumeClaimTemplates: maybe(d, []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: d.claim()}}),
		}},
		&appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Selector: selector, Template: d.pod("")}},
		&batchv1.Job{Spec: batchv1.JobSpec{ManualSelector: ptr.To(true), Selector: selector, Template: d.pod("Never"), BackoffLimit: d.count()}},
		&batchv1.CronJob{Spec: batchv1.CronJobSpec{Schedule: "@daily", Suspend: d.flag(), FailedJobsHistoryLimit: d.count(),
			JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: d.pod("OnFailure")}}}},
		&corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: "None", PublishNotReadyAddresses: maybe(d, true),
			Ports: []corev1.ServicePort{{Port: 80, TargetPort: maybe(d, intstr.FromString("http"), intstr.FromInt32(8080))}}}},
		&corev1.ConfigMap{Data: maybe(d, map[string]string{"a": ""}), BinaryData: maybe(d, map[string][]byte{"b": {0}, "c": {}})},
		&corev1.Secret{Data: maybe(d, map[string][]byte{"a": {}, "n": nil}), StringData: maybe(d, map[string]string{"b": "text"})},
		&corev1.ServiceAccount{AutomountServiceAccountToken: d.flag()},
		&corev1.PersistentVolumeClaim{Spec: d.claim()},
		&networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{
			PodSelector: maybe(d, *selector),
			Ingress:     maybe(d, []networkingv1.NetworkPolicyIngressRule{{}}, []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}}}),
			Egress:      maybe(d, []networkingv1.NetworkPolicyEgressRule{}, []networkingv1.NetworkPolicyEgressRule{{}}),
		}},
		&networkingv1.Ingress{Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: maybe(d, "example.com")}}}},
		&policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: maybe(d, selector, &metav1.LabelSelector{}), MaxUnavailable: maybe(d, &intstr.IntOrString{}),
		}},
		&autoscalingv2.HorizontalPodAutoscaler{Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}, MaxReplicas: 3,
			Behavior: maybe(d, &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: d.count()}}),
		}},
		&rbacv1.Role{Rules: maybe(d, []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}}})},
		&rbacv1.RoleBinding{RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "r"}, Subjects: maybe(d, []rbacv1.Subject{{Kind: "User", Name: "u"}})},
	}
}

func withoutMetadata(obj client.Object) map[string]any {
	fields := must(runtime.DefaultUnstructuredConverter.ToUnstructured(obj))
	for _, field := range []string{"apiVersion", "kind", "metadata"} {
		unstructured.RemoveNestedField(fields, field)
	}
	return fields
}

var _ = Describe("A typed object", func() {
	It("is stored as Create stores it, and then skipped", func() {
		for seed := range uint64(12) {
			for _, obj := range (dice{rand.New(rand.NewPCG(seed, 0))}).objects() {
				obj.SetNamespace(ns)
				obj.SetName(fmt.Sprint("seed-", seed))
				created, untouched := obj.DeepCopyObject().(client.Object), obj.DeepCopyObject()
				Expect(admin.Create(ctx, created, client.DryRunAll)).To(Succeed())

				stored := obj.DeepCopyObject().(client.Object)
				applied(apply.FromObject(obj))
				Expect(admin.Get(ctx, client.ObjectKeyFromObject(obj), stored)).To(Succeed())
				Expect(withoutMetadata(stored)).To(BeComparableTo(withoutMetadata(created)), "%T, seed %d", obj, seed)
				Expect(obj).To(Equal(untouched))
				restart()
				Expect(applied(apply.FromObject(obj))).To(Equal(apply.Unchanged))
				Expect(wire.Writes()).To(BeEmpty(), "%T, seed %d", obj, seed)
			}
		}
	})

	It("owns no zero that the server defaults", func() {
		applied(apply.FromObject(&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: ns}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
		}))
		Expect(fieldsOf(get[corev1.Service]())[string(us)]).To(And(ContainSubstring("f:port"), Not(MatchRegexp("targetPort|status|creationTimestamp"))))
	})

	It("is refused if it is nil, or of no known kind", func() {
		type unknown struct{ corev1.ConfigMap }
		_ = refused(apply.FromObject((*corev1.Secret)(nil)), apply.ReasonInvalid)
		_ = refused(apply.FromObject(&unknown{}), apply.ReasonInvalid)
	})
})

var _ = DescribeTable("Overlay", func(below, over, want string) {
	base, value := corev1ac.PodSpec(), &corev1.PodSpec{}
	Expect(yaml.UnmarshalStrict([]byte(below), base)).To(Succeed())
	Expect(yaml.UnmarshalStrict([]byte(over), value)).To(Succeed())
	Expect(yaml.Marshal(apply.Overlay(base, value))).To(MatchYAML(want))
	Expect(yaml.Marshal(base)).To(MatchYAML(below))
},
	Entry("merges containers by name, and puts new ones last", "containers: [{name: a, image: a}]",
		"containers: [{name: side, image: s}, {name: a, workingDir: /w}]", "containers: [{name: a, image: a, workingDir: /w}, {name: side, image: s}]"),
	Entry("keeps the containers if it names none", "{containers: [{name: a}], nodeSelector: {x: one}}",
		"nodeSelector: {z: two}", "{containers: [{name: a}], nodeSelector: {x: one, z: two}}"),
	Entry("replaces an env entry whole", "containers: [{name: a, env: [{name: A, value: v}, {name: B}]}]",
		"containers: [{name: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]}]",
		"containers: [{name: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}, {name: B}]}]"),
	Entry("and a volume", "volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v, secret: {secretName: s}}]", "volumes: [{name: v, secret: {secretName: s}}]"),
	Entry("and a list without keys", "containers: [{name: a, args: [b, c]}]", "containers: [{name: a, args: [d]}]", "containers: [{name: a, args: [d]}]"),
	Entry("tells ports apart by protocol", "containers: [{name: a, ports: [{containerPort: 53, protocol: TCP}]}]",
		"containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, name: dns}]}]",
		"containers: [{name: a, ports: [{containerPort: 53, protocol: TCP, name: dns}, {containerPort: 53, protocol: UDP}]}]"),
	Entry("adds tolerations", "tolerations: [{key: a, operator: Exists}, {key: b, value: one}]", "tolerations: [{key: c}, {key: a, tolerationSeconds: 5}]",
		"tolerations: [{key: b, value: one}, {key: c}, {key: a, tolerationSeconds: 5}]"),
	Entry("sets a pointer to false", "enableServiceLinks: true", "enableServiceLinks: false", "enableServiceLinks: false"),
)

var _ = It("Overlay takes a base that is nil", func() {
	var base *corev1ac.PodSpecApplyConfiguration
	Expect(apply.Overlay(base, &corev1.PodSpec{Hostname: "a"})).To(Equal(corev1ac.PodSpec().WithHostname("a")))
})

var _ = It("Entry reads a value inside a part of a spec", func() {
	config := &runtime.RawExtension{Raw: []byte(`{"net": {"port": 5000000000, "text": "80", "tls": true, "off": false}}`)}
	Expect(apply.Entry[int64](config, "net", "port")).To(BeEquivalentTo(5000000000))
	Expect(apply.Entry[int64](config, "net", "text")).To(BeEquivalentTo(80))
	Expect(apply.Entry[string](config, "net", "port")).To(Equal("5000000000"))
	Expect(apply.Entry[bool](config, "net", "tls")).To(BeTrue())
	Expect(apply.Entry[string](config, "net", "port", "deeper")).To(BeEmpty())
	Expect(apply.HasEntry(config, "net", "text")).To(BeTrue())
	Expect(apply.HasEntry(config, "net", "off")).To(BeFalse())
	Expect(apply.HasEntry((*runtime.RawExtension)(nil), "net")).To(BeFalse())
})

var _ = DescribeTable("CheckNoTemplate", func(config string, want apply.Reason) {
	Expect(apply.ReasonOf(apply.CheckNoTemplate("spec.config", &runtime.RawExtension{Raw: []byte(config)}))).To(Equal(want))
},
	Entry("takes maps inside maps", `{"a":{"b":{}},"c":[{"d":"{"},{}]}`, apply.Reason("")),
	Entry("refuses a template in a value", `{"a":[{"b":"x{{ .Release.Name }}"}]}`, apply.ReasonInvalid),
	Entry("refuses one in a name", `{"{{ .Release.Name }}":1}`, apply.ReasonInvalid),
	Entry("refuses one with escaped braces", `{"a":"\u007b\u007b .x }}"}`, apply.ReasonInvalid),
)

var _ = DescribeTable("CheckEntry", func(check func(string, *runtime.RawExtension, ...string) error, config, message string) {
	err := check("spec.config", &runtime.RawExtension{Raw: []byte(config)}, "net", "x")
	if message == "" {
		Expect(err).NotTo(HaveOccurred())
		return
	}
	Expect(err).To(MatchError(HavePrefix(message)))
	Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonInvalid))
},
	Entry("takes an empty field", apply.CheckEntry[bool, *runtime.RawExtension], `null`, ""),
	Entry("takes an absent entry", apply.CheckEntry[bool, *runtime.RawExtension], `{"net": {"y": null}}`, ""),
	Entry("takes a switch", apply.CheckEntry[bool, *runtime.RawExtension], `{"net": {"x": false}}`, ""),
	Entry("takes a large number", apply.CheckEntry[int64, *runtime.RawExtension], `{"net": {"x": 5000000000}}`, ""),
	Entry("takes a number for a text", apply.CheckEntry[string, *runtime.RawExtension], `{"net": {"x": 1}}`, ""),
	Entry("refuses a text for a switch", apply.CheckEntry[bool, *runtime.RawExtension], `{"net": {"x": "false"}}`, "spec.config.net.x must be of the type bool"),
	Entry("refuses a fraction", apply.CheckEntry[int64, *runtime.RawExtension], `{"net": {"x": 0.5}}`, "spec.config.net.x must be of the type int64"),
	Entry("refuses a null", apply.CheckEntry[string, *runtime.RawExtension], `{"net": {"x": null}}`, "spec.config.net.x cannot be null"),
	Entry("refuses a null above the entry", apply.CheckEntry[string, *runtime.RawExtension], `{"net": null}`, "spec.config.net must be a map"),
)
