package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = DescribeTable("The platform's image pull secrets stay in a ServiceAccount, and ours can be dropped", func(options ...client.ApplyOption) {
	account := func(names ...string) runtime.ApplyConfiguration {
		desired := corev1ac.ServiceAccount(name, ns)
		for _, name := range names {
			desired.WithImagePullSecrets(corev1ac.LocalObjectReference().WithName(name))
		}
		return apply.With(desired, options...)
	}
	expectSecrets := func(desired runtime.ApplyConfiguration, names ...string) {
		GinkgoHelper()
		applied(desired)
		restart()
		applied(desired)
		Expect(wire.Writes()).To(BeEmpty())
		var live []string
		for _, secret := range get[corev1.ServiceAccount]().ImagePullSecrets {
			live = append(live, secret.Name)
		}
		Expect(live).To(Equal(names))
	}
	if len(options) > 0 {
		Expect(admin.Create(ctx, manifest("v1", "ServiceAccount", "{}"))).To(Succeed())
	}
	expectSecrets(account("a", "b"), "a", "b")
	edit(func(s *corev1.ServiceAccount) {
		s.ImagePullSecrets = append(s.ImagePullSecrets, corev1.LocalObjectReference{Name: "theirs"})
	})
	expectSecrets(account("a", "c"), "a", "theirs", "c")
	expectSecrets(account(), "theirs")
	expectSecrets(account("d"), "theirs", "d")
	if len(options) > 0 {
		deleteParent()
		Expect(get[corev1.ServiceAccount]().ImagePullSecrets).To(ConsistOf(HaveField("Name", "theirs")))
	}
}, Entry("of ours"), Entry("of someone else's", apply.FieldsOnly))
