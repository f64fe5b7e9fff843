package apply_test

import (
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

func podsOf(parentName string) []corev1.Pod {
	list := &corev1.PodList{}
	Expect(admin.List(ctx, list, client.InNamespace(ns), client.MatchingLabels{"app.kubernetes.io/instance": parentName})).To(Succeed())
	return list.Items
}

// setPodState gives a parent's first pod the status that an image would.
func setPodState(parentName, image string) {
	GinkgoHelper()
	Eventually(func() error {
		pod := &podsOf(parentName)[0]
		like := &corev1.Pod{Spec: *pod.Spec.DeepCopy()}
		like.Spec.Containers[0].Image = image
		node.SetStatus(like)
		pod.Status = like.Status
		return admin.Status().Update(ctx, pod)
	}).Should(Succeed())
}

func label(p client.Object, labels string) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, p, mergePatch("metadata: {labels: {"+labels+"}}"))).To(Succeed())
}

func sidecarCount(image string) func() int { return func() int { return sidecars()[image] } }

var _ = Describe("A bad build reaches one parent", withWorkloads, func() {
	const size = 5
	var f *fleet
	BeforeEach(func() {
		f = newFleet(size)
		f.limits.Percent = 100
	})
	start := func() {
		GinkgoHelper()
		f.deploy(oldBuild)
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": size}))
	}
	expectOneBroken := func() {
		GinkgoHelper()
		Eventually(sidecarCount(node.CrashingImage)).ShouldNot(BeZero())
		Consistently(sidecarCount(node.CrashingImage), 1500*time.Millisecond).Should(Equal(1))
	}
	expectUpgraded := func() {
		GinkgoHelper()
		f.deploy(goodBuild)
		Eventually(sidecars).Should(Equal(counts{"v2": size}))
		Eventually(allParents).Should(HaveEach(HaveField("Status.Conditions", ContainElement(HaveField("Reason", "Applied")))))
	}
	editAll := func(patch string) {
		for _, p := range allParents() {
			Expect(admin.Patch(ctx, &p, mergePatch(patch))).To(Succeed())
		}
	}

	It("though each spec is edited with it, and again once it has stopped", func() {
		start()
		f.stop()
		editAll("spec: {image: second}")
		f.deploy(brokenBuild)
		expectOneBroken()
		editAll("spec: {image: third}")
		expectOneBroken()
		expectUpgraded()
	})

	It("though no parent has a status", func() {
		start()
		f.stop()
		for _, p := range allParents() {
			Expect(admin.Status().Patch(ctx, &p, mergePatch("status: null"))).To(Succeed())
		}
		f.deploy(brokenBuild)
		expectOneBroken()

		By("losing every status once more, after the stop")
		f.stop()
		for _, p := range allParents() {
			Expect(admin.Status().Patch(ctx, &p, mergePatch("status: null"))).To(Succeed())
		}
		f.deploy(brokenBuild)
		Eventually(progress).Should(HaveKey("CrashLoopBackOff Upgrading"))
		expectOneBroken()
	})

	It("though each has lost a member", func() {
		start()
		for _, p := range allParents() {
			setPodState(p.Name, node.SlowImage)
		}
		Eventually(progress).Should(Equal(counts{"Progressing Applied": size}))
		f.deploy(brokenBuild)
		expectOneBroken()
		expectUpgraded()
	})

	It("though its pods are replaced only when someone deletes them", func() {
		image := "v1"
		f.more = func(p *parent.Parent) []runtime.ApplyConfiguration {
			labels := map[string]string{"member-of": p.Name}
			return []runtime.ApplyConfiguration{appsv1ac.StatefulSet(p.Name, p.Namespace).WithSpec(appsv1ac.StatefulSetSpec().
				WithUpdateStrategy(appsv1ac.StatefulSetUpdateStrategy().WithType(appsv1.OnDeleteStatefulSetStrategyType)).
				WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
				WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).WithSpec(corev1ac.PodSpec().
					WithContainers(corev1ac.Container().WithName("db").WithImage(image)))))}
		}
		reached := func() (names []string) {
			list := &appsv1.StatefulSetList{}
			Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
			for _, set := range list.Items {
				if set.Spec.Template.Spec.Containers[0].Image == "v2" {
					names = append(names, set.Name)
				}
			}
			return names
		}
		start()
		f.stop()
		image = "v2"
		f.deploy(build{sidecar: "v1", version: "2"})
		Eventually(reached).ShouldNot(BeEmpty())
		Consistently(reached, 1500*time.Millisecond).Should(HaveLen(1))

		By("going on once a pod has run it")
		Expect(admin.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: reached()[0] + "-0"}})).To(Succeed())
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": size}))
		Expect(reached()).To(HaveLen(size))
	})

	DescribeTable("though the first parent", func(makeIdle func(*appsv1ac.DeploymentSpecApplyConfiguration)) {
		f.shape = func(p *parent.Parent, d *appsv1ac.DeploymentApplyConfiguration) {
			if p.Labels["idle"] != "" {
				makeIdle(d.Spec)
			}
		}
		f.before = func(p *parent.Parent, _ *apply.Writer) bool {
			if p.Name != name {
				time.Sleep(100 * time.Millisecond)
			}
			return true
		}
		start()
		label(owner, "idle: 'yes'")
		Eventually(get[appsv1.Deployment]).Should(HaveField("Status.ObservedGeneration", BeEquivalentTo(2)))
		f.deploy(brokenBuild)
		expectOneBroken()
		Expect(get[appsv1.Deployment]().Spec.Template.Spec.Containers[1].Image).To(Equal("v1"))
		expectUpgraded()
	},
		Entry("has no replicas", func(spec *appsv1ac.DeploymentSpecApplyConfiguration) { spec.WithReplicas(0) }),
		Entry("is paused", func(spec *appsv1ac.DeploymentSpecApplyConfiguration) { spec.WithPaused(true) }),
	)

	It("or the next, if its pods crash after their parent has passed", func() {
		f.limits.Percent, f.limits.MinReadySeconds = 0, 2
		start()
		f.deploy(goodBuild)
		Eventually(progress).Should(HaveKey("Reconciled Upgrading"))
		first := parentWith("Upgrading").Name
		Eventually(sidecarCount("v2")).Should(Equal(2))
		setPodState(first, node.CrashingImage)
		Consistently(sidecarCount("v2"), 4*time.Second).Should(Equal(2))
		Expect(conditionOf(parentWith("Queued"), "UpToDate").Message).To(ContainSubstring("stopped by Parent " + ns + "/" + first))

		setPodState(first, "v2")
		Eventually(sidecarCount("v2")).Should(Equal(3))
	})

	It("with a child that it adds, which going back removes", func() {
		services := func() int {
			list := &corev1.ServiceList{}
			Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
			return len(list.Items)
		}
		start()
		none := f.more
		f.more = func(p *parent.Parent) []runtime.ApplyConfiguration {
			return []runtime.ApplyConfiguration{service(80).WithName(p.Name)}
		}
		f.deploy(brokenBuild)
		expectOneBroken()
		Expect(services()).To(Equal(1))
		f.more = none
		f.deploy(oldBuild)
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": size}))
		Expect(services()).To(BeZero())
	})

	It("though the reconciler keeps the workload at first", func() {
		start()
		var isKeeping atomic.Bool
		isKeeping.Store(true)
		f.before = func(p *parent.Parent, writer *apply.Writer) bool {
			if !isKeeping.Load() {
				return true
			}
			_, _ = writer.Keep(ctx, appsv1ac.Deployment(p.Name, p.Namespace))
			_, _ = writer.Keep(ctx, corev1ac.ConfigMap(p.Name, p.Namespace))
			return false
		}
		f.deploy(brokenBuild)
		Eventually(progress).Should(Equal(counts{"Reconciled Kept": size}))
		isKeeping.Store(false)
		editAll("metadata: {labels: {touched: 'yes'}}")
		expectOneBroken()
	})

	It("though that one is deleted, until someone lets another prove the build", func() {
		start()
		f.deploy(brokenBuild)
		Eventually(progress).Should(HaveKey("CrashLoopBackOff Upgrading"))
		Eventually(series).WithArguments("ssa_upgrade_place", "state").Should(Equal(counts{"stopped": 1}))
		Expect(admin.Delete(ctx, parentWith("Upgrading"))).To(Succeed())
		Consistently(sidecarCount("v1"), time.Second).Should(Equal(size - 1))
		f.deploy(brokenBuild)
		Consistently(sidecarCount("v1"), time.Second).Should(Equal(size - 1))

		f.shape = func(_ *parent.Parent, d *appsv1ac.DeploymentApplyConfiguration) {
			d.Spec.Template.Spec.Containers[1].WithImage("pushed-at-last")
		}
		f.deploy(brokenBuild)
		annotate(parentWith("Queued"), apply.UpgradeAnnotation, "now")
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": size - 1}))
	})

	It("though that one is then scaled to zero", func() {
		f.shape = func(p *parent.Parent, d *appsv1ac.DeploymentApplyConfiguration) {
			d.Spec.WithReplicas(1 - int32(len(p.Labels["off"])))
		}
		start()
		f.deploy(brokenBuild)
		Eventually(progress).Should(HaveKey("CrashLoopBackOff Upgrading"))
		label(parentWith("Upgrading"), "'off': x")
		Eventually(progress).Should(HaveKey("Reconciled Upgrading"))
		expectOneBroken()
	})

	It("though another follows before that one has failed", func() {
		start()
		f.deploy(build{sidecar: node.SlowImage})
		Eventually(progress).Should(HaveKey("Progressing Upgrading"))
		first := parentWith("Upgrading").Name
		f.before = func(p *parent.Parent, _ *apply.Writer) bool {
			if p.Name != first {
				time.Sleep(500 * time.Millisecond)
			}
			return true
		}
		f.deploy(brokenBuild)
		expectOneBroken()
		Expect(parentWith("Upgrading").Name).To(Equal(first))
	})

	It("and a good one with a Job goes on at the full pace", func() {
		f.limits.MinReadySeconds = 2
		start()
		f.more = func(p *parent.Parent) []runtime.ApplyConfiguration {
			migration := manifest("batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}")
			migration.SetName(p.Name)
			return []runtime.ApplyConfiguration{client.ApplyConfigurationFromUnstructured(migration)}
		}
		f.deploy(goodBuild)
		Eventually(progress).Should(HaveKeyWithValue("Reconciled Upgrading", size-1))
	})

	It("and stays stopped while its container runs for a moment", func() {
		f.limits.MinReadySeconds = 60
		start()
		f.deploy(brokenBuild)
		Eventually(series).WithArguments("ssa_upgrade_place", "state").Should(Equal(counts{"stopped": 1}))
		failed := parentWith("Upgrading").Name
		for _, pod := range podsOf(failed) {
			if pod.Spec.Containers[1].Image != brokenBuild.sidecar { // The Deployment deletes this old pod as soon as the new one is ready.
				continue
			}
			like := &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways, Containers: []corev1.Container{{Name: "web"}}}}
			node.SetStatus(like)
			pod.Status = like.Status
			Expect(admin.Status().Update(ctx, &pod)).To(Succeed())
		}
		Eventually(progress).Should(HaveKey("Reconciled Upgrading"))
		Expect(series("ssa_upgrade_place", "state")).To(Equal(counts{"stopped": 1}))
	})

	It("and is not stopped by a pod that waits for a node", func() {
		start()
		f.shape = func(_ *parent.Parent, d *appsv1ac.DeploymentApplyConfiguration) {
			d.Spec.Template.Spec.WithNodeSelector(map[string]string{"pool": "large"})
		}
		f.deploy(goodBuild)
		Eventually(progress).Should(HaveKey("Unschedulable Upgrading"))
		Consistently(series, time.Second).WithArguments("ssa_upgrade_place", "state").Should(Equal(counts{"upgrading": 1}))
	})
})
