package apply_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

func generated(options ...client.ApplyOption) runtime.ApplyConfiguration {
	return apply.With(corev1ac.Secret(name, ns), append(options, apply.GenerateOnce("password"))...)
}

func password() []byte { return get[corev1.Secret]().Data["password"] }

func warning(reason, note string) OmegaMatcher {
	return ContainElement(And(HaveField("Type", corev1.EventTypeWarning), HaveField("Reason", reason), HaveField("Note", ContainSubstring(note))))
}

func resize(size string) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, get[corev1.PersistentVolumeClaim](), mergePatch("spec: {resources: {requests: {storage: "+size+"}}}"),
		client.FieldOwner("autoresizer"))).To(Succeed())
}

func becomes(prefix string, children ...runtime.ApplyConfiguration) {
	GinkgoHelper()
	Eventually(func() string { return readyAfter(children...) }).Should(HavePrefix(prefix))
}

var _ = Describe("Data", withWorkloads, func() {
	const ofClaims = "get, list, watch, create, patch"
	BeforeEach(func() {
		grant("ClusterRole", may("get", "storageclasses"), mayWrite("namespaces"))
		runAs(limitedTo(mayWrite("secrets, configmaps, services, jobs"), may(ofClaims, "persistentvolumeclaims")))
	})
	// deleteWithWitness returns once the garbage collector has deleted an ordinary child.
	deleteWithWitness := func() {
		GinkgoHelper()
		applied(service(80))
		Expect(admin.Delete(ctx, owner, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
		Eventually(func() bool { return exists[corev1.Service]() || exists[parent.Parent]() }).Should(BeFalse())
	}

	It("outlives a parent that is deleted by mistake, and a new parent takes it back", func() {
		becomes("Reconciled", claim("1Gi"), generated())
		becomes("Reconciled", claim("2Gi"), generated())
		volume, first := get[corev1.PersistentVolumeClaim]().UID, password()
		Expect(first).To(HaveLen(26))
		deleteWithWitness()

		newParent(name)
		becomes("Reconciled", claim("1Gi"), generated())
		Expect(get[corev1.PersistentVolumeClaim]()).To(And(HaveField("UID", volume), HaveField("Labels", ContainElement(string(owner.UID)))))
		Expect(password()).To(Equal(first))
		Expect(events()).NotTo(warning("DataRecreated", ""))
	})

	It("is also a Secret that is read back, and a child that someone asks to keep", func() {
		writer := reconcile()
		Expect(writer.Get(ctx, key(), &corev1.Secret{})).To(beGone)
		Expect(applyAll(writer, corev1ac.Secret(name, ns), configMap(onlyA))).To(Succeed())
		edit(func(c *corev1.ConfigMap) { c.Annotations["helm.sh/resource-policy"] = "keep" })
		applied(configMap(onlyA))
		deleteWithWitness()
		Expect([]bool{exists[corev1.Secret](), exists[corev1.ConfigMap]()}).To(HaveEach(BeTrue()))
	})

	It("goes with the parent if the author says so", func() {
		applied(generated(apply.DeleteWithParent))
		deleteWithWitness()
		Expect(exists[corev1.Secret]()).To(BeFalse())
	})

	DescribeTable("in a Namespace", func(isDeleted bool, options ...client.ApplyOption) {
		applied(apply.With(corev1ac.Namespace(ns+"-data"), append(options, apply.OwnByLabel)...))
		deleteParent()
		Eventually(func() bool {
			live := &corev1.Namespace{}
			return admin.Get(ctx, client.ObjectKey{Name: ns + "-data"}, live) != nil || live.DeletionTimestamp != nil
		}).Should(Equal(isDeleted))
	}, Entry("is left by Finalize", false), Entry("unless the author says otherwise", true, apply.DeleteWithParent))

	DescribeTable("that a build leaves out", func(child func() runtime.ApplyConfiguration, isPruned bool) {
		Expect(reconciled(child())).To(Succeed())
		restart()
		Expect(reconcile().Prune(ctx, &corev1.Secret{}, &corev1.ConfigMap{})).To(Succeed())
		Expect(exists[corev1.Secret]() || exists[corev1.ConfigMap]()).To(Equal(!isPruned))
	},
		Entry("stays if it was generated", func() runtime.ApplyConfiguration { return generated() }, false),
		Entry("stays if it is retained", func() runtime.ApplyConfiguration { return apply.With(configMap(onlyA), apply.Retain) }, false),
		Entry("is pruned if it goes with its parent", func() runtime.ApplyConfiguration { return generated(apply.DeleteWithParent) }, true),
		Entry("is pruned if it is annotated so", func() runtime.ApplyConfiguration {
			return apply.With(configMap(onlyA).WithAnnotations(map[string]string{apply.PruneAnnotation: "enabled"}), apply.Retain)
		}, true),
	)

	It("that a build leaves out stays if it is outside the parent's namespace", func() {
		applied(apply.With(corev1ac.Namespace(ns+"-data"), apply.OwnByLabel))
		for range 2 {
			Expect(reconcile().Prune(ctx, &corev1.Namespace{})).To(Succeed())
		}
		live := &corev1.Namespace{}
		Expect(admin.Get(ctx, client.ObjectKey{Name: ns + "-data"}, live)).To(Succeed())
		Expect(live.DeletionTimestamp).To(BeNil())
	})

	It("that an earlier parent has left is not pruned by the next", func() {
		Expect(applyAll(reconcile(), generated(), apply.With(configMap(onlyA), apply.Retain))).To(Succeed())
		deleteWithWitness()
		newParent(name)
		Expect(reconciled(generated())).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeTrue())
	})

	It("loses the owner reference of an earlier release, or says that the role does not allow that", func() {
		must(new(apply.Applier).For(admin, owner, us).Apply(ctx, claim("1Gi"), apply.DeleteWithParent))
		Eventually(func() string { return readyAfter(claim("1Gi")) }).Should(MatchRegexp("^Reconciled: .*is still deleted with its parent"))
		Expect(readyAfter(claim("1Gi"))).To(ContainSubstring("needs delete"))
		runAs(server.Admin)
		Expect(readyAfter(claim("1Gi"))).To(Equal("Reconciled: All children are ready"))
		Expect(get[corev1.PersistentVolumeClaim]().OwnerReferences).To(BeEmpty())
	})

	It("that is generated keeps a rotation, and is not made anew in silence", func() {
		applied(generated())
		edit(func(s *corev1.Secret) { s.Data["password"] = []byte("rotated") })
		Expect(reconciled(generated())).To(Succeed())
		Expect(password()).To(BeEquivalentTo("rotated"))
		Expect(admin.Delete(ctx, get[corev1.Secret]())).To(Succeed())
		restart()
		applied(generated())
		Eventually(events).Should(warning("DataRecreated", "Secret "+ns+"/app"))
	})

	It("is not pruned by Argo CD for its label, nor an adopted child by Flux", func() {
		applied(claim("1Gi").WithLabels(apply.Labels("db", name)))
		Expect(get[corev1.PersistentVolumeClaim]().Annotations).To(HaveKeyWithValue("argocd.argoproj.io/sync-options", ContainSubstring("Prune=false")))
		Expect(admin.Create(ctx, manifest("v1", "ConfigMap",
			"metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps}, annotations: {kubebuilder-ssa/adopt: Parent/app}}\ndata: {a: '1'}"))).To(Succeed())
		Expect(synced(configMap(onlyA))).To(Succeed())
		Expect(get[corev1.ConfigMap]().Annotations).To(HaveKeyWithValue("kustomize.toolkit.fluxcd.io/prune", "disabled"))
	})

	It("gets Argo CD's options beside those that it has", func() {
		const key, own = "argocd.argoproj.io/sync-options", "ServerSideApply=true"
		options := func() string { return get[corev1.PersistentVolumeClaim]().Annotations[key] }
		labelled := func() *corev1ac.PersistentVolumeClaimApplyConfiguration {
			return claim("1Gi").WithLabels(apply.Labels("db", name))
		}
		applied(labelled())
		Eventually(func() error {
			return admin.Patch(ctx, get[corev1.PersistentVolumeClaim](), mergePatch("metadata: {annotations: {"+key+": Replace=false}}"))
		}).Should(Succeed())
		becomes("Reconciled", labelled())
		Expect(options()).To(Equal("Replace=false,Prune=false,Delete=false"))
		becomes("Reconciled", labelled().WithAnnotations(map[string]string{key: own}))
		Expect(options()).To(Equal(own + ",Prune=false,Delete=false"))
	})

	Context("in a claim", func() {
		It("keeps the size that an autoresizer gave it, and never shrinks", func() {
			becomes("Reconciled", claim("2Gi"))
			Expect(refused(claim("1Gi"), apply.ReasonInvalid)).To(MatchError(ContainSubstring("cannot shrink")))
			Expect(wire.Writes()).To(BeEmpty())
			resize("5Gi")
			becomes("Reconciled", claim("2Gi"))
			becomes("Reconciled", claim("3Gi"))
			restart()
			Expect(applied(claim("3Gi"))).To(Equal(apply.Unchanged))
			Expect(get[corev1.PersistentVolumeClaim]().Spec.Resources.Requests.Storage().String()).To(Equal("5Gi"))
		})

		DescribeTable("that grows", func(class, state string) {
			becomes("Reconciled", claim("1Gi", class))
			Expect(readyAfter(claim("2Gi", class))).To(HaveSuffix("has not grown to 2Gi yet"))
			time.Sleep(time.Second)
			becomes(state, claim("2Gi", class))
		},
			Entry("is not ready until the volume does", cluster.StuckClass, "Progressing"),
			Entry("is ready if only a restart of its pod is missing", cluster.OfflineClass, "Reconciled"),
		)

		It("that waits for its first pod holds nothing back, with or without the right to read its class", func() {
			lazy := claim("1Gi", cluster.OnDemandClass)
			Expect(readyAfter(lazy, apply.With(configMap(onlyA), apply.After(lazy)))).To(MatchRegexp("^Reconciled: .* is bound once a pod uses it"))
			grant("ClusterRole", mayWrite("namespaces"))
			Eventually(func() string {
				restart()
				return readyAfter(lazy)
			}).Should(MatchRegexp("^Reconciled: .*may not get storageclasses"))
		})
	})
})
