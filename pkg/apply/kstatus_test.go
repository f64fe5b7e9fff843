package apply_test

import (
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	runtimereconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var _ = Describe("For tools that wait for a parent", func() {
	// abnormal returns the conditions that kstatus reads before Ready.
	abnormal := func() (found []string) {
		for _, conditionType := range []string{"Reconciling", "Stalled"} {
			if c := conditionOf(get[parent.Parent](), conditionType); c.Type != "" {
				found = append(found, c.Type+"="+string(c.Status)+" "+c.Reason)
			}
		}
		return found
	}
	report := func(err error, own ...*metav1ac.ConditionApplyConfiguration) {
		GinkgoHelper()
		writer := reconcile()
		must(writer.Status().Apply(ctx, owner.WithConditions(append(own, writer.Ready(err))...), force))
	}

	It("it is Stalled after a failure, and Reconciling while it is ready and its spec waits", func() {
		Expect(synced(deployment())).To(Succeed())
		Expect(abnormal()).To(BeEmpty(), "Ready says that it is in progress")
		Expect(admin.Status().Patch(ctx, get[appsv1.Deployment](),
			mergePatch("status: {observedGeneration: 1, conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}"))).To(Succeed())
		Expect(synced(deployment())).To(Succeed())
		Expect(abnormal()).To(ConsistOf("Stalled=True ChildFailed"))
		Expect(synced(service(0))).NotTo(Succeed())
		Expect(abnormal()).To(ConsistOf("Stalled=True Invalid"))
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(abnormal()).To(BeEmpty())

		annotate(owner, apply.HoldAnnotation, "incident")
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(abnormal()).To(BeEmpty())
		Expect(synced(configMap(aAndB))).To(Succeed())
		Expect(abnormal()).To(ConsistOf("Reconciling=True Held"))
	})

	It("the reconciler's own errors and conditions count", func() {
		report(errors.New("no answer"))
		Expect(abnormal()).To(BeEmpty())
		report(runtimereconcile.TerminalError(errors.New("no such version")))
		Expect(abnormal()).To(ConsistOf("Stalled=True Failed"))
		report(runtimereconcile.TerminalError(nil), metav1ac.Condition().WithType("Stalled").WithStatus(metav1.ConditionFalse).WithReason("Own"))
		Expect(abnormal()).To(ConsistOf("Stalled=False Own"))
	})

	It("a gauge says whether it is ready, for as long as it exists", func() {
		Expect(synced(deployment())).To(Succeed())
		Expect(series("ssa_parent_ready", "name")).To(Equal(counts{name: 0}))
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(series("ssa_parent_ready", "name")).To(Equal(counts{name: 1}))
		Expect(series("ssa_parent_up_to_date", "name")).To(Equal(counts{name: 1}))
		applier.Forget(key())
		Expect(series("ssa_parent_ready", "name")).To(BeEmpty())
	})
})
