package apply_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

// database is a StatefulSet of two pods, each with a volume.
func database(image, size string, class ...string) *appsv1ac.StatefulSetApplyConfiguration {
	template := (&corev1ac.PersistentVolumeClaimApplyConfiguration{}).WithName("data").WithSpec(claim(size, class...).Spec)
	return appsv1ac.StatefulSet(name, ns).WithSpec(appsv1ac.StatefulSetSpec().WithReplicas(2).WithServiceName(name).
		WithSelector(metav1ac.LabelSelector().WithMatchLabels(onlyA)).WithVolumeClaimTemplates(template).
		WithTemplate(corev1ac.PodTemplateSpec().WithLabels(onlyA).
			WithSpec(corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("db").WithImage(image)))))
}

func podUIDs() (uids []types.UID) {
	for _, pod := range pods() {
		uids = append(uids, pod.UID)
	}
	return uids
}

func images() (all []string) {
	for _, pod := range pods() {
		all = append(all, pod.Spec.Containers[0].Image)
	}
	return all
}

func capacities() (sizes []string) {
	list := &corev1.PersistentVolumeClaimList{}
	Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
	for _, item := range list.Items {
		sizes = append(sizes, item.Status.Capacity.Storage().String())
	}
	return sizes
}

var _ = Describe("A StatefulSet", withWorkloads, func() {
	ofWorkloads := mayWrite("statefulsets, deployments, jobs, configmaps")
	fullRole := func() *rest.Config {
		return limitedTo(ofWorkloads, may("list, delete", "pods"), may("get, patch", "persistentvolumeclaims"))
	}
	byImage := func(image string) []runtime.ApplyConfiguration {
		return []runtime.ApplyConfiguration{database(image, "1Gi")}
	}
	addSidecar := func() {
		GinkgoHelper()
		Expect(admin.Apply(ctx, config("apps/v1", "StatefulSet", `{metadata: {annotations: {theirs: kept}},
  spec: {template: {spec: {containers: [{name: mesh, image: mesh, args: [a], ports: [{containerPort: 15001}]}]}}}}`), client.FieldOwner("mesh"))).To(Succeed())
		Eventually(pods).Should(And(HaveLen(2), HaveEach(HaveField("Spec.Containers", HaveLen(2)))))
		becomes("Reconciled", database("db", "1Gi"))
	}
	BeforeEach(func() { runAs(fullRole()) })

	It("grows its volumes, also those of later pods, and deletes nothing", func() {
		becomes("Reconciled", database("db", "1Gi"))
		before, set := podUIDs(), get[appsv1.StatefulSet]().UID
		becomes("Reconciled", replacing(database("db", "3Gi")))
		Expect(capacities()).To(Equal([]string{"3Gi", "3Gi"}))
		Expect(refused(replacing(database("newer", "2Gi")), apply.ReasonInvalid)).To(MatchError(ContainSubstring("cannot shrink")))
		Expect(wire.Writes()).To(BeEmpty())

		larger := database("db", "3Gi")
		larger.Spec.WithReplicas(3)
		becomes("Reconciled", larger)
		Expect(capacities()).To(Equal([]string{"3Gi", "3Gi", "3Gi"}))
		Expect(podUIDs()).To(ContainElements(before))
		Expect(get[appsv1.StatefulSet]().UID).To(Equal(set))
		readyAfter(larger)
		Expect(wire.Requests()).To(BeEmpty())
	})

	It("grows the smaller claims that an earlier one has left", func() {
		becomes("Reconciled", database("db", "1Gi"))
		Expect(admin.Delete(ctx, get[appsv1.StatefulSet]())).To(Succeed())
		Eventually(pods).Should(BeEmpty())
		becomes("Reconciled", database("db", "2Gi"))
		Expect(capacities()).To(Equal([]string{"2Gi", "2Gi"}))
	})

	DescribeTable("says why its volumes do not grow, and can go back", func(class, message string, rules ...string) {
		if len(rules) > 0 {
			runAs(limitedTo(rules...))
		}
		becomes("Reconciled", database("db", "1Gi", class))
		Eventually(func() string { return readyAfter(database("db", "2Gi", class)) }).Should(MatchRegexp(message))
		becomes("Reconciled", database("db", "1Gi", class))
	},
		Entry("if their class forbids it", cluster.FixedClass, "^VolumeResizeFailed: .*must support resize"),
		Entry("if the role does", cluster.DefaultClass, `^VolumeResizeFailed: .*cannot get resource "persistentvolumeclaims"`, ofWorkloads),
	)

	DescribeTable("names a pod that cannot start, and recovers once the image is corrected", func(image, reason string) {
		runOperator(fullRole(), byImage)
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
		first := pods()[0].UID
		setImage(image)
		Eventually(readyMessage).Should(MatchRegexp("^" + reason + ": StatefulSet .* Pod app-1 "))
		Eventually(events).Should(warning(reason, "app-1"))
		setImage("web")
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
		Expect(pods()[0].UID).To(Equal(first))
		Eventually(events).Should(warning("PodDeleted", "app-1"))
	}, Entry(nil, node.MissingImage, "ImagePullBackOff"), Entry(nil, node.CrashingImage, "CrashLoopBackOff"))

	It("keeps an outdated pod that runs, and is merely not ready", func() {
		applied(database(node.SlowImage, "1Gi"))
		Eventually(pods).Should(ConsistOf(HaveField("Status.Phase", corev1.PodRunning)))
		Consistently(func() []string {
			restart()
			applied(database("db", "1Gi"))
			return images()
		}, time.Second).Should(ConsistOf(node.SlowImage))
	})

	DescribeTable("says what its role lacks to recover", func(message string, rules ...string) {
		runAs(limitedTo(append(rules, ofWorkloads)...))
		applied(database(node.MissingImage, "1Gi"))
		Eventually(pods).Should(ConsistOf(HaveField("Status.ContainerStatuses", HaveLen(1))))
		Eventually(func() string { return readyAfter(database("db", "1Gi")) }).Should(ContainSubstring(message))
	}, Entry(nil, "may not list pods"), Entry(nil, "may not delete pods", may("list", "pods")))

	It("has its claims kept from Argo CD, which tracks the parent by the label that they have too", func() {
		labelled := func(count int32) runtime.ApplyConfiguration {
			set := database("db", "1Gi")
			set.Spec.WithReplicas(count).Selector.WithMatchLabels(apply.Labels("db", name))
			set.Spec.Template.WithLabels(apply.Labels("db", name))
			return set
		}
		claims := func() []corev1.PersistentVolumeClaim {
			list := &corev1.PersistentVolumeClaimList{}
			Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
			return list.Items
		}
		becomes("Reconciled", labelled(2))
		Expect(claims()).To(HaveEach(HaveField("Annotations", Not(HaveKey("argocd.argoproj.io/sync-options")))), "nothing tracks them yet")
		templates := get[appsv1.StatefulSet]().Spec.VolumeClaimTemplates

		Expect(admin.Patch(ctx, owner, mergePatch("metadata: {labels: {app.kubernetes.io/instance: app}}"))).To(Succeed())
		becomes("Reconciled", labelled(1))
		Expect(claims()).To(And(HaveLen(2), HaveEach(HaveField("Annotations", HaveKeyWithValue("argocd.argoproj.io/sync-options", "Prune=false,Delete=false")))))
		Expect(get[appsv1.StatefulSet]().Spec.VolumeClaimTemplates).To(Equal(templates))
	})

	It("says that its name is too long for its pods", func() {
		becomes("FailedCreate", database("db", "1Gi").WithName(strings.Repeat("a", 56)))
	})

	It("is not replaced for what its running pods cannot take", func() {
		becomes("Reconciled", database("db", "1Gi"))
		renamed, extended := database("db", "1Gi"), database("db", "1Gi")
		renamed.Spec.WithServiceName("other")
		extended.Spec.WithVolumeClaimTemplates((&corev1ac.PersistentVolumeClaimApplyConfiguration{}).WithName("logs").WithSpec(claim("1Gi").Spec))
		for _, desired := range []runtime.ApplyConfiguration{renamed, extended} {
			Expect(refused(replacing(desired), apply.ReasonInvalid)).To(MatchError(ContainSubstring("scale it to zero first")))
		}
	})

	It("keeps other managers' fields, and so its pods, when it is replaced", func() {
		becomes("Reconciled", database("db", "1Gi"))
		addSidecar()
		before, parallel := podUIDs(), database("db", "1Gi")
		parallel.Spec.WithPodManagementPolicy(appsv1.ParallelPodManagement)
		Eventually(func() string {
			restart()
			return readyAfter(replacing(parallel))
		}).Should(HavePrefix("Reconciled"))
		live := get[appsv1.StatefulSet]()
		Expect(live).To(And(HaveField("Spec.PodManagementPolicy", appsv1.ParallelPodManagement), HaveField("Annotations", HaveKey("theirs"))))
		Expect(fieldsOf(live)).To(And(HaveKeyWithValue("mesh", ContainSubstring("15001")), HaveKeyWithValue(string(us), Not(ContainSubstring("mesh")))))
		Expect(podUIDs()).To(Equal(before))
		Expect(fetchParent().GetAnnotations()).To(BeEmpty())
	})

	It("is migrated after its first start and before each rollout, and is scaled and made again meanwhile", func() {
		children := func(image, migration string, replicas int32) []runtime.ApplyConfiguration {
			servers := database(image, "1Gi")
			servers.Spec.WithReplicas(replicas)
			return []runtime.ApplyConfiguration{
				apply.With(job(migration), apply.CreateAfter(servers)), apply.With(servers, apply.RolloutAfter(job(migration))),
			}
		}
		becomes("ImagePullBackOff", children(node.MissingImage, "v1", 1)...)
		Expect(exists[batchv1.Job]()).To(BeFalse())
		becomes("Reconciled", children("v1", "v1", 1)...)

		Eventually(func() []string {
			Expect(readyAfter(children("v2", node.MissingImage, 2)...)).To(ContainSubstring("before its pods are replaced"))
			return images()
		}).Should(ConsistOf("v1", "v1", node.MissingImage))
		becomes("Reconciled", children("v2", "v2", 2)...)
		Expect(images()).To(HaveEach("v2"))
	})
})

