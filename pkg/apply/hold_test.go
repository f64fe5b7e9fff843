package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var _ = Describe("A hold", func() {
	data := func() map[string]string { return get[corev1.ConfigMap]().Data }
	upToDate := func() metav1.Condition { return conditionOf(get[parent.Parent](), "UpToDate") }
	BeforeEach(func() { Expect(reconciled(configMap(onlyA))).To(Succeed()) })

	DescribeTable("keeps an edit, and the child, until it is removed", func(held func() client.Object) {
		annotate(held(), apply.HoldAnnotation, "incident 7")
		edit(func(c *corev1.ConfigMap) { c.Data["a"] = "by hand" })
		for _, children := range [][]runtime.ApplyConfiguration{{configMap(onlyA)}, {configMap(aAndB)}, nil} {
			Expect(reconciled(children...)).To(Succeed())
			Expect(data()).To(Equal(map[string]string{"a": "by hand"}))
			Expect(upToDate()).To(And(HaveField("Reason", "Held"), HaveField("Message", ContainSubstring("is held: incident 7"))))
			Expect(readyMessage()).To(MatchRegexp("^Reconciled: .* is held: incident 7"))
		}
		Expect(series("ssa_holds", "name")).To(Equal(counts{name: 1}))
		Eventually(events).Should(warning("Held", "incident 7"))

		annotate(held(), apply.HoldAnnotation, "null")
		Expect(reconciled(configMap(aAndB))).To(Succeed())
		Expect(data()).To(Equal(aAndB))
		Expect(upToDate()).To(BeZero())
		Expect(series("ssa_holds", "name")).To(BeEmpty())
	},
		Entry("on the child", func() client.Object { return get[corev1.ConfigMap]() }),
		Entry("on the parent", func() client.Object { return fetchParent() }))

	It("on the parent counts before the cache shows it, and keeps a missing child from being made", func() {
		edit(func(c *corev1.ConfigMap) { c.Data["a"] = "by hand" })
		writer := reconcile()
		annotate(fetchParent(), apply.HoldAnnotation, "incident")
		Expect(writer.Apply(ctx, configMap(onlyA), force)).To(HaveField("Action", apply.Deferred))
		Expect(refused(service(80), apply.ReasonWaiting)).To(MatchError(ContainSubstring("is held with its parent")))
	})

	It("on a child counts before the cache shows it", func() {
		startManager(cache.Options{})
		operator = frozen{operator, get[corev1.ConfigMap]()}
		annotate(get[corev1.ConfigMap](), apply.HoldAnnotation, "incident")
		Expect(applied(configMap(aAndB))).To(Equal(apply.Deferred))
		Expect(data()).To(Equal(onlyA))
	})

	It("on a ConfigMap keeps pods from rolling onto its old data", func() {
		mounting := func(image string) runtime.ApplyConfiguration {
			d := deployment()
			containerOf(d).WithImage(image).WithEnvFrom(corev1ac.EnvFromSource().WithConfigMapRef(corev1ac.ConfigMapEnvSource().WithName(name)))
			return d
		}
		Expect(reconciled(configMap(onlyA), mounting("v1"))).To(Succeed())
		annotate(get[corev1.ConfigMap](), apply.HoldAnnotation, "incident")
		Expect(reconciled(configMap(aAndB), mounting("v2"))).To(Succeed())
		Expect(liveContainer().Image).To(Equal("v1"))
	})

	It("on a child that is restored from a backup is seen to end", func() {
		annotate(get[corev1.ConfigMap](), apply.HoldAnnotation, "incident")
		restoreFromBackup(fetchParent(), fetch("v1", "ConfigMap"))
		runController(server.Admin, func(writer *apply.Writer) error {
			return writer.Sync(ctx, []runtime.ApplyConfiguration{configMap(onlyA)}, force)
		})
		Eventually(upToDate).Should(HaveField("Reason", "Held"))
		Consistently(upToDate, "300ms").Should(HaveField("Reason", "Held")) // The status write has been reconciled.
		annotate(get[corev1.ConfigMap](), apply.HoldAnnotation, "null")
		Eventually(get[corev1.ConfigMap]).Should(HaveField("OwnerReferences", HaveLen(1)))
	})

	It("is not needed for the status to say that a kept child may be out of date", func() {
		writer := reconcile()
		must(writer.Keep(ctx, configMap(aAndB)))
		must(writer.Status().Apply(ctx, owner.WithConditions(writer.Ready()), force))
		Expect(readyMessage()).To(Equal("Reconciled: All children are ready"))
		Expect(upToDate()).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", "Kept")))
	})
})
