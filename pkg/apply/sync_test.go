package apply_test

import (
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

func mounting(configMap string) *corev1ac.EnvFromSourceApplyConfiguration {
	return corev1ac.EnvFromSource().WithConfigMapRef(corev1ac.ConfigMapEnvSource().WithName(configMap))
}

func upToDateCondition() metav1.Condition { return conditionOf(get[parent.Parent](), "UpToDate") }

var _ = Describe("Sync", func() {
	It("writes a child after those that it refers to, wherever the list has it", func() {
		pods := deployment()
		pods.Spec.Template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: apply.AutoChecksum})
		containerOf(pods).WithEnvFrom(mounting(name), corev1ac.EnvFromSource().WithSecretRef(corev1ac.SecretEnvSource().WithName(name)))
		Expect(synced(pods, configMap(map[string]string{"not a key": ""}))).To(MatchError(ContainSubstring("waits for ConfigMap")))
		Expect(exists[appsv1.Deployment]()).To(BeFalse())

		Expect(synced(pods, generated(), configMap(onlyA))).To(Succeed())
		Expect(wire.Writes()).To(HaveExactElements(
			HaveField("Path", HaveSuffix("/status")), HaveField("Path", ContainSubstring("/secrets/")), HaveField("Path", ContainSubstring("/configmaps/")),
			HaveField("Path", ContainSubstring("/deployments/")), HaveField("Path", HaveSuffix("/status"))))
		Expect(synced(pods, generated(), configMap(onlyA))).To(Succeed())
		Expect(wire.Writes()).To(BeEmpty(), "the checksum has covered the new Secret")
	})

	It("refuses a child that is named after it, which it would prune each time", func() {
		writer := reconcile()
		Expect(writer.Sync(ctx, nil)).To(Succeed())
		Expect(writer.Apply(ctx, configMap(onlyA))).Error().To(MatchError(ContainSubstring("after Sync")))
		Expect(writer.Sync(ctx, []runtime.ApplyConfiguration{service(80)})).To(MatchError(ContainSubstring("after Sync")))
		Expect(wire.Writes()).To(BeEmpty())
	})

	It("prunes a kind that an older build has never heard of, and keeps its data", func() {
		Expect(synced(configMap(onlyA), service(80), generated(), claim("1Gi"))).To(Succeed())
		restart()
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect([]bool{exists[corev1.Service](), exists[corev1.Secret]()}).To(Equal([]bool{false, true}))
		Expect(get[corev1.PersistentVolumeClaim]().DeletionTimestamp).To(BeNil())

		annotate(get[corev1.Secret](), apply.PruneAnnotation, "enabled")
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(exists[corev1.Secret]()).To(BeFalse())
	})

	It("keeps a claim to which an earlier release gave an owner reference", func() {
		must(new(apply.Applier).For(admin, owner, us).Apply(ctx, claim("1Gi"), apply.DeleteWithParent))
		Expect(synced(claim("1Gi").WithName("other"))).To(Succeed())
		Expect(get[corev1.PersistentVolumeClaim]().DeletionTimestamp).To(BeNil())
	})

	It("prunes a new kind of child that was made just before a crash", func() {
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(reconcile().Sync(ctx, []runtime.ApplyConfiguration{configMap(onlyA), service(80)})).To(Succeed())
		restart()
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(exists[corev1.Service]()).To(BeFalse())
	})

	It("names a child that the role no longer lets it prune, and goes on", func() {
		Expect(synced(configMap(onlyA), service(80))).To(Succeed())
		runAs(limitedTo(mayWrite("configmaps")))
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(readyMessage()).To(MatchRegexp("^Reconciled: .*Service .* is no longer wanted, and stays"))
		runAs(server.Admin)
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(exists[corev1.Service]()).To(BeFalse())
	})

	It("prunes for a parent whose type has no record, by the kinds that it has seen", func() {
		namespace := &corev1.Namespace{}
		Expect(admin.Get(ctx, client.ObjectKey{Name: ns}, namespace)).To(Succeed())
		plain := &apply.Applier{}
		Expect(plain.For(admin, namespace, us).Sync(ctx, []runtime.ApplyConfiguration{configMap(onlyA), service(80)})).To(Succeed())
		Expect(plain.For(admin, namespace, us).Sync(ctx, []runtime.ApplyConfiguration{configMap(onlyA)})).To(Succeed())
		Expect([]bool{exists[corev1.ConfigMap](), exists[corev1.Service]()}).To(Equal([]bool{true, false}))
	})

	It("makes no request for a parent after a restart, and still prunes a child that lost its label meanwhile", func() {
		Expect(synced(configMap(onlyA), service(80))).To(Succeed())
		restart()
		Expect(synced(configMap(onlyA), service(80))).To(Succeed())
		Expect(wire.Requests()).NotTo(ContainElement(Or(HaveField("Selector", "!"+apply.ParentLabel), HaveField("Path", HaveSuffix("/app")))))

		edit(func(s *corev1.Service) { s.Labels = nil })
		restart()
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(exists[corev1.Service]()).To(BeFalse())
	})

	It("deletes nothing on the word of a forged record", func() {
		Expect(admin.Apply(ctx, service(80), client.FieldOwner("person"))).To(Succeed())
		Expect(admin.Status().Patch(ctx, owner, mergePatch(
			"status: {applyRecords: {operator: {children: [{apiVersion: v1, kind: Service, name: app}, {apiVersion: a/v9, kind: B, name: c}]}}}"))).To(Succeed())
		Expect(synced()).To(Succeed())
		Expect(exists[corev1.Service]()).To(BeTrue())
		Expect(string(get[parent.Parent]().Status.ApplyRecords["operator"].Raw)).To(Equal(`{"children":[]}`))
	})

	It("keeps each controller's record apart", func() {
		Expect(synced(configMap(onlyA))).To(Succeed())
		other := new(apply.Applier).For(admin, get[parent.Parent](), "other")
		Expect(other.Sync(ctx, []runtime.ApplyConfiguration{service(80)})).To(Succeed())
		must(other.Status().Apply(ctx, owner.WithConditions()))
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(wire.Writes()).To(BeEmpty())
		Expect(get[parent.Parent]().Status.ApplyRecords).To(HaveLen(2))
		Expect(exists[corev1.Service]()).To(BeTrue())
	})

	DescribeTable("is not reached, so the parent is not up to date", func(err error) {
		applier.LimitUpgrades(apply.UpgradeLimits{})
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(upToDateCondition().Status).To(Equal(metav1.ConditionTrue))
		writer := reconcile()
		must(writer.Status().Apply(ctx, owner.WithConditions(writer.Ready(err)), force))
		Expect(upToDateCondition()).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", "Pending")))
	}, Entry("after an error", errors.New("a builder has failed")), Entry("after an early return", nil))

	It("writes nothing more after a failure to store its record", func() {
		Expect(synced(configMap(onlyA))).To(Succeed())
		wire.SetGate(func(request cluster.Request) error {
			if strings.HasSuffix(request.Path, "/status") {
				return errors.New("timed out")
			}
			return nil
		})
		Expect(synced(configMap(onlyA), service(80), service(80).WithName("second"))).NotTo(Succeed())
		Expect(wire.Writes()).To(BeEmpty())
	})
})

