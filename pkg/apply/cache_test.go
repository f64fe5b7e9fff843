package apply_test

import (
	"context"
	"strings"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

// frozen is a cache that has stopped at one ConfigMap.
type frozen struct {
	client.Client
	at *corev1.ConfigMap
}

func (f frozen) Get(_ context.Context, _ client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	f.at.DeepCopyInto(obj.(*corev1.ConfigMap))
	return nil
}

func awaitCache() {
	GinkgoHelper()
	Eventually(func() string {
		cached := &corev1.ConfigMap{}
		Expect(client.IgnoreNotFound(operator.Get(ctx, key(), cached))).To(Succeed())
		return cached.ResourceVersion
	}).Should(Equal(get[corev1.ConfigMap]().ResourceVersion))
}

var _ = Describe("With a cache", func() {
	It("a reconcile with nothing to do makes no request, also for an unstructured kind", func() {
		startManager(cache.Options{})
		Eventually(func() int {
			writer := reconcile()
			must(writer.Apply(ctx, configMap(onlyA)))
			must(writer.Apply(ctx, config("test.example.com/v1", "Widget", "spec: {size: 1}")))
			Expect(writer.Prune(ctx, &corev1.ConfigMap{}, manifest("test.example.com/v1", "Widget", "{}"))).To(Succeed())
			must(writer.Status().Apply(ctx, owner.WithConditions(writer.Ready())))
			return len(wire.Requests())
		}).Should(BeZero())
	})

	Context("that lags", func() {
		BeforeEach(func() {
			startManager(cache.Options{})
			applied(configMap(onlyA))
			operator = frozen{operator, get[corev1.ConfigMap]()}
		})

		It("a write is neither repeated nor wrongly skipped", func() {
			Expect(applied(configMap(aAndB))).To(Equal(apply.Configured))
			applied(configMap(aAndB))
			Expect(wire.Writes()).To(BeEmpty())
			Expect(applied(configMap(onlyA))).To(Equal(apply.Configured))
			Expect(get[corev1.ConfigMap]().Data).To(Equal(onlyA))
		})

		It("an object that has taken a child's place is left alone", func() {
			Expect(admin.Delete(ctx, get[corev1.ConfigMap]())).To(Succeed())
			Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: ns}})).To(Succeed())
			_ = refused(configMap(aAndB), apply.ReasonNotOwned)
			Expect(get[corev1.ConfigMap]().Data).To(BeEmpty())
		})
	})

	Context("that selects our label", func() {
		BeforeEach(func() {
			startManager(cache.Options{ByObject: map[client.Object]cache.ByObject{
				&corev1.ConfigMap{}: {Label: must(labels.Parse(apply.ParentLabel))},
			}})
		})

		It("a child whose label was removed gets it back, also after a restart", func() {
			must((&apply.Applier{}).For(admin, owner, us).Apply(ctx, configMap(onlyA)))
			edit(func(c *corev1.ConfigMap) { c.Labels = nil })
			Expect(applied(configMap(onlyA))).To(Equal(apply.Configured))
			awaitCache()
		})

		It("someone's object that it hides is left alone", func() {
			theirs := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: ns}, Data: map[string]string{"a": "theirs"}}
			Expect(admin.Create(ctx, theirs)).To(Succeed())
			_, err := reconcile().Apply(ctx, configMap(onlyA))
			Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonNotOwned))
			_ = refused(configMap(onlyA), apply.ReasonNotOwned)
			Expect(wire.Writes()).To(BeEmpty(), "one refused create is enough to learn from")
			Expect(get[corev1.ConfigMap]().ResourceVersion).To(Equal(theirs.ResourceVersion))
		})
	})

	It("that strips managedFields, skipping and pruning go on, and the log says so once", func() {
		startManager(cache.Options{DefaultTransform: cache.TransformStripManagedFields()})
		var log strings.Builder
		logged := logf.IntoContext(ctx, funcr.New(func(_, line string) { log.WriteString(line) }, funcr.Options{}))
		applied(configMap(onlyA))
		for _, step := range []struct {
			key    string
			action apply.Action
		}{{"theirs", apply.Unchanged}, {"a", apply.Configured}} {
			edit(func(c *corev1.ConfigMap) { c.Data[step.key] = "edited" })
			awaitCache()
			Expect(reconcile().Apply(logged, configMap(onlyA), force)).To(HaveField("Action", step.action))
		}
		Expect(strings.Count(log.String(), "strips managedFields")).To(Equal(1))

		awaitCache()
		Expect(reconcile().Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeFalse())
	})
})

var _ = Describe("Prune", func() {
	It("deletes a child that is no longer applied, and nothing that only looks like one", func() {
		applied(configMap(onlyA))
		child := get[corev1.ConfigMap]()
		for _, lookalike := range []metav1.ObjectMeta{
			{Name: "same-labels", Namespace: ns, Labels: child.Labels, Annotations: child.Annotations},
			{Name: "made-by-other-code", Namespace: ns, OwnerReferences: child.OwnerReferences},
		} {
			Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: lookalike})).To(Succeed())
		}
		must(applier.For(operator, newParent("other"), us).Apply(ctx, configMap(onlyA).WithName("of-other-parent")))

		writer := reconcile()
		must(writer.Apply(ctx, configMap(onlyA).WithName("wanted")))
		Expect(writer.Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
		left := &corev1.ConfigMapList{}
		Expect(admin.List(ctx, left, client.InNamespace(ns))).To(Succeed())
		Expect(left.Items).To(And(HaveLen(4), Not(ContainElement(HaveField("Name", name)))))
	})

	It("keeps a child that was passed to a dry run", func() {
		applied(configMap(onlyA))
		writer := reconcile()
		must(writer.Apply(ctx, configMap(onlyA), client.DryRunAll))
		Expect(writer.Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeTrue())
	})

	It("keeps a cluster-scoped child that was given a namespace", func() {
		namespace := &corev1.Namespace{}
		Expect(admin.Get(ctx, client.ObjectKey{Name: ns}, namespace)).To(Succeed())
		role := manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "{}")
		role.SetName(ns)
		writer := applier.For(operator, namespace, us)
		must(writer.Apply(ctx, client.ApplyConfigurationFromUnstructured(role)))
		Expect(writer.Prune(ctx, role)).To(Succeed())
		Expect(admin.Get(ctx, client.ObjectKey{Name: ns}, role)).To(Succeed())
	})

	It("keeps a child whose apply failed", func() {
		applied(configMap(onlyA))
		writer := reconcile()
		Expect(writer.Apply(ctx, configMap(map[string]string{"not a key": ""}))).Error().To(HaveOccurred())
		Expect(writer.Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeTrue())
	})
})
