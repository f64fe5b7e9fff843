package apply_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

const sidecarPatch = "spec: {template: {spec: {containers: [{name: logs, image: logs}]}}}"

func patchOf(kind, text string) apply.Overrides {
	return apply.Overrides{Patches: []apply.Patch{{Kind: kind, Text: text}}}
}

func overridden(overrides apply.Overrides, children ...runtime.ApplyConfiguration) error {
	GinkgoHelper()
	writer := reconcile()
	writer.Override(overrides)
	return syncWith(writer, children...)
}

// expectQuiet runs a reconcile, restarts the operator and runs it again. Neither may write.
func expectQuiet(reconcileOnce func() error) {
	GinkgoHelper()
	for range 2 {
		Expect(reconcileOnce()).To(Succeed())
		Expect(wire.Writes()).To(BeEmpty())
		restart()
	}
}

var _ = Describe("Overrides", func() {
	DescribeTable("are applied, and undone when they are taken away", func(overrides apply.Overrides, pointer string, expected content.Value) {
		children := []runtime.ApplyConfiguration{withProbe(), service(80)}
		Expect(synced(children...)).To(Succeed())
		before := get[appsv1.Deployment]()

		Expect(overridden(overrides, children...)).To(Succeed())
		Expect(valueAt("apps/v1", "Deployment", pointer)).To(Equal(expected))
		expectQuiet(func() error { return overridden(overrides, children...) })

		Expect(synced(children...)).To(Succeed())
		after := get[appsv1.Deployment]()
		Expect(after.Spec).To(Equal(before.Spec))
		Expect(after.Labels).To(Equal(before.Labels))
		Expect(after.Annotations).To(Equal(before.Annotations))
	},
		Entry("a label", apply.Overrides{Labels: map[string]string{"team": "a"}}, "/metadata/labels/team", "a"),
		Entry("a sidecar", patchOf("Deployment", sidecarPatch), "/spec/template/spec/containers/1/name", "logs"),
		Entry("a probe of another sort", patchOf("Deployment", "spec: {template: {spec: {containers: [{name: web, livenessProbe: {exec: {command: [ok]}}}]}}}"),
			"/spec/template/spec/containers/0/livenessProbe/exec/command", content.List{"ok"}),
		Entry("another strategy", patchOf("Deployment", "spec: {strategy: {type: Recreate}}"), "/spec/strategy/type", "Recreate"),
		Entry("a port with no protocol", patchOf("Deployment", "[{op: add, path: /spec/template/spec/containers/0/ports/-, value: {containerPort: 9}}]"),
			"/spec/template/spec/containers/0/ports/0/containerPort", int64(9)),
	)

	It("follow the merge keys of a custom kind, under a role that may not read CRDs", func() {
		runAs(limitedTo(`{apiGroups: [test.example.com], resources: [widgets], verbs: ["*"]}`))
		widget := config("test.example.com/v1", "Widget", "spec: {tags: [a], parts: [{name: a}], free: {list: [{name: a}]}}")
		Expect(overridden(patchOf("Widget", "spec: {tags: [b], parts: [{name: b, weight: 2}], free: {list: [{name: b}]}}"), widget)).To(Succeed())
		expected := manifest("", "", "spec: {tags: [a, b], parts: [{name: a, weight: 1}, {name: b, weight: 2}], free: {list: [{name: b}]}}")
		Expect(fetch("test.example.com/v1", "Widget").Object["spec"]).To(WithTransform(json.Marshal, MatchJSON(must(json.Marshal(expected.Object["spec"])))))
	})

	It("are covered by a checksum", func() {
		pods := deployment()
		pods.Spec.Template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: apply.AutoChecksum})
		containerOf(pods).WithEnvFrom(corev1ac.EnvFromSource().WithConfigMapRef(corev1ac.ConfigMapEnvSource().WithName(name)))
		Expect(synced(pods, configMap(onlyA))).To(Succeed())
		before := get[appsv1.Deployment]().Spec.Template

		Expect(overridden(apply.Overrides{Labels: map[string]string{"team": "a"}}, pods, configMap(onlyA))).To(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Template).To(Equal(before))
		Expect(overridden(patchOf("ConfigMap", "data: {b: c}"), pods, configMap(onlyA))).To(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Template).NotTo(Equal(before))
	})

	It("reach a typed child that is passed to Apply", func() {
		writer := reconcile()
		writer.Override(patchOf("ConfigMap", "{kind: ConfigMap, data: {b: c}}"))
		typed := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: ns}}
		Expect(writer.Apply(ctx, apply.FromObject(typed), force)).To(HaveField("Object.Data", HaveKey("b")))
		Expect(writer.Sync(ctx, nil)).To(Succeed())
	})

	It("leave a Job as it is that has completed", withWorkloads, func() {
		seed := config("batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: seed, image: seed}]}}}")
		Eventually(func() string {
			Expect(synced(seed)).To(Succeed())
			return readyMessage()
		}).Should(HavePrefix("Reconciled"))
		first := get[batchv1.Job]().UID
		toleration := patchOf("Job", "spec: {template: {spec: {tolerations: [{operator: Exists}]}}}")
		Expect(overridden(toleration, seed)).To(Succeed())
		Expect(get[batchv1.Job]().UID).To(Equal(first))

		Expect(admin.Delete(ctx, get[batchv1.Job](), client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		Expect(overridden(toleration, seed)).To(Succeed())
		Expect(exists[batchv1.Job]()).To(BeFalse())
	})

	DescribeTable("are not undone by a typing mistake", func(good, mistyped apply.Overrides) {
		Expect(overridden(good, deployment())).To(Succeed())
		before := get[appsv1.Deployment]()
		Expect(apply.ReasonOf(overridden(mistyped, deployment(), service(80)))).To(Equal(apply.ReasonInvalidPatch))
		Expect(get[appsv1.Deployment]()).To(Equal(before))
		Expect(exists[corev1.Service]()).To(BeTrue())
	},
		Entry("in a target", patchOf("Deployment", sidecarPatch), patchOf("Deploymnet", sidecarPatch)),
		Entry("in a label's value", apply.Overrides{Labels: map[string]string{"team": "a"}}, apply.Overrides{Labels: map[string]string{"team": "a b"}}),
	)

	It("do not run a Job again that has a checksum", withWorkloads, func() {
		seed := config("batch/v1", "Job", `spec: {template: {metadata: {annotations: {kubebuilder-ssa/config-checksum: auto}},
  spec: {restartPolicy: Never, containers: [{name: seed, image: seed}]}}}`)
		Eventually(func() string {
			Expect(synced(seed)).To(Succeed())
			return readyMessage()
		}).Should(HavePrefix("Reconciled"))
		Expect(admin.Delete(ctx, get[batchv1.Job](), client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		Expect(overridden(apply.Overrides{Labels: map[string]string{"team": "a"}}, seed)).To(Succeed())
		Expect(exists[batchv1.Job]()).To(BeFalse())
	})

	It("give way to the builder's probe, if they are taken away while the child is restored from a backup", func() {
		probe := patchOf("Deployment", "spec: {template: {spec: {containers: [{name: web, livenessProbe: {exec: {command: [ok]}}}]}}}")
		Expect(overridden(probe, withProbe())).To(Succeed())
		restoreFromBackup(fetchParent(), fetch("apps/v1", "Deployment"))
		Expect(synced(withProbe())).To(Succeed())
		Expect(liveContainer().LivenessProbe.Exec).To(BeNil())
	})

	DescribeTable("that are at fault are named, and their child keeps its last state", func(text, message string) {
		Expect(overridden(patchOf("Deployment", sidecarPatch), deployment(), configMap(onlyA))).To(Succeed())
		before := get[appsv1.Deployment]()

		err := overridden(patchOf("Deployment", text), deployment(), service(80))
		Expect(readyMessage()).To(MatchRegexp(message))
		Expect(conditionOf(get[parent.Parent](), "Stalled").Status).To(BeEquivalentTo("True"))
		Expect(apply.Requeue(err)).To(Or(Equal(ctrl.Result{}), HaveField("RequeueAfter", BeNumerically(">", time.Minute))))
		Expect(get[appsv1.Deployment]()).To(Equal(before))
		Expect(exists[corev1.ConfigMap]() && exists[corev1.Service]()).To(BeTrue())

		Expect(synced(deployment(), service(80))).To(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Template.Spec.Containers).To(HaveLen(1))
		Expect(exists[corev1.ConfigMap]()).To(BeFalse())
	},
		Entry(nil, "spec: {", `^InvalidPatch.*Deployment .*patches\[0\] does not parse`),
		Entry(nil, "spec: {template: {spec: {hostPID: true}}}", `^InvalidPatch.*patches\[0\] is not allowed: it sets spec.template.spec.hostPID`),
		Entry(nil, "spec: {replicas: -1}", `^Invalid.*is refused by the server, perhaps for patches\[0\]`),
	)

	It("that match no child are named, and keep a child from being pruned", func() {
		Expect(synced(service(80), configMap(onlyA))).To(Succeed())
		Expect(apply.ReasonOf(overridden(patchOf("Service", "{}"), configMap(aAndB)))).To(Equal(apply.ReasonInvalidPatch))
		Expect(readyMessage()).To(ContainSubstring("patches[0] matches no child"))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(aAndB))
		Expect(exists[corev1.Service]()).To(BeTrue())
	})

	DescribeTable("that are at fault hold up no scale-up, unless there is a hold", func(text string) {
		pods := deployment()
		pods.Spec.WithReplicas(1)
		Expect(synced(pods)).To(Succeed())
		pods.Spec.WithReplicas(3)
		Expect(overridden(patchOf("Deployment", text), pods)).NotTo(Succeed())
		Expect(*get[appsv1.Deployment]().Spec.Replicas).To(BeEquivalentTo(3))

		annotate(owner, apply.HoldAnnotation, "test")
		pods.Spec.WithReplicas(5)
		_ = overridden(patchOf("Deployment", text), pods) // Under a hold, the server is not asked to refuse it.
		Expect(*get[appsv1.Deployment]().Spec.Replicas).To(BeEquivalentTo(3))
	}, Entry(nil, "spec: {"), Entry(nil, "spec: {minReadySeconds: -1}"))

	It("leave someone else's object alone, and one in another namespace", func() {
		Expect(admin.Create(ctx, manifest("v1", "ConfigMap", "{}"))).To(Succeed())
		children := []runtime.ApplyConfiguration{
			apply.With(configMap(onlyA), apply.FieldsOnly), apply.With(service(80).WithNamespace(newNamespace()), apply.OwnByLabel),
		}
		Expect(overridden(apply.Overrides{Labels: map[string]string{"team": "a"}}, children...)).To(Succeed())
		Expect(get[corev1.ConfigMap]().Labels).To(BeEmpty())
		Expect(overridden(patchOf("ConfigMap", "{}"), children...)).To(MatchError(ContainSubstring("AllowFieldsOnly")))
		Expect(overridden(patchOf("Service", "{}"), children...)).To(MatchError(ContainSubstring("AllowOtherNamespaces")))
	})

	It("that are at fault in some parents stop no upgrade of the others", withWorkloads, func() {
		f := newFleet(4)
		f.deploy(oldBuild)
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 4}))
		f.before = func(p *parent.Parent, writer *apply.Writer) bool {
			if p.Name != name {
				writer.Override(patchOf("Deployment", "spec: {"))
			}
			return true
		}
		f.deploy(build{sidecar: oldBuild.sidecar, setting: "new"})
		Eventually(progress).Should(Equal(counts{"Reconciled Applied": 1, "InvalidPatch Pending": 3}))
	})
})

var _ = It("Scale reports the pods of the marked workload, also while that cannot be written", withWorkloads, func() {
	pods := deployment()
	pods.Spec.WithReplicas(2)
	scale := func(overrides apply.Overrides) apply.Scale {
		writer := reconcile()
		writer.Override(overrides)
		_ = syncWith(writer, service(80), apply.With(pods, apply.ScaleTarget)) // Only the scale matters here.
		return writer.Scale()
	}
	expected := apply.Scale{Replicas: 2, Selector: "app.kubernetes.io/instance=app,app.kubernetes.io/name=web"}
	Eventually(scale).WithArguments(apply.Overrides{}).Should(Equal(expected))
	Expect(scale(patchOf("Deployment", "spec: {"))).To(Equal(expected))
})

func valueAt(apiVersion, kind, pointer string) content.Value {
	GinkgoHelper()
	obj := fetch(apiVersion, kind).Object
	path := must(content.ParsePointer(pointer)).Resolve(obj)
	if path == nil {
		return nil
	}
	return content.At(obj, path)
}
