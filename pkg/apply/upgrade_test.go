package apply_test

import (
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var (
	oldBuild    = build{sidecar: "v1"}
	goodBuild   = build{sidecar: "v2"}
	brokenBuild = build{sidecar: node.CrashingImage}
)

var _ = Describe("A new build", withWorkloads, func() {
	var f *fleet
	start := func(size int) {
		f = newFleet(size)
		f.deploy(oldBuild)
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": size}))
	}
	breakOne := func(size int) {
		start(size)
		f.deploy(brokenBuild)
		Eventually(progress).Should(Equal(counts{"CrashLoopBackOff Upgrading": 1, "Reconciled Queued": size - 1}))
		Eventually(allParents).Should(HaveEach(HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("stopped"))))))
	}

	It("that is broken takes one of twelve parents down, also after a restart, and going back heals that", func() {
		breakOne(12)
		f.deploy(brokenBuild)
		wire.Reset()
		Consistently(sidecars, time.Second).Should(Equal(counts{"v1": 11, node.CrashingImage: 1}))
		Expect(wire.Writes()).To(BeEmpty())
		Eventually(series).WithArguments("ssa_upgrade_place", "state").Should(Equal(counts{"stopped": 1}))
		Expect(series("ssa_upgrade_place", "name")).To(HaveKey(parentWith("Upgrading").Name))
		Eventually(series).WithArguments("ssa_upgrade_parents", "state").Should(Equal(counts{"queued": 11, "upgrading": 1, "upgraded": 0}))

		f.deploy(oldBuild)
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 12}))
		Expect(sidecars()).To(Equal(counts{"v1": 12}))

		By("reaching them all once it is good, with three status writes for each beside Ready's two")
		f.deploy(goodBuild)
		wire.Reset()
		Eventually(sidecars).Should(Equal(counts{"v2": 12}))
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 12}))
		Expect(len(wire.Writes())).To(BeNumerically("<=", 12*(1+2+3)))
	})

	It("stays stopped while the parent that failed is held and repaired by hand", func() {
		breakOne(3)
		failed := parentWith("Upgrading")
		annotate(failed, apply.HoldAnnotation, "incident")
		Expect(admin.Patch(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: failed.Name}},
			client.RawPatch(types.StrategicMergePatchType, []byte(`{"spec":{"template":{"spec":{"containers":[{"name":"sidecar","image":"v1"}]}}}}`)))).To(Succeed())
		Eventually(progress).Should(Equal(counts{"Reconciled Upgrading": 1, "Reconciled Queued": 2}))
		Consistently(sidecars, time.Second).Should(Equal(counts{"v1": 3}))
	})

	It("is neither stopped nor proven by a parent that was not ready", func() {
		start(5)
		setImage(node.MissingImage)
		Eventually(progress).Should(HaveKey("ImagePullBackOff Applied"))
		f.deploy(goodBuild)
		Eventually(sidecars).Should(Equal(counts{"v2": 5}))
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 4, "ImagePullBackOff Applied": 1}))
		f.deploy(brokenBuild)
		Eventually(progress).Should(And(HaveKey("CrashLoopBackOff Upgrading"), HaveKeyWithValue("Reconciled Queued", 3)))
		Consistently(progress, time.Second).Should(HaveKeyWithValue("Reconciled Queued", 3))
	})

	It("stops also if it adds a child that is invalid", func() {
		start(4)
		f.more = func(p *parent.Parent) []runtime.ApplyConfiguration {
			return []runtime.ApplyConfiguration{service(0).WithName(p.Name)}
		}
		for range 2 {
			f.deploy(brokenBuild)
			Eventually(progress).Should(Equal(counts{"Invalid Upgrading": 1, "Reconciled Queued": 3}))
			Eventually(sidecars).Should(HaveKeyWithValue("v1", 3))
			Consistently(sidecars, 500*time.Millisecond).Should(HaveKeyWithValue("v1", 3))
		}
	})

	It("runs and prunes nothing of a parent before its turn", func() {
		f = newFleet(3)
		f.more = func(p *parent.Parent) []runtime.ApplyConfiguration {
			return []runtime.ApplyConfiguration{configMap(onlyA).WithName(p.Name + "-old")}
		}
		f.deploy(oldBuild)
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 3}))
		f.more = func(p *parent.Parent) []runtime.ApplyConfiguration {
			migration := manifest("batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: slow}]}}}")
			migration.SetName(p.Name)
			return []runtime.ApplyConfiguration{client.ApplyConfigurationFromUnstructured(migration)}
		}
		f.deploy(build{sidecar: "v1", version: "2"})
		Eventually(progress).Should(Equal(counts{"Progressing Upgrading": 1, "Reconciled Queued": 2}))
		jobs, settings := &batchv1.JobList{}, &corev1.ConfigMapList{}
		Expect(errors.Join(admin.List(ctx, jobs, client.InNamespace(ns)), admin.List(ctx, settings, client.InNamespace(ns), client.HasLabels{apply.ParentLabel}))).To(Succeed())
		Expect([]int{len(jobs.Items), len(settings.Items)}).To(Equal([]int{1, 5}))
	})

	It("goes at the pace that the environment sets, also if it restarts nothing", func() {
		start(4)
		GinkgoT().Setenv("SSA_UPGRADES", "first=2, minReadySeconds=600")
		f.deploy(build{sidecar: "v1", setting: "new"})
		Eventually(progress).Should(Equal(counts{"Reconciled Upgrading": 2, "Reconciled Queued": 2}))
		GinkgoT().Setenv("SSA_UPGRADES", "minReadySeconds=1")
		f.deploy(build{sidecar: "v1", setting: "new"})
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 4}))
		GinkgoT().Setenv("SSA_UPGRADES", "off")
		f.deploy(brokenBuild)
		Eventually(sidecars).Should(Equal(counts{node.CrashingImage: 4}))

		GinkgoT().Setenv("SSA_UPGRADES", "first=none")
		Expect(applier.LimitUpgrades(f.limits).Start(ctx, nil)).To(MatchError(ContainSubstring(`SSA_UPGRADES has "first=none"`)))
	})
})

var _ = It("An edit that was half applied before a restart does not queue", func() {
	start := func() {
		restart()
		applier.LimitUpgrades(apply.UpgradeLimits{})
	}
	children := func(version string) []runtime.ApplyConfiguration {
		return []runtime.ApplyConfiguration{job(version), apply.With(configMap(map[string]string{"v": version}), apply.After(job(version)))}
	}
	start()
	for _, version := range []string{"a", "b"} {
		setImage(version)
		Expect(apply.ReasonOf(reconciled(children(version)...))).To(Equal(apply.ReasonWaiting))
		completeJob()
		start()
		Expect(reconcile().Apply(ctx, configMap(map[string]string{"v": version}), force)).NotTo(HaveField("Action", apply.Deferred))
		Expect(reconciled(children(version)...)).To(Succeed())
		Expect(reconciled(children(version)...)).To(Succeed())
	}
})