var _ = Describe("Sync, beside the other calls,", func() {
	It("deletes nothing as a dry run, and may then be called for real", func() {
		Expect(synced(configMap(onlyA))).To(Succeed())
		writer := reconcile()
		Expect(writer.Sync(ctx, nil, client.DryRunAll)).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeTrue())
		Expect(writer.Sync(ctx, []runtime.ApplyConfiguration{service(80)})).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeFalse())
	})

	It("has a workload that was read before it wait for the Jobs in its list", func() {
		writer := reconcile()
		Expect(client.IgnoreNotFound(writer.Get(ctx, key(), &appsv1.Deployment{}))).To(Succeed())
		children := []runtime.ApplyConfiguration{job("migrate"), apply.With(deployment(), apply.AfterJobs)}
		Expect(writer.Sync(ctx, children)).To(MatchError(ContainSubstring("waits for Job")))
	})

	It("keeps a generated value through a build that does not know its key", func() {
		Expect(synced(generated())).To(Succeed())
		before := password()
		restart()
		Expect(synced(corev1ac.Secret(name, ns).WithStringData(map[string]string{"user": "u"}))).To(Succeed())
		Expect(password()).To(Equal(before))
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(password()).To(Equal(before))
	})

	It("takes a service account out of a pod template, and then prunes it", func() {
		pods := deployment()
		pods.Spec.Template.Spec.WithServiceAccountName(name)
		Expect(synced(corev1ac.ServiceAccount(name, ns), pods)).To(Succeed())
		Expect(synced(deployment())).To(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Template.Spec.ServiceAccountName).To(BeEmpty())
		Expect(synced(deployment())).To(Succeed())
		Expect(exists[corev1.ServiceAccount]()).To(BeFalse())
	})

	It("finds no difference in the other keys of a Secret that was applied with stringData", func() {
		offered := corev1ac.Secret(name, ns).WithStringData(map[string]string{"password": "theirs", "other": "kept"}).
			WithAnnotations(map[string]string{apply.AdoptAnnotation: "Parent/" + name})
		Expect(admin.Apply(ctx, offered, client.FieldOwner("helm"))).To(Succeed())
		writer := reconcile()
		writer.MigrateFrom("helm")
		Expect(writer.Sync(ctx, []runtime.ApplyConfiguration{corev1ac.Secret(name, ns).WithStringData(map[string]string{"password": "theirs"})}, force)).To(Succeed())
		Expect(get[corev1.Secret]()).To(And(HaveField("Labels", HaveKey(apply.ParentLabel)), HaveField("Data", HaveLen(2))))
	})

	It("scales a workload up while its configuration is refused", func() {
		scaled := func(count int32) runtime.ApplyConfiguration {
			pods := deployment()
			pods.Spec.WithReplicas(count)
			containerOf(pods).WithEnvFrom(mounting(name))
			return pods
		}
		Expect(synced(configMap(onlyA), scaled(1))).To(Succeed())
		Expect(synced(configMap(map[string]string{"not a key": ""}), scaled(2))).NotTo(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
		Expect(synced(configMap(onlyA), scaled(1))).To(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Replicas).To(HaveValue(BeEquivalentTo(1)))
	})

	It("does not keep Finalize from deleting a child that it has named", func() {
		outside := apply.With(configMap(onlyA).WithNamespace(newNamespace()), apply.OwnByLabel)
		Expect(synced(outside)).To(Succeed())
		Expect(admin.Delete(ctx, owner)).To(Succeed())
		writer := reconcile()
		must(writer.Keep(ctx, outside))
		Expect(writer.Finalize(ctx)).To(Succeed())
		Expect(wire.Writes()).To(ContainElement(And(HaveField("Method", "DELETE"), HaveField("Path", ContainSubstring("/configmaps/")))))
	})
})

