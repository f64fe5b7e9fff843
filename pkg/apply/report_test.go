package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = Describe("What the writer reports", func() {
	overwrite := func() {
		edit(func(c *corev1.ConfigMap) { c.Data["a"] = "theirs" })
		awaitCache()
	}

	It("a fight is named and slowed down, and its Events are a series", func() {
		startManager(cache.Options{})
		applied(configMap(onlyA))
		var err error
		rounds := 0
		for ; err == nil && rounds < 60; rounds++ {
			overwrite()
			_, err = reconcile().Apply(ctx, configMap(onlyA), force)
		}
		Expect(rounds).To(BeNumerically("<", 10))
		Expect(err).To(MatchError(ContainSubstring(`"kubectl-edit" keeps changing .data.a`)))
		Expect(apply.Requeue(err)).To(HaveField("RequeueAfter", BeNumerically(">", 0)))
		Expect(wire.Writes()).To(BeEmpty())
		Eventually(events).Should(ConsistOf(
			And(HaveField("Reason", "FieldsTakenBack"), HaveField("Series", Not(BeNil()))), HaveField("Reason", "FieldsContested")))

		By("going on after the delay, and at once for a new desired state")
		Eventually(func() (apply.Result, error) { return reconcile().Apply(ctx, configMap(onlyA), force) }).Should(HaveField("Action", apply.Configured))
		overwrite()
		Expect(applied(configMap(aAndB))).To(Equal(apply.Configured))
	})

	It("a field that someone removed is named when it is restored", func() {
		startManager(cache.Options{})
		applied(configMap(aAndB))
		edit(func(c *corev1.ConfigMap) { delete(c.Data, "b") })
		awaitCache()
		applied(configMap(aAndB))
		Eventually(events).Should(ConsistOf(HaveField("Note", HaveSuffix("restored fields that were removed: .data.b"))))
	})

	It("each write logs one line", func() {
		logging, lines := logged()
		for _, data := range []map[string]string{onlyA, onlyA, aAndB} {
			must(reconcile().Apply(logging, configMap(data), force))
		}
		edit(func(c *corev1.ConfigMap) { c.Data["a"] = "theirs" })
		must(reconcile().Apply(logging, configMap(aAndB), force))
		Expect(*lines).To(HaveExactElements(
			MatchRegexp("Created.*ConfigMap"), MatchRegexp("Configured.*ConfigMap"), MatchRegexp("Configured.*kubectl-edit")))
	})

	It("failures are counted by reason", func() {
		invalid := func() (total float64) {
			for _, family := range must(metrics.Registry.Gather()) {
				for _, metric := range family.GetMetric() {
					if family.GetName() == "ssa_apply_failures_total" && metric.GetLabel()[2].GetValue() == "Invalid" {
						total += metric.GetCounter().GetValue()
					}
				}
			}
			return total
		}
		before := invalid()
		_ = refused(service(0), apply.ReasonInvalid)
		Expect(invalid()).To(Equal(before + 1))
	})
})
