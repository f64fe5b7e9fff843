package apply_test

import (
	"errors"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// deleteParent deletes it while the operator is down, and then has that finalize it.
func deleteParent(opts ...client.DeleteOption) {
	GinkgoHelper()
	Expect(admin.Delete(ctx, owner, opts...)).To(Succeed())
	restart()
	Expect(reconcile().Finalize(ctx)).To(Succeed())
}

func clusterRole() runtime.ApplyConfiguration {
	return apply.With(rbacv1ac.ClusterRole(apply.UniqueName(owner)), apply.OwnByLabel)
}

func getClusterRole() error {
	return admin.Get(ctx, client.ObjectKey{Name: apply.UniqueName(owner)}, &rbacv1.ClusterRole{})
}

var beGone = MatchError(apierrors.IsNotFound, "IsNotFound")

var _ = Describe("A child outside the parent's namespace", func() {
	It("is skipped when nothing changed, and goes with the parent", func() {
		elsewhere := apply.With(corev1ac.ConfigMap(apply.UniqueName(owner), "default"), apply.OwnByLabel)
		Expect(readyAfter(clusterRole(), elsewhere)).To(HavePrefix("Reconciled"))
		restart()
		readyAfter(clusterRole(), elsewhere)
		Expect(wire.Writes()).To(BeEmpty())

		deleteParent()
		Expect(exists[parent.Parent]()).To(BeFalse())
		Expect(getClusterRole()).To(beGone)
		Expect(admin.Get(ctx, client.ObjectKey{Namespace: "default", Name: apply.UniqueName(owner)}, &corev1.ConfigMap{})).To(beGone)
	})

	It("is pruned, and the parent then has no finalizer", func() {
		applied(clusterRole())
		restart()
		Expect(reconcile().Prune(ctx, &rbacv1.ClusterRole{})).To(Succeed())
		Expect(getClusterRole()).To(beGone)
		Expect(get[parent.Parent]()).To(And(HaveField("Finalizers", BeEmpty()), HaveField("Annotations", BeEmpty())))
	})

	It("stays if the parent is deleted with its dependents orphaned", func() {
		applied(clusterRole())
		deleteParent(client.PropagationPolicy(metav1.DeletePropagationOrphan))
		Expect(getClusterRole()).To(Succeed())
	})

	DescribeTable("of a parent that the garbage collector was the first to finish with", withWorkloads, func(policy metav1.DeletionPropagation, outcome OmegaMatcher) {
		Expect(readyAfter(job("a"), clusterRole(), configMap(nil), service(0))).To(HavePrefix("Invalid"), "so that Prune is not reached")
		Expect(admin.Delete(ctx, owner, client.PropagationPolicy(policy))).To(Succeed())
		Eventually(get[parent.Parent]).Should(HaveField("Finalizers", HaveLen(1)))
		Expect(client.IgnoreNotFound(admin.Delete(ctx, manifest("v1", "ConfigMap", "{}")))).To(Succeed(), "no other child is left to show it")
		restart()
		Expect(reconcile().Finalize(ctx)).To(Succeed())
		Expect(exists[parent.Parent]()).To(BeFalse())
		Expect(getClusterRole()).To(outcome)
	},
		Entry("stays if it orphaned the others", metav1.DeletePropagationOrphan, Succeed()),
		Entry("goes if it deleted them", metav1.DeletePropagationForeground, beGone),
		Entry("goes if it has yet to", metav1.DeletePropagationBackground, beGone),
	)

	It("stays if the parent was orphaned under an earlier release, which named an ordinary child", func() {
		readyAfter(configMap(nil), clusterRole())
		clearManagedFields(get[parent.Parent]())
		edit(func(p *parent.Parent) {
			p.Annotations["kubebuilder-ssa/orphan-check-06e55b63"] = `{"apiVersion":"v1","kind":"ConfigMap","namespace":"` + ns + `","name":"app"}`
		})
		edit(func(c *corev1.ConfigMap) { c.OwnerReferences = nil })
		deleteParent()
		Expect(getClusterRole()).To(Succeed())
	})

	It("is not taken from a parent that the operator cannot see, until someone consents", func() {
		shared, elsewhere := apply.With(rbacv1ac.ClusterRole("shared-"+ns), apply.OwnByLabel), &parent.Parent{}
		elsewhere.Name, elsewhere.Namespace = name, newNamespace()
		Expect(admin.Create(ctx, elsewhere)).To(Succeed())
		role := must(new(apply.Applier).For(admin, elsewhere, us).Apply(ctx, shared)).Object

		grant("ClusterRole", mayWrite("clusterroles"))
		runAs(limitedTo())
		Expect(refused(shared, apply.ReasonNotOwned)).To(MatchError(ContainSubstring(apply.AdoptAnnotation)))
		Expect(admin.Patch(ctx, role, mergePatch("metadata: {annotations: {kubebuilder-ssa/adopt: Parent/"+ns+"/app}}"))).To(Succeed())
		Expect(applied(shared)).To(Equal(apply.Configured))
	})

	It("does not hold the parent back once its CRD is uninstalled", func() {
		crd := anotherCRD("Probe", "probes")
		install(crd)
		probe := manifest("test.example.com/v1", "Probe", "spec: {image: a}")
		probe.SetNamespace("default")
		var isUninstalling atomic.Bool // the server may take a create while it removes the CRD, and then keeps that object
		runController(server.Admin, func(writer *apply.Writer) error {
			if isUninstalling.Load() {
				return errors.New("paused")
			}
			return applyAll(writer, apply.With(client.ApplyConfigurationFromUnstructured(probe), apply.Optional, apply.OwnByLabel))
		})
		Eventually(readyMessage).Should(HaveSuffix("has no status yet"))
		isUninstalling.Store(true)
		Expect(admin.Delete(ctx, crd)).To(Succeed())
		Eventually(admin.Get).WithArguments(ctx, client.ObjectKeyFromObject(crd), crd).Should(beGone)
		isUninstalling.Store(false)
		Eventually(readyMessage).Should(ContainSubstring("its CRD is not installed"))
		Expect(admin.Delete(ctx, owner)).To(Succeed())
		Eventually(exists[parent.Parent]).Should(BeFalse())
	})

	It("is never shared, nor deleted on the word of another parent's annotation", func() {
		applied(clusterRole())
		first := get[parent.Parent]()
		twin := &parent.Parent{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default", Annotations: first.Annotations, Finalizers: first.Finalizers}}
		Expect(admin.Create(ctx, twin)).To(Succeed())
		Expect(apply.UniqueName(twin)).NotTo(Equal(apply.UniqueName(first)))
		_, err := applier.For(operator, twin, us).Apply(ctx, clusterRole(), force)
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonNotOwned))

		Expect(admin.Delete(ctx, twin)).To(Succeed())
		Expect(admin.Get(ctx, client.ObjectKeyFromObject(twin), twin)).To(Succeed())
		Expect(applier.For(operator, twin, us).Finalize(ctx)).To(Succeed())
		Expect(getClusterRole()).To(Succeed())
	})
})