var _ = It("A Service that is made again selects the pods that have yet to get its new label", withWorkloads, func() {
	set, front := database("db", "1Gi"), service(80)
	front.Spec.WithSelector(onlyA)
	becomes("Reconciled", front, set)
	set = database("slow", "1Gi")
	set.Spec.Template.WithLabels(map[string]string{"tier": "data"})
	front.Spec.WithSelector(map[string]string{"tier": "data"})
	Expect(synced(front, set)).To(Succeed())
	Expect(admin.Delete(ctx, get[corev1.Service]())).To(Succeed())
	Expect(synced(front, set)).To(Succeed())
	Expect(get[corev1.Service]().Spec.Selector).To(Equal(onlyA))
})

var _ = It("A workload keeps a checksum that leaves out a ConfigMap which is kept", func() {
	children := func(checksum string) runtime.ApplyConfiguration {
		pods := deployment()
		pods.Spec.Template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: checksum})
		containerOf(pods).WithEnvFrom(mounting(name))
		return pods
	}
	Expect(synced(configMap(onlyA), children(apply.Checksum(map[string]string{})))).To(Succeed())
	writer := reconcile()
	must(writer.Keep(ctx, configMap(nil)))
	Expect(writer.Sync(ctx, []runtime.ApplyConfiguration{children(apply.AutoChecksum)}, force)).To(Succeed())
	Expect(wire.Writes()).To(BeEmpty())
})
