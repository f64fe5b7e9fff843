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
		denyBy("CREATE", "secrets", "'weak: ' + string(object.data.password)", func() error {
			return admin.Create(ctx, manifest("v1", "Secret", "stringData: {password: hunter2}"), client.DryRunAll)
		})
		Expect(refused(secret(map[string]string{"password": "hunter2"}), apply.ReasonInvalid).Error()).NotTo(MatchRegexp("hunter2|aHVudGVyMg"))
	})

	It("nor when a policy refuses to delete it", func() {
		applied(secret(map[string]string{"password": "hunter2"}))
		denyBy("DELETE", "secrets", "'in use: ' + string(oldObject.data.password)", func() error {
			return admin.Delete(ctx, get[corev1.Secret](), client.DryRunAll)
		})
		Expect(reconcile().Prune(ctx, &corev1.Secret{})).To(MatchError(And(ContainSubstring("refused"), Not(MatchRegexp("hunter2|aHVudGVyMg")))))
	})
})
