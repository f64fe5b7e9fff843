package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = Describe("A Secret", func() {
	secret := func(data map[string]string) *corev1ac.SecretApplyConfiguration {
		return corev1ac.Secret(name, ns).WithStringData(data)
	}

	It("loses a key that is dropped from stringData", func() {
		applied(secret(aAndB))
		applied(secret(onlyA))
		Expect(get[corev1.Secret]().Data).To(Equal(map[string][]byte{"a": []byte("1")}))
	})

	It("gets a new value, which leaves no trace in its annotations", func() {
		applied(secret(onlyA))
		before := get[corev1.Secret]().Annotations
		restart()
		Expect(applied(secret(onlyA))).To(Equal(apply.Unchanged))
		Expect(applied(secret(map[string]string{"a": "new"}))).To(Equal(apply.Configured))
		Expect(get[corev1.Secret]()).To(And(HaveField("Annotations", before), HaveField("Data", HaveKeyWithValue("a", []byte("new")))))
	})

	It("is not quoted in an error, though a policy quotes it", func() {
		for kind, spec := range map[string]string{
			// The server enforces a policy for a moment after its deletion, so it covers this spec's namespace alone.
			"ValidatingAdmissionPolicy": `spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + ns + `}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
  validations: [{expression: "!('password' in object.data)", messageExpression: "'weak: ' + string(object.data.password)"}]`,
			"ValidatingAdmissionPolicyBinding": "spec: {policyName: app, validationActions: [Deny]}",
		} {
			policy := manifest("admissionregistration.k8s.io/v1", kind, spec)
			policy.SetNamespace("")
			Expect(admin.Create(ctx, policy)).To(Succeed())
			DeferCleanup(func() error { return admin.Delete(ctx, policy) })
		}
		weak := map[string]string{"password": "hunter2"}
		const value = "hunter2|aHVudGVyMg"
		Eventually(func() error { // by Create, as a typed Apply loses the server's words on controller-runtime v0.24.0
			return admin.Create(ctx, manifest("v1", "Secret", "stringData: {password: hunter2}"), client.DryRunAll)
		}).Should(MatchError(MatchRegexp(value)))
		Expect(refused(secret(weak), apply.ReasonInvalid).Error()).NotTo(MatchRegexp(value))
	})
})
