package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var _ = Describe("After kubectl replace of the parent", func() {
	It("a Job that has completed does not run again, and the note is restored", func() {
		Expect(reconciled(job("a"))).To(Succeed())
		completeJob()
		Expect(reconciled(job("a"))).To(Succeed())
		Expect(get[batchv1.Job]().Spec.TTLSecondsAfterFinished).To(BeNil(), "the status did not have the note yet")
		Expect(reconciled(job("a"))).To(Succeed())
		Expect(get[batchv1.Job]().Spec.TTLSecondsAfterFinished).NotTo(BeNil())
		removeJob()
		notes := get[parent.Parent]().Annotations

		replaceParent()
		restart()
		Expect(reconciled(job("a"))).To(Succeed())
		Expect(exists[batchv1.Job]()).To(BeFalse())
		Expect(get[parent.Parent]().Annotations).To(Equal(notes))
		Expect(reconciled(job("a"))).To(Succeed())
		Expect(wire.Writes()).To(BeEmpty())
	})

	It("children and fields that are no longer wanted still go", func() {
		Expect(admin.Apply(ctx, service(80), client.FieldOwner("person"))).To(Succeed())
		Expect(reconciled(clusterRole(), apply.With(corev1ac.Service(name, ns).WithLabels(onlyA), apply.FieldsOnly))).To(Succeed())
		replaceParent()
		Expect(reconciled()).To(Succeed())
		Expect(getClusterRole()).To(beGone)
		Expect(get[corev1.Service]().Labels).To(BeEmpty())
		Expect(get[parent.Parent]()).To(And(HaveField("Annotations", BeEmpty()), HaveField("Status.Conditions", HaveLen(1))))
	})

	It("a child with no owner reference is found by its label, also if the parent has no status", func() {
		applied(clusterRole())
		replaceParent()
		Expect(reconciled()).To(Succeed())
		Expect(getClusterRole()).To(beGone)
	})

	It("the finalizer comes back, though the reconcile fails", func() {
		Expect(reconciled(clusterRole())).To(Succeed())
		replaceParent()
		Expect(reconciled(service(0))).NotTo(Succeed())
		deleteParent()
		Expect(getClusterRole()).To(beGone)
	})

	It("a StatefulSet that is being replaced keeps its count", withWorkloads, func() {
		set := func(policy string) runtime.ApplyConfiguration {
			return replacing(config("apps/v1", "StatefulSet", `spec: {podManagementPolicy: `+policy+`, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: db, image: db}]}}}`))
		}
		applied(set("OrderedReady"))
		Expect(admin.Patch(ctx, get[appsv1.StatefulSet](), mergePatch("spec: {replicas: 3}"), client.FieldOwner("autoscaler"))).To(Succeed())
		Eventually(get[appsv1.StatefulSet]).Should(HaveField("Status.AvailableReplicas", int32(3)))
		Eventually(func() error { return applyAll(reconcile(), set("Parallel")) }).Should(Succeed())
		replaceParent()
		Eventually(func() string { return readyAfter(set("Parallel")) }).Should(HavePrefix("Reconciled"))
		Expect(get[appsv1.StatefulSet]().Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
	})
})
