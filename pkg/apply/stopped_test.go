package apply_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	batchv1ac "k8s.io/client-go/applyconfigurations/batch/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// The labels of a parent stand for the fields of its spec here. Each build changes all children but the Secret with the certificate.
func stoppedFleet() (f *fleet, deploy func(build)) {
	f = newFleet(2)
	f.shape = func(p *parent.Parent, d *appsv1ac.DeploymentApplyConfiguration) {
		d.Spec.WithReplicas(int32(must(strconv.Atoi(cmp.Or(p.Labels["replicas"], "2")))))
		d.Spec.Template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: apply.AutoChecksum})
		if at := p.Labels["restart"]; at != "" {
			d.Spec.Template.WithAnnotations(map[string]string{"example.com/restartedAt": at})
		}
		containerOf(d).WithEnvFrom(corev1ac.EnvFromSource().WithSecretRef(corev1ac.SecretEnvSource().WithName(p.Name)))
	}
	return f, func(b build) {
		f.more = func(p *parent.Parent) []runtime.ApplyConfiguration {
			mark := map[string]string{"build": b.sidecar}
			selector := apply.Labels("web", p.Name)
			if member := p.Labels["member"]; member != "" {
				selector["member"] = member
			}
			frontend := service(80).WithName(p.Name).WithLabels(mark)
			frontend.Spec.Selector = selector
			backup := batchv1ac.CronJob(p.Name, p.Namespace).WithLabels(mark).WithSpec(batchv1ac.CronJobSpec().
				WithSchedule("0 0 1 " + cmp.Or(p.Labels["month"], "6") + " *").
				WithJobTemplate(batchv1ac.JobTemplateSpec().WithSpec(batchv1ac.JobSpec().WithTemplate(corev1ac.PodTemplateSpec().
					WithSpec(corev1ac.PodSpec().WithRestartPolicy(corev1.RestartPolicyNever).
						WithContainers(corev1ac.Container().WithName("backup").WithImage(b.sidecar)))))))
			members := database(b.sidecar, cmp.Or(p.Labels["size"], "1Gi")).WithName(p.Name + "-db")
			members.Spec.WithReplicas(1)
			return []runtime.ApplyConfiguration{
				frontend, backup, members, apply.With(corev1ac.Secret(p.Name+"-keys", p.Namespace), apply.GenerateOnce("for-"+b.sidecar)),
				corev1ac.Secret(p.Name, p.Namespace).WithStringData(map[string]string{"certificate": p.Labels["certificate"], "image": p.Spec.Image}),
				apply.With(corev1ac.ConfigMap(p.Name+"-peers", p.Namespace).WithData(mark), apply.Immediate),
			}
		}
		f.deploy(b)
	}
}