var _ = Describe("Fields on someone else's object", func() {
	fields := func(data map[string]string) runtime.ApplyConfiguration {
		return apply.With(configMap(data), apply.FieldsOnly)
	}
	theirs := map[string]string{"theirs": "1"}

	It("never make it", func() {
		_ = refused(fields(theirs), apply.ReasonWaiting)
		Expect(exists[corev1.ConfigMap]()).To(BeFalse())
	})

	DescribeTable("are withdrawn", func(withdraw func()) {
		Expect(admin.Apply(ctx, configMap(theirs), client.FieldOwner("person"))).To(Succeed())
		applied(fields(map[string]string{"ours": "2"}))
		Expect(get[corev1.ConfigMap]()).To(And(HaveField("Data", HaveLen(2)), HaveField("OwnerReferences", BeEmpty()), HaveField("Labels", BeEmpty())))
		restart()
		applied(fields(map[string]string{"ours": "2"}))
		Expect(wire.Writes()).To(BeEmpty())

		withdraw()
		Expect(get[corev1.ConfigMap]()).To(And(HaveField("Data", theirs), HaveField("Annotations", BeEmpty())))
	},
		Entry("once they are no longer wanted", func() { Expect(reconcile().Prune(ctx)).To(Succeed()) }),
		Entry("with the parent", func() { deleteParent() }),
	)

	It("are each parent's own", func() {
		Expect(admin.Apply(ctx, configMap(theirs), client.FieldOwner("person"))).To(Succeed())
		applied(fields(map[string]string{"first": "2"}))
		must(applier.For(operator, newParent("second"), us).Apply(ctx, fields(map[string]string{"second": "3"})))
		deleteParent()
		Expect(get[corev1.ConfigMap]().Data).To(Equal(map[string]string{"theirs": "1", "second": "3"}))
	})

	It("stay if the object would be invalid without them", func() {
		Expect(admin.Apply(ctx, deployment(), client.FieldOwner("person"))).To(Succeed())
		applied(apply.With(config("apps/v1", "Deployment", "spec: {template: {spec: {containers: [{name: web, image: ours}]}}}"), apply.FieldsOnly))
		deleteParent()
		Expect(exists[parent.Parent]()).To(BeFalse())
		Expect(liveContainer().Image).To(Equal("ours"))
		Expect(fetch("apps/v1", "Deployment").GetAnnotations()).To(BeEmpty())
	})
})