var _ = It("A Deployment names a pod that cannot be scheduled", withWorkloads, func() {
	desired := deployment()
	desired.Spec.Template.Spec.WithNodeSelector(onlyA)
	becomes("Unschedulable: Deployment", desired)
})

var _ = It("A child whose first creation waited is made again without waiting", func() {
	children := []runtime.ApplyConfiguration{deployment(), apply.With(configMap(onlyA), apply.CreateAfter(deployment()))}
	setAvailable := func(count string) {
		Expect(admin.Status().Patch(ctx, get[appsv1.Deployment](),
			mergePatch(strings.ReplaceAll("status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: N, availableReplicas: N}", "N", count)))).To(Succeed())
	}
	Expect(readyAfter(children...)).To(ContainSubstring("waits for Deployment"))
	setAvailable("1")
	Expect(readyAfter(children...)).To(HavePrefix("Reconciled"))
	setAvailable("0")
	Expect(admin.Delete(ctx, get[corev1.ConfigMap]())).To(Succeed())
	restart()

	writer := reconcile()
	Expect(applyAll(writer, append(children, service(0))...)).NotTo(Succeed())
	Expect(writer.Results()).To(HaveExactElements(
		And(HaveField("Kind", "Deployment"), HaveField("State", apply.StateProgressing), HaveField("Message", "is not available yet")),
		And(HaveField("Name", name), HaveField("Action", apply.Created), HaveField("State", apply.StateReady)),
		And(HaveField("State", apply.StateFailed), HaveField("Message", ContainSubstring("spec.ports")))))
})
