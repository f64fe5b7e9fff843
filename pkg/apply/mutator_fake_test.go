package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// This shows nothing of Server-Side Apply, only that the tests which a project already has go on working.
var _ = DescribeTable("A Mutator serves a project's tests on the fake client", func(builder func() *fake.ClientBuilder) {
	seeded := named[corev1.ConfigMap]()
	seeded.Data = map[string]string{"dropped": "1"}
	c := builder().WithScheme(scheme).WithObjects(seeded).Build()
	write := func(env ...corev1.EnvVar) (controllerutil.OperationResult, error) {
		d := named[appsv1.Deployment]()
		return mutator.CreateOrApply(ctx, c, d, func() error { replaceSpec(env...)(d); return nil })
	}
	Expect(write(corev1.EnvVar{Name: "A"})).To(Equal(created))
	Expect(write(corev1.EnvVar{Name: "A"})).To(Equal(unchanged))
	Expect(write()).To(Equal(updated))
	stored := named[appsv1.Deployment]()
	Expect(c.Get(ctx, key(), stored)).To(Succeed())
	Expect(stored.Spec.Template.Spec.Containers).To(ConsistOf(HaveField("Env", BeEmpty())))

	for _, direction := range []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress} {
		policy := named[networkingv1.NetworkPolicy]()
		must(mutator.CreateOrApply(ctx, c, policy, func() error { policy.Spec.PolicyTypes = []networkingv1.PolicyType{direction}; return nil }))
	}
	Expect(mutator.Create(ctx, c, named[corev1.ConfigMap]())).To(MatchError(apierrors.IsAlreadyExists, "IsAlreadyExists"))
	Expect(c.Get(ctx, key(), seeded)).To(Succeed())
	seeded.Data = map[string]string{"added": "2"}
	Expect(mutator.Update(ctx, c, seeded)).To(Succeed())
	controllerutil.AddFinalizer(seeded, "example.com/cleanup")
	Expect(mutator.PatchFinalizers(ctx, c, seeded)).To(Succeed())
	Expect(c.Get(ctx, key(), seeded)).To(Succeed())
	Expect(seeded).To(And(HaveField("Data", map[string]string{"added": "2"}), HaveField("Finalizers", HaveLen(1))))
},
	Entry("as it comes", fake.NewClientBuilder),
	Entry("with managedFields", func() *fake.ClientBuilder { return fake.NewClientBuilder().WithReturnManagedFields() }),
)
