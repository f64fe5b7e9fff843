package claims

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	item       = "items: {type: object, required: [type], properties: {type: {type: string}}}"
	plainList  = "list: {type: array, " + item + "}"
	keyedList  = "list: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type], " + item + "}"
	deployment = `spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
  spec: {containers: [{name: c, image: i, %s}]}}}`
)

var workload = kind{"apps/v1", "Deployment"}

// These back docs/check.md, each under the name of its rule.
var _ = Describe("The rule", func() {
	DescribeTable("list-type-missing and conditions-not-keyed", func(schema, result string) {
		thing := must(define(schema))
		Expect(thing.apply("spec: {list: [{type: A}]}", them)).To(Succeed())
		Expect(thing.apply("spec: {list: [{type: B}]}", us, client.ForceOwnership)).To(Succeed())
		Expect(thing.field("spec")).To(MatchYAML(result))
	}, Entry("without a key", plainList, "list: [{type: B}]"), Entry("with one", keyedList, "list: [{type: A}, {type: B}]"))

	It("list-key-optional", func() {
		_, err := define("list: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], " +
			"items: {type: object, properties: {a: {type: string}}}}")
		Expect(err).To(MatchError(ContainSubstring("must have a default or be a required property")))
	})

	It("list-type-differs", func() {
		v1 := must(define(keyedList, plainList))
		v2 := kind{ns + ".example.com/v2", v1.name}
		Expect(v1.apply("spec: {list: [{type: A}]}", them)).To(Succeed())
		Expect(v2.apply("spec: {list: [{type: B}]}", us, client.ForceOwnership)).To(Succeed())
		Expect(v1.field("spec")).To(MatchYAML("list: [{type: B}]"))
	})

	It("metadata-pruned", func() {
		thing := must(define("template: {type: object, properties: {metadata: {type: object}}}"))
		Expect(thing.apply("spec: {template: {metadata: {labels: {a: b}}}}", us)).To(Succeed())
		Expect(thing.field("spec")).To(MatchYAML("template: {metadata: {}}"))
	})

	DescribeTable("duplicate-key", func(list string) {
		Expect(workload.apply(fmt.Sprintf(deployment, list), us)).To(MatchError(ContainSubstring("duplicate entries for key")))
	},
		Entry("in env", "env: [{name: A}, {name: A}]"),
		Entry("in ports, with the default protocol", "ports: [{containerPort: 1}, {containerPort: 1, protocol: TCP}]"),
		Entry("in mounts", "volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /a}]"),
	)

	It("duplicate-key, which a create may accept", func() {
		Expect(c.Create(ctx, workload.with(fmt.Sprintf(deployment, "env: [{name: A}, {name: A}]")))).To(Succeed())
	})

	It("port-protocol, as far as a current server shows it: the protocol is part of the key", func() {
		Expect(service.apply("spec: {ports: [{port: 80}]}", us)).To(Succeed())
		Expect(service.live().GetManagedFields()[0].FieldsV1.String()).To(ContainSubstring(`k:{\"port\":80,\"protocol\":\"TCP\"}`))
	})

	It("string-data", func() {
		secret := kind{"v1", "Secret"}
		Expect(secret.apply("stringData: {a: x, dropped: x}", us)).To(Succeed())
		Expect(secret.apply("stringData: {a: x}", us)).To(Succeed())
		Expect(secret.live().Object["data"]).To(HaveKey("dropped"))
	})

	It("managed-fields", func() {
		Expect(configMap.apply("metadata: {managedFields: [{manager: a}]}", us)).To(MatchError(ContainSubstring("must be nil")))
	})

	It("apply-patch", func() {
		typed := &appsv1.Deployment{}
		Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(workload.with(fmt.Sprintf(deployment, "")).Object, typed)).To(Succeed())
		Expect(c.Patch(ctx, typed, client.Apply, us)).To(Succeed()) //nolint:staticcheck // which is the subject
		Expect(typed.ManagedFields[0].FieldsV1.String()).To(And(ContainSubstring("f:strategy"), ContainSubstring("f:resources")))
	})

	It("no-field-owner", func() {
		Expect(configMap.apply("{}")).To(MatchError(ContainSubstring("fieldManager: Required value")))
	})

	It("applied-twice", func() {
		Expect(configMap.apply("data: {first: x}", us)).To(Succeed())
		Expect(configMap.apply("data: {second: x}", us)).To(Succeed())
		Expect(configMap.field("data")).To(MatchYAML("second: x"))
	})

	It("reused-configuration", func() {
		Expect(configMap.apply("data: {theirs: x}", them)).To(Succeed())
		config := corev1ac.ConfigMap(name, ns).WithData(map[string]string{"ours": "x"})
		Expect(c.Apply(ctx, config, us)).To(Succeed())
		Expect(c.Apply(ctx, config, us)).To(Succeed())
		Expect(configMap.live().GetManagedFields()).To(HaveEach(HaveField("FieldsV1.String()", ContainSubstring("f:theirs"))))
	})

	It("update-and-apply", func() {
		Expect(configMap.apply("data: {a: x}", us)).To(Succeed())
		Expect(c.Update(ctx, configMap.with("data: {a: x, updated: x}"), us)).To(Succeed())
		Expect(configMap.apply("data: {a: x}", us)).To(Succeed())
		Expect(configMap.live().Object["data"]).To(HaveKey("updated"))
	})

	It("map-order", func() {
		Expect(workload.apply(fmt.Sprintf(deployment, "env: [{name: A}, {name: B}]"), us)).To(Succeed())
		Expect(workload.apply(fmt.Sprintf(deployment, "env: [{name: B}, {name: A}]"), us)).To(Succeed())
		Expect(workload.live().GetGeneration()).To(BeEquivalentTo(2))
	})

	It("stripped-cache", func() {
		Expect(configMap.apply("data: {a: x}", us)).To(Succeed())
		live := &corev1.ConfigMap{}
		Expect(c.Get(ctx, types.NamespacedName{Namespace: ns, Name: name}, live)).To(Succeed())
		live.ManagedFields = nil
		Expect(corev1ac.ExtractConfigMap(live, string(us))).To(HaveField("Data", BeEmpty()))
	})

	It("missing-rbac", func() {
		config := rest.CopyConfig(server.Admin)
		config.Impersonate.UserName = ns
		limited := must(client.New(config, client.Options{}))
		const rbac = "rbac.authorization.k8s.io/v1"
		Expect(kind{rbac, "RoleBinding"}.apply("{roleRef: {kind: Role, name: object}, subjects: [{kind: User, name: "+ns+"}]}", us)).To(Succeed())
		grant := func(verbs string) func() error {
			Expect(kind{rbac, "Role"}.apply(`rules: [{apiGroups: [""], resources: [configmaps], verbs: [`+verbs+`]}]`, us)).To(Succeed())
			return func() error { return limited.Apply(ctx, corev1ac.ConfigMap(name, ns), us, client.DryRunAll) }
		}
		Eventually(grant("patch, create")).Should(Succeed())
		Eventually(grant("patch, update")).Should(MatchError(apierrors.IsForbidden, "IsForbidden"))
		Eventually(grant("create, update")).Should(MatchError(ContainSubstring("cannot patch")))
	})
})
