package apply_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = Describe("A struct that is stated empty is stored so", func() {
	var crd serverCRD
	BeforeEach(func() {
		crd = newServerCRD(nil, `port: {type: integer, maximum: 65535}, tls: {type: object, properties: {secret: {type: string}}}`)
		crd.update(func() { crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Required = []string{"spec"} })
		Eventually(func() error { return admin.Create(ctx, manifest(crd.at("v1"), serverKind, "{}"), client.DryRunAll) }).ShouldNot(Succeed())
	})

	DescribeTable("and then skipped", func(specs ...string) {
		for _, spec := range specs {
			desired := config(crd.at("v1"), serverKind, "spec: "+spec)
			applied(desired)
			Expect(json.Marshal(fetch(crd.at("v1"), serverKind).Object["spec"])).To(MatchYAML(spec))
			restart()
			applied(desired)
			Expect(wire.Writes()).To(BeEmpty())
		}
	},
		Entry("where the CRD requires it", "{}"),
		Entry("where it had members", "{port: 80, tls: {secret: a}}", "{port: 80, tls: {}}", "{}"),
	)

	DescribeTable("unless the apply is refused, which then changes nothing", func(body string, reason apply.Reason) {
		applied(config(crd.at("v1"), serverKind, "spec: {port: 80, tls: {secret: a}}"))
		_ = refused(config(crd.at("v1"), serverKind, body), reason)
		Expect(wire.Writes()).To(BeEmpty())
	},
		Entry("for its value", "spec: {port: 100000, tls: {}}", apply.ReasonInvalid),
		Entry("for its field", "spec: {unknown: 1, tls: {}}", apply.ReasonOutdatedCRD),
		Entry("for its precondition", `{metadata: {resourceVersion: "1"}, spec: {tls: {}}}`, apply.ReasonStale),
	)
})

var _ = Describe("A ClusterRole", func() {
	var namespace *corev1.Namespace
	role := func(body string) *unstructured.Unstructured {
		obj := manifest("rbac.authorization.k8s.io/v1", "ClusterRole", body)
		obj.SetName(ns)
		return obj
	}
	BeforeEach(func() {
		namespace = &corev1.Namespace{}
		Expect(admin.Get(ctx, client.ObjectKey{Name: ns}, namespace)).To(Succeed())
	})

	It("keeps the rules that were aggregated into it", func() {
		desired := role("{aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}, rules: []}")
		applyRole := func() client.Object {
			return must(applier.For(operator, namespace, us).Apply(ctx, client.ApplyConfigurationFromUnstructured(desired), force)).Object
		}
		Expect(admin.Patch(ctx, applyRole(), mergePatch(`rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`))).To(Succeed())
		awaitWatches()
		Expect(applyRole()).To(HaveField("Rules", HaveLen(1)))
	})

	It("never gets a namespaced owner, though its configuration has a namespace", func() {
		Expect(refused(client.ApplyConfigurationFromUnstructured(role("{}")), apply.ReasonInvalid)).To(
			MatchError(HavePrefix("ClusterRole " + ns + ": ")))
		Expect(wire.Writes()).To(BeEmpty())
	})
})

var _ = Describe("An apply is not skipped for good", func() {
	It("when the server drops a field, as it does behind a feature gate", func() {
		var isEnabled atomic.Bool
		admit("Mutating", "configmaps", manifest("v1", "ConfigMap", "{}"), func(req *admissionv1.AdmissionRequest, reply *admissionv1.AdmissionResponse) {
			if !isEnabled.Load() && bytes.Contains(req.Object.Raw, []byte(`"b":"2"`)) {
				reply.PatchType, reply.Patch = new(admissionv1.PatchTypeJSONPatch), []byte(`[{"op": "remove", "path": "/data/b"}]`)
			}
		})
		logging, lines := logged()
		must(reconcile().Apply(logging, configMap(aAndB)))
		edit(func(c *corev1.ConfigMap) { c.Data["theirs"] = "3" })
		must(reconcile().Apply(logging, configMap(aAndB)))
		Expect(wire.Writes()).To(BeEmpty(), "not on each change")
		Expect(*lines).To(ContainElement(MatchRegexp(`dropped.*\.data\.b`)))
		Expect(strings.Count(strings.Join(*lines, ""), "dropped")).To(Equal(1))

		isEnabled.Store(true)
		restart()
		applied(configMap(aAndB))
		Expect(get[corev1.ConfigMap]().Data).To(HaveKey("b"))
	})

	It("when the server has kept old managedFields, as it may if they name another API version", func() {
		crd := newServerCRD(nil, portOnly, portOnly)
		desired := config(crd.at("v2"), serverKind, "spec: {port: 80}")
		applied(desired)
		crd.personWrites("v1", "spec: {note: mine}")
		applied(desired)
		Expect(wire.Writes()).To(BeEmpty(), "while the values are ours")

		live := fetch(crd.at("v2"), serverKind)
		entries := live.GetManagedFields()
		Expect(admin.Patch(ctx, live, mergePatch("spec: {port: 81}"))).To(Succeed())
		live.SetManagedFields(entries)
		Expect(admin.Update(ctx, live)).To(Succeed())
		applied(desired)
		Expect(fetch(crd.at("v2"), serverKind).Object["spec"]).To(HaveKeyWithValue("port", int64(80)))
	})
})
