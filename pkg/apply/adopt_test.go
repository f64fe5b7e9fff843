package apply_test

import (
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var _ = Describe("After a restore from backup", func() {
	restore := func(apiVersion, kind string) { restoreFromBackup(fetchParent(), fetch(apiVersion, kind)) }
	data := func() map[string]string { return get[corev1.ConfigMap]().Data }

	It("a child is taken back without force, keys that are dropped then go, and others' keys stay", func() {
		applied(configMap(aAndB))
		edit(func(c *corev1.ConfigMap) { c.Data["theirs"] = "3" })
		restore("v1", "ConfigMap")
		must(reconcile().Apply(ctx, configMap(aAndB)))
		Expect(metav1.IsControlledBy(get[corev1.ConfigMap](), owner)).To(BeTrue())
		restart()
		Expect(applied(configMap(aAndB))).To(Equal(apply.Unchanged))

		applied(configMap(onlyA))
		Expect(data()).To(Equal(map[string]string{"a": "1", "theirs": "3"}))
		applied(configMap(nil))
		Expect(data()).To(Equal(map[string]string{"theirs": "3"}))
	})

	DescribeTable("a child that is no longer built, and holds no data,", func(hasManagedFields bool) {
		Expect(applyAll(reconcile(), service(80), configMap(onlyA), corev1ac.Secret(name, ns))).To(Succeed())
		children := []*unstructured.Unstructured{fetch("v1", "Service"), fetch("v1", "ConfigMap"), fetch("v1", "Secret")}
		restoreFromBackup(fetchParent())
		for _, child := range children {
			backup := child.GetManagedFields()
			if restoreFromBackup(child); hasManagedFields {
				child.SetManagedFields(backup)
				Expect(admin.Update(ctx, child)).To(Succeed())
			}
		}
		writer := reconcile()
		Expect(errors.Join(applyAll(writer, service(80)), writer.Prune(ctx, &corev1.Service{}, &corev1.ConfigMap{}, &corev1.Secret{}))).To(Succeed())
		Expect([]bool{exists[corev1.Service](), exists[corev1.ConfigMap](), exists[corev1.Secret]()}).To(Equal([]bool{true, !hasManagedFields, true}))
	}, Entry("is pruned if its managedFields were restored", true), Entry("stays if it could be a person's copy", false))

	It("a key that was dropped meanwhile goes, if the fingerprint shows that it was ours", func() {
		applied(configMap(aAndB))
		restore("v1", "ConfigMap")
		applied(configMap(onlyA))
		Expect(data()).To(Equal(onlyA))
	})

	It("a Secret that people filled keeps their values", func() {
		applied(corev1ac.Secret(name, ns))
		edit(func(s *corev1.Secret) { s.StringData = onlyA })
		restore("v1", "Secret")
		applied(corev1ac.Secret(name, ns))
		Expect(get[corev1.Secret]().Data).To(HaveKey("a"))
	})

	It("no pod rolls, and what the server had defaulted does not outlive a field that is dropped", func() {
		applied(withProbe())
		scale(5)
		restore("apps/v1", "Deployment")
		before := get[appsv1.Deployment]()
		applied(withProbe())
		Expect(get[appsv1.Deployment]()).To(And(HaveField("UID", before.UID), HaveField("Spec", before.Spec)))
		applied(deployment())
		Expect(liveContainer().LivenessProbe).To(BeNil())
		Expect(replicas()).To(BeEquivalentTo(5))
	})

	It("someone's value beside ours stays when ours is dropped", func() {
		limited := deployment()
		containerOf(limited).WithResources(corev1ac.ResourceRequirements().WithLimits(corev1.ResourceList{"cpu": resource.MustParse("1")}))
		applied(limited)
		editContainer(func(c *corev1.Container) { c.Resources.Limits["memory"] = resource.MustParse("8Gi") })
		restore("apps/v1", "Deployment")
		applied(limited)
		applied(deployment())
		Expect(liveContainer().Resources.Limits).To(And(HaveLen(1), HaveKey(corev1.ResourceMemory)))
	})

	It("no child is taken while the parents cannot be listed", func() {
		applied(configMap(onlyA))
		applied(service(80))
		restoreFromBackup(fetchParent(), fetch("v1", "ConfigMap"), fetch("v1", "Service"))
		wire.SetGate(func(request cluster.Request) error {
			if strings.HasSuffix(request.Path, "/parents") {
				return errors.New("timed out")
			}
			return nil
		})
		writer := reconcile()
		Expect(writer.Apply(ctx, configMap(onlyA))).Error().To(HaveOccurred())
		Expect(writer.Apply(ctx, service(80))).Error().To(HaveOccurred())
	})

	DescribeTable("dropped keys go", func(prepare func()) {
		applied(configMap(aAndB))
		prepare()
		applied(configMap(aAndB))
		applied(configMap(onlyA))
		Expect(get[corev1.ConfigMap]()).To(And(HaveField("Data", onlyA), HaveField("OwnerReferences", ConsistOf(HaveField("UID", owner.UID)))))
	},
		Entry("if only the child was restored", func() { restoreFromBackup(fetch("v1", "ConfigMap")) }),
		Entry("if it was adopted by hand", func() {
			restore("v1", "ConfigMap")
			edit(func(c *corev1.ConfigMap) {
				Expect(controllerutil.SetControllerReference(fetchParent(), c, scheme)).To(Succeed())
			})
		}),
		Entry("if the tool kept the old owner reference", func() {
			child := fetch("v1", "ConfigMap")
			references := child.GetOwnerReferences()
			restoreFromBackup(fetchParent(), child)
			child.SetOwnerReferences(references)
			Expect(admin.Update(ctx, child, client.FieldOwner("backup-tool"))).To(Succeed())
		}),
		Entry("if it has no managedFields", func() {
			restore("v1", "ConfigMap")
			clearManagedFields(get[corev1.ConfigMap]())
		}),
		Entry("if it was orphaned, and the parent made again", func() {
			edit(func(c *corev1.ConfigMap) { c.OwnerReferences = nil })
			restoreFromBackup(fetchParent())
		}),
	)

	It("a living parent's child is never taken, though it has lost its owner reference", func() {
		must(applier.For(operator, newParent("first"), us).Apply(ctx, configMap(aAndB)))
		edit(func(c *corev1.ConfigMap) { c.OwnerReferences = nil })
		Expect(refused(configMap(onlyA), apply.ReasonNotOwned)).To(MatchError(ContainSubstring("Parent " + ns + "/first")))
		Expect(wire.Writes()).To(BeEmpty())
	})

	It("another controller's child is not taken", func() {
		must(applier.For(operator, owner, "other-controller").Apply(ctx, configMap(aAndB)))
		restore("v1", "ConfigMap")
		_ = refused(configMap(onlyA), apply.ReasonNotOwned)
	})
})

var _ = Describe("Under MigrateFrom", func() {
	migrating := func() *apply.Writer {
		writer := reconcile()
		writer.MigrateFrom("old")
		return writer
	}

	It("a mark that was copied from another child does not hold", func() {
		model := must(migrating().Apply(ctx, configMap(onlyA).WithName("model"))).Object
		copied := manifest("v1", "ConfigMap", `data: {a: "1", b: "2"}`)
		copied.SetAnnotations(map[string]string{"kubebuilder-ssa/migrated-06e55b63": model.GetAnnotations()["kubebuilder-ssa/migrated-06e55b63"]})
		Expect(copied.GetAnnotations()).To(ConsistOf("old"))
		createChild("old", copied)
		must(migrating().Apply(ctx, configMap(onlyA), force))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(onlyA))
	})

	It("a mark that was copied from another parent does not hold, and the new one does", func() {
		edit(func(p *parent.Parent) { p.Annotations = map[string]string{"kubebuilder-ssa/migrated-06e55b63": "old"} })
		for _, phase := range []string{"", "Running"} {
			Expect(admin.Status().Patch(ctx, owner, mergePatch("status: {phase: Running}"), client.FieldOwner("old"))).To(Succeed())
			writer := migrating()
			Expect(writer.Status().Apply(ctx, owner.WithConditions(writer.Ready()), force)).To(HaveField("Object.Status.Phase", phase))
		}
	})

	It("keys go from a child that had no managedFields, and nothing else", func() {
		createChild("old", manifest("v1", "ConfigMap", `{metadata: {annotations: {theirs: kept}}, data: {a: "1", b: "2"}}`))
		defer func() { Expect(get[corev1.ConfigMap]().Annotations).To(HaveKey("theirs")) }()
		clearManagedFields(get[corev1.ConfigMap]())
		must(migrating().Apply(ctx, configMap(onlyA), force))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(onlyA))
	})

	It("keys go that before-first-apply holds from an earlier apply", func() {
		createChild("old", manifest("v1", "ConfigMap", `data: {a: "1", b: "2"}`))
		clearManagedFields(get[corev1.ConfigMap]())
		Expect(admin.Apply(ctx, configMap(aAndB), us)).To(Succeed())
		must(migrating().Apply(ctx, configMap(onlyA), force))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(onlyA))
	})

	It("others' keys stay in a child whose managedFields were cleared after the migration", func() {
		must(migrating().Apply(ctx, configMap(aAndB)))
		edit(func(c *corev1.ConfigMap) { c.Data["theirs"] = "3" })
		clearManagedFields(get[corev1.ConfigMap]())
		must(migrating().Apply(ctx, configMap(aAndB)))
		must(migrating().Apply(ctx, configMap(onlyA)))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(map[string]string{"a": "1", "theirs": "3"}))
	})
})

var _ = It("A child that had no managedFields keeps the keys that were not ours, and loses those that we drop", func() {
	createChild("old", manifest("v1", "ConfigMap", `data: {a: "1", b: "2"}`))
	clearManagedFields(get[corev1.ConfigMap]())
	applied(configMap(onlyA))
	applied(configMap(nil))
	Expect(get[corev1.ConfigMap]().Data).To(Equal(map[string]string{"b": "2"}))
})
