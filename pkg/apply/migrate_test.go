package apply_test

import (
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// createChild makes a child as an operator without SSA does.
func createChild(manager client.FieldOwner, obj *unstructured.Unstructured) {
	GinkgoHelper()
	Expect(controllerutil.SetControllerReference(owner, obj, scheme)).To(Succeed())
	Expect(admin.Create(ctx, obj, manager)).To(Succeed())
}

var _ = Describe("MigrateFrom", func() {
	const old = client.FieldOwner("manager")
	migrating := func() *apply.Writer {
		writer := reconcile()
		writer.MigrateFrom(string(old), string(us))
		return writer
	}
	migrated := func(config runtime.ApplyConfiguration) { must(migrating().Apply(ctx, config, force)) }
	oldConfigMap := func(manager client.FieldOwner) {
		createChild(manager, manifest("v1", "ConfigMap", `{metadata: {finalizers: [example.com/keep]}, data: {a: "1", b: "2"}}`))
		edit(func(c *corev1.ConfigMap) { c.Data["theirs"] = "3" })
	}
	expectMigrated := func() {
		GinkgoHelper()
		live := get[corev1.ConfigMap]()
		Expect(live.Data).To(Equal(map[string]string{"a": "1", "theirs": "3"}))
		Expect(live.Finalizers).To(ConsistOf("example.com/keep"))
		Expect(fieldsOf(live)).To(HaveKeyWithValue("kubectl-edit", ContainSubstring("f:theirs")))
	}

	DescribeTable("drops what only the old operator wrote, for one extra write", func(manager client.FieldOwner) {
		oldConfigMap(manager)
		applied(configMap(onlyA))
		Expect(get[corev1.ConfigMap]().Data).To(HaveKey("b"), "without the option it stays")

		migrated(configMap(onlyA))
		Expect(wire.Writes()).To(HaveLen(2))
		expectMigrated()
		restart()
		migrated(configMap(onlyA))
		Expect(wire.Writes()).To(BeEmpty())
	}, Entry("under another name", old), Entry("under our name", us))

	It("does it once, so a later write under that name stays", func() {
		oldConfigMap(old)
		migrated(configMap(onlyA))
		Expect(admin.Patch(ctx, get[corev1.ConfigMap](), mergePatch("data: {later: x}"), old)).To(Succeed())
		migrated(configMap(aAndB))
		Expect(get[corev1.ConfigMap]().Data).To(HaveKey("later"))
	})

	It("renames a field owner", func() {
		must((&apply.Applier{}).For(admin, owner, old).Apply(ctx, configMap(aAndB)))
		migrated(configMap(onlyA))
		live := get[corev1.ConfigMap]()
		Expect(live.Data).To(Equal(onlyA))
		Expect(fieldsOf(live)).To(And(HaveLen(1), HaveKey(string(us))))
	})

	It("keeps the replica count and the pod template", func() {
		obj := manifest("apps/v1", "Deployment", "{}")
		obj.Object["spec"] = must(runtime.DefaultUnstructuredConverter.ToUnstructured(withReplicas(5).Spec))
		createChild(old, obj)
		before := get[appsv1.Deployment]().Spec
		migrated(deployment())
		Expect(get[appsv1.Deployment]().Spec).To(Equal(before))
	})

	It("drops the old operator's containers from a workload with no count, and does so again once the mark is removed", func() {
		withSidecar := withReplicas(5)
		withSidecar.Spec.Template.Spec.WithContainers(corev1ac.Container().WithName("old").WithImage("old"))
		obj := manifest("apps/v1", "Deployment", "{}")
		obj.Object["spec"] = must(runtime.DefaultUnstructuredConverter.ToUnstructured(withSidecar.Spec))
		createChild(old, obj)
		migrated(deployment())
		Expect(get[appsv1.Deployment]().Spec.Template.Spec.Containers).To(HaveLen(1))

		leftOver := get[appsv1.Deployment]()
		leftOver.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "OLD"}}
		Expect(admin.Update(ctx, leftOver, old)).To(Succeed())
		annotate(leftOver, "kubebuilder-ssa/migrated-06e55b63", "null")
		migrated(deployment())
		Expect(liveContainer().Env).To(BeEmpty())
		Expect(replicas()).To(BeEquivalentTo(5))
	})

	It("prunes a child that only the old operator made", func() {
		createChild(old, manifest("v1", "ConfigMap", "{}"))
		owner.CreationTimestamp = metav1.Time{} // It is to look older than the program.
		writer := applier.For(operator, owner, us)
		writer.MigrateFrom(string(old))
		Expect(writer.Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeFalse())
	})

	It("prunes such a child after Sync too, which has not known its kind", func() {
		createChild(old, manifest("v1", "ConfigMap", "{}"))
		owner.CreationTimestamp = metav1.Time{}
		writer := applier.For(operator, owner, us)
		writer.MigrateFrom(string(old))
		Expect(writer.Sync(ctx, []runtime.ApplyConfiguration{service(80)})).To(Succeed())
		Expect(writer.Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeFalse())
	})

	It("migrates the parent's status once, and never its spec", func() {
		Expect(admin.Patch(ctx, owner, mergePatch("spec: {image: defaulted}"), old)).To(Succeed())
		owner.Status = parent.Status{Phase: "Running", Conditions: []metav1.Condition{
			{Type: "Synced", Status: metav1.ConditionTrue, Reason: "Old", LastTransitionTime: metav1.Now()},
		}}
		Expect(admin.Status().Update(ctx, owner, old)).To(Succeed())
		report := func() *parent.Parent {
			writer := migrating()
			return must(writer.Status().Apply(ctx, owner.WithConditions(writer.Ready()), force)).Object.(*parent.Parent)
		}
		Expect(report()).To(And(HaveField("Spec.Image", "defaulted"), HaveField("Status.Phase", ""),
			HaveField("Status.Conditions", ConsistOf(HaveField("Type", "Ready")))))
		Expect(wire.Writes()).To(HaveLen(2))

		Expect(admin.Status().Patch(ctx, owner, mergePatch("status: {phase: Later}"), old)).To(Succeed())
		Expect(report().Status.Phase).To(Equal("Later"))
	})

	It("finishes after it was cut short", func() {
		oldConfigMap(old)
		wire.SetGate(func(cluster.Request) error {
			if len(wire.Writes()) == 1 {
				return errors.New("killed")
			}
			return nil
		})
		Expect(migrating().Apply(ctx, configMap(onlyA), force)).Error().To(MatchError(ContainSubstring("killed")))
		wire.SetGate(nil)
		restart()
		migrated(configMap(onlyA))
		expectMigrated()
	})

	It("loses no owner to a race", func() {
		oldConfigMap(old)
		wire.SetGate(func(request cluster.Request) error {
			if !strings.Contains(string(request.Body), "managedFields") {
				return nil
			}
			wire.SetGate(nil)
			return admin.Patch(ctx, get[corev1.ConfigMap](), mergePatch("metadata: {labels: {won: race}}"), client.FieldOwner("racer"))
		})
		_, err := migrating().Apply(ctx, configMap(onlyA), force)
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonStale))
		migrated(configMap(onlyA))
		expectMigrated()
		Expect(fieldsOf(get[corev1.ConfigMap]())).To(HaveKey("racer"))
	})

	It("is not done by a dry run", func() {
		oldConfigMap(old)
		_, err := migrating().Apply(ctx, configMap(onlyA), client.DryRunAll)
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonNeedsMigration))
		Expect(wire.Writes()).To(BeEmpty())
	})
})
