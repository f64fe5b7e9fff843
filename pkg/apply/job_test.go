package apply_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	batchv1ac "k8s.io/client-go/applyconfigurations/batch/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
)

var _ = Describe("A Job", func() {
	It("runs once for each desired state, although it is removed", func() {
		Expect(applied(job("a"))).To(Equal(apply.Created))
		Expect(get[batchv1.Job]().Spec.TTLSecondsAfterFinished).To(BeNil(), "it could end and go while the operator is down")
		completeJob()
		Expect(must(reconcile().Apply(ctx, job("a"), force)).IsReady).To(BeTrue())
		Expect(get[batchv1.Job]().Spec.TTLSecondsAfterFinished).To(HaveValue(BeZero()))

		removeJob()
		restart()
		Expect(readyAfter(job("a"))).To(HavePrefix("Reconciled"))
		Expect(wire.Writes()).To(BeEmpty())
		Expect(applied(job("b"))).To(Equal(apply.Created))
	})

	It("is not run again by a reconcile of an old copy of the parent", func() {
		applied(job("a"))
		old := owner
		completeJob()
		applied(job("a"))
		removeJob()
		must(applier.For(operator, old, us).Apply(ctx, job("a"), force))
		Expect(exists[batchv1.Job]()).To(BeFalse())
	})

	It("is replaced for a new template, once its pods have ended", func() {
		applied(job("a"))
		first := get[batchv1.Job]().UID
		setJobStatus("active: 1, ready: 0") // as in an init container
		_ = refused(job("b"), apply.ReasonWaiting)
		completeJob()
		Expect(applied(job("b"))).To(Equal(apply.Created))
		Expect(get[batchv1.Job]().UID).NotTo(Equal(first))
	})

	It("stays if the new one is invalid, and the message is brief", func() {
		applied(job("a"))
		first := get[batchv1.Job]().UID
		err := refused(job(`""`), apply.ReasonInvalid)
		Expect(err.Error()).To(And(ContainSubstring("image"), WithTransform(func(s string) int { return len(s) }, BeNumerically("<", 400))))
		Expect(get[batchv1.Job]().UID).To(Equal(first))
	})

	It("leaves no note on the parent once it is no longer wanted", func() {
		applied(job("a"))
		completeJob()
		readyAfter(job("a"))
		Expect(fetchParent().GetAnnotations()).To(HaveKey(HavePrefix("kubebuilder-ssa/completed-")))
		readyAfter()
		Expect(fetchParent().GetAnnotations()).To(BeEmpty())
		Expect(exists[batchv1.Job]()).To(BeFalse())
	})
})

var _ = Describe("With pods, a Job", withWorkloads, func() {
	migration := func(image, run string, labels ...string) *batchv1ac.JobApplyConfiguration {
		template := corev1ac.PodTemplateSpec().WithSpec(corev1ac.PodSpec().WithRestartPolicy(corev1.RestartPolicyNever).
			WithContainers(corev1ac.Container().WithName("a").WithImage(image)))
		for _, label := range labels {
			template.WithLabels(map[string]string{label: "yes"})
		}
		desired := batchv1ac.Job(name, ns).WithSpec(batchv1ac.JobSpec().WithTemplate(template))
		if run != "" {
			desired.WithAnnotations(map[string]string{apply.RunAnnotation: run})
		}
		return desired
	}
	// complete returns the UID of the Job that is left, if there is one.
	complete := func(desired runtime.ApplyConfiguration) types.UID {
		GinkgoHelper()
		Eventually(func() string { return readyAfter(desired) }).WithTimeout(15 * time.Second).Should(HavePrefix("Reconciled"))
		live := &batchv1.Job{}
		Expect(client.IgnoreNotFound(admin.Get(ctx, key(), live))).To(Succeed())
		return live.UID
	}

	It("that has finished runs again for more completions", func() {
		indexed := func(count int32) runtime.ApplyConfiguration {
			desired := migration("a", "")
			desired.Spec.WithCompletionMode(batchv1.IndexedCompletion).WithCompletions(count).WithParallelism(count)
			return desired
		}
		complete(indexed(2))
		complete(indexed(4))
		Expect(get[batchv1.Job]().Status.Succeeded).To(BeEquivalentTo(4))
	})

	It("whose run has a name runs once for each name", func() {
		first := complete(migration("a", "v1"))
		Expect(complete(migration("a", "v1", "new"))).To(Equal(first))
		second := complete(migration("a", "v2"))
		Expect(second).NotTo(Equal(first))
		removeJob()
		Expect(complete(migration("b", "v2"))).To(BeEmpty())
	})

	It("does not run again because its run is given a name", func() {
		complete(migration("a", ""))
		removeJob()
		Expect(complete(migration("a", "v1"))).To(BeEmpty())
		Expect(complete(migration("b", "v1"))).To(BeEmpty())
	})

	It("is replaced if its pods never started, and waited for if they did", func() {
		runAs(limitedTo(mayWrite("jobs, configmaps"), may("list", "pods")))
		applied(migration(node.MissingImage, ""))
		Eventually(get[batchv1.Job]).Should(HaveField("Status.Active", int32(1)))
		Eventually(func() error { return applyAll(reconcile(), migration(node.SlowImage, "")) }).WithTimeout(5 * time.Second).Should(Succeed())
		Eventually(pods).Should(ConsistOf(HaveField("Status.Phase", corev1.PodRunning)))
		Eventually(get[batchv1.Job]).Should(HaveField("Status.Active", int32(1)))
		_ = refused(migration("a", ""), apply.ReasonWaiting)
	})

	It("says that it may not look at its pods", func() {
		runAs(limitedTo(mayWrite("jobs")))
		applied(migration(node.MissingImage, ""))
		Eventually(get[batchv1.Job]).Should(HaveField("Status.Active", int32(1)))
		Expect(refused(migration("a", ""), apply.ReasonWaiting)).To(MatchError(ContainSubstring("may not list pods")))
	})
})