var _ = Describe("While an upgrade is stopped", withWorkloads, func() {
	var (
		f      *fleet
		deploy func(build)
		rows   []string
	)
	sidecar := func() string { return get[appsv1.Deployment]().Spec.Template.Spec.Containers[1].Image }
	replicas := func() int32 { return *get[appsv1.Deployment]().Spec.Replicas }
	restarts := func() map[string]string { return get[appsv1.Deployment]().Spec.Template.Annotations }
	message := func() string { return upToDateCondition().Message }
	whileDown := func(work func()) {
		f.stop()
		work()
		deploy(brokenBuild)
	}
	// row is one of the table in the manual. Whatever goes through, the pods keep the old build.
	row := func(text string, check func()) {
		rows = append(rows, text)
		It(text, func() {
			f, deploy = stoppedFleet()
			deploy(oldBuild)
			Eventually(progress).Should(Equal(counts{"Reconciled Applied": 2}))
			annotate(owner, apply.HoldAnnotation, "the other goes first")
			deploy(brokenBuild)
			Eventually(progress).Should(HaveKey("CrashLoopBackOff Upgrading"))
			annotate(owner, apply.HoldAnnotation, "null")
			Eventually(upToDateCondition).Should(HaveField("Reason", "Queued"))
			check()
			if text != "The annotation `kubebuilder-ssa/upgrade=now`" && text != "A child that was deleted" {
				Expect(sidecar()).To(Equal("v1"))
			}

			By("giving all fields back to the field owner at the parent's turn")
			deploy(goodBuild)
			Eventually(sidecars).Should(Equal(counts{"v2": len(allParents())}))
			Eventually(progress).Should(Equal(counts{"Reconciled Applied": len(allParents())}))
			Expect(fieldsOf(get[appsv1.Deployment]())).NotTo(HaveKey(ContainSubstring("interim")))
		})
	}

	row("A higher replica count, also after someone has scaled down by hand", func() {
		whileDown(func() { label(owner, "replicas: '3'") })
		Eventually(replicas).Should(BeEquivalentTo(3))
		Expect(admin.Patch(ctx, get[appsv1.Deployment](), mergePatch("spec: {replicas: 0}"))).To(Succeed())
		Eventually(replicas).Should(BeEquivalentTo(3))
	})
	row("A failover: a Service's selector moves to a ready pod", func() {
		label(&podsOf(name)[0], "member: b")
		whileDown(func() { label(owner, "member: b") })
		Eventually(get[corev1.Service]).Should(HaveField("Spec.Selector", HaveKeyWithValue("member", "b")))
		Expect(get[corev1.Service]().Labels).To(HaveKeyWithValue("build", "v1"))
	})
	row("A child that was deleted", func() {
		Expect(admin.Delete(ctx, get[corev1.Service]())).To(Succeed())
		Eventually(exists[corev1.Service]).Should(BeTrue())
	})
	row("The repair of a child that the build does not change", func() {
		edit(func(s *corev1.Secret) { s.Data["certificate"] = []byte("by hand") })
		Eventually(get[corev1.Secret]).Should(HaveField("Data", HaveKeyWithValue("certificate", BeEmpty())))
	})
	row("A child with the option `apply.Immediate`", func() {
		peers := &corev1.ConfigMap{}
		Expect(admin.Get(ctx, client.ObjectKey{Namespace: ns, Name: name + "-peers"}, peers)).To(Succeed())
		Expect(peers.Data).To(HaveKeyWithValue("build", node.CrashingImage))
	})
	row("A new parent", func() {
		newParent("new")
		Eventually(sidecarCount(node.CrashingImage)).Should(Equal(2))
	})
	row("The annotation `kubebuilder-ssa/upgrade=now`", func() {
		annotate(owner, apply.UpgradeAnnotation, "now")
		Eventually(sidecar).Should(Equal(node.CrashingImage))
		Eventually(get[parent.Parent]).Should(HaveField("Annotations", BeEmpty()))
	})
	row("A lower replica count, or an autoscaler's limits", func() {
		label(owner, "replicas: '1'")
		Eventually(replicas).Should(BeEquivalentTo(1))
		Expect(admin.Patch(ctx, owner, mergePatch("{metadata: {labels: {replicas: '3'}}, spec: {image: other}}"))).To(Succeed())
		Eventually(replicas).Should(BeEquivalentTo(3))
		generation := get[appsv1.Deployment]().Generation
		Consistently(get[appsv1.Deployment], time.Second).Should(HaveField("Generation", generation), "the earlier count is no longer due")
	})
	row("A larger volume", func() {
		label(owner, "size: 2Gi")
		Eventually(capacities).Should(ContainElement("2Gi"))
	})
	row("A CronJob's schedule, time zone or suspension", func() {
		label(owner, "month: '7'")
		Eventually(get[batchv1.CronJob]).Should(HaveField("Spec.Schedule", "0 0 1 7 *"))
		Expect(get[batchv1.CronJob]().Labels).To(HaveKeyWithValue("build", "v1"))
	})
	row("A restart, by an annotation of the pod template", func() {
		label(owner, "restart: noon")
		Eventually(restarts).Should(HaveKeyWithValue("example.com/restartedAt", "noon"))
	})
	row("A change to a child that the build does not change, such as a renewed certificate", func() {
		before := restarts()
		label(owner, "certificate: renewed")
		Eventually(restarts).ShouldNot(Equal(before))
		Expect(get[corev1.Secret]().Data).To(HaveKeyWithValue("certificate", BeEquivalentTo("renewed")))
	})
	row("Any other edit of a child that the build changes", func() {
		setImage("other")
		Eventually(message).Should(And(HavePrefix("An edit waits"), ContainSubstring("upgrade=now")))
		Expect(get[corev1.Secret]().Data).NotTo(HaveKeyWithValue("image", BeEquivalentTo("other")), "the whole edit waits")
		setImage("web")
		Eventually(message).ShouldNot(ContainSubstring("edit"))
	})
	row("The repair of a child that the build changes", func() {
		editContainer(func(c *corev1.Container) { c.Image = "by-hand" })
		Consistently(liveContainer, time.Second).Should(HaveField("Image", "by-hand"))
	})
	row("A child that the build adds or drops, and a Job that it would run", func() {
		f.stop()
		f.more = func(p *parent.Parent) []runtime.ApplyConfiguration {
			migration := manifest("batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}")
			migration.SetName(p.Name)
			return []runtime.ApplyConfiguration{corev1ac.ServiceAccount(p.Name, p.Namespace), client.ApplyConfigurationFromUnstructured(migration)}
		}
		f.deploy(brokenBuild)
		Eventually(message).Should(ContainSubstring("ServiceAccount"))
		Expect([]bool{exists[corev1.ServiceAccount](), exists[batchv1.Job](), exists[corev1.Service]()}).To(Equal([]bool{false, false, true}))
	})

	It("the manual has a row for each of those specs, and no other", func() {
		var documented []string
		manual := must(os.ReadFile("../../docs/rollouts.md"))
		for _, match := range regexp.MustCompile(`(?m)^\| (.*) \| (goes through|waits)`).FindAllSubmatch(manual, -1) {
			documented = append(documented, string(match[1]))
		}
		Expect(documented).To(Equal(rows))
	})
})

var _ = Describe("A parent that has the running build", withWorkloads, func() {
	It("never waits, whatever has changed while the operator was down", func() {
		f, deploy := stoppedFleet()
		f.limits.MinReadySeconds = 600
		deploy(oldBuild)
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 2}))
		f.stop()
		for _, p := range allParents() {
			label(&p, "member: b, primary: b")
		}
		deploy(oldBuild)
		Eventually(get[corev1.Service]).Should(HaveField("Spec.Selector", HaveKeyWithValue("member", "b")))
		Eventually(get[corev1.ConfigMap]).Should(HaveField("Data", HaveKeyWithValue("primary", "b")))
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 2}))
	})

	It("has cost one status write, if that build changes nothing", func() {
		f := newFleet(4)
		f.deploy(oldBuild)
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 4}))
		for _, writes := range []int{4, 0} {
			f.stop()
			wire.Reset()
			f.deploy(build{sidecar: "v1", version: "2"})
			Eventually(wire.Writes).Should(HaveLen(writes))
			Consistently(wire.Writes, time.Second).Should(HaveLen(writes), fmt.Sprint(wire.Writes()))
		}
	})
})
