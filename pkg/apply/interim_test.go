package apply_test

import (
	"bytes"
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

var interimManager = ownership.Policy{Manager: string(us)}.InterimManager()

// writeAhead changes the Deployment as the writer does while the rest of its change waits.
func writeAhead(patch string) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, get[appsv1.Deployment](), mergePatch(patch), client.FieldOwner(interimManager))).To(Succeed())
}

// dieBeforeApply restarts the operator between the change of ownership and the apply.
func dieBeforeApply(resource string, reconcileOnce func() error) {
	GinkgoHelper()
	wire.SetGate(func(request cluster.Request) error {
		if request.IsWrite() && strings.Contains(request.Path, "/"+resource+"/") && !bytes.Contains(request.Body, []byte("managedFields")) {
			return errors.New("the operator was killed")
		}
		return nil
	})
	Expect(reconcileOnce()).NotTo(Succeed())
	wire.SetGate(nil)
	restart()
}

func scaleTo(count int32) error {
	scaled := deployment()
	scaled.Spec.WithReplicas(count)
	return synced(scaled)
}

var _ = Describe("A field that went ahead of an upgrade", func() {
	const restarted = "spec: {template: {metadata: {annotations: {restartedAt: now}}}}"

	BeforeEach(func() { Expect(scaleTo(2)).To(Succeed()) })

	It("is undone, also after an apply that was cut short", func() {
		writeAhead("spec: {replicas: 1}")
		dieBeforeApply("deployments", func() error { return scaleTo(1) })
		Expect(scaleTo(2)).To(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
		Expect(events()).NotTo(ContainElement(HaveField("Reason", HavePrefix("Fields"))))
	})

	It("is removed when the change is taken back, though the builder never had it", func() {
		writeAhead("spec: {paused: true}")
		Expect(scaleTo(2)).To(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Paused).To(BeFalse())
		expectQuiet(func() error { return scaleTo(2) })
	})

	It("stays then if its removal would only restart the pods", func() {
		writeAhead(restarted)
		Expect(scaleTo(2)).To(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Template.Annotations).To(HaveKey("restartedAt"))
	})

	It("stays in a pod template whose rollout waits", func() {
		writeAhead(restarted)
		before := get[appsv1.Deployment]().Spec.Template
		pods := deployment()
		pods.Spec.WithReplicas(3).Template.WithAnnotations(map[string]string{"restartedAt": "now"})
		containerOf(pods).WithImage("web:2")
		Expect(readyAfter(job("a"), apply.With(pods, apply.RolloutAfter(job("a"))))).To(ContainSubstring("before its pods are replaced"))
		Expect(get[appsv1.Deployment]().Spec).To(And(HaveField("Replicas", HaveValue(BeEquivalentTo(3))), HaveField("Template", before)))
	})

	It("is left alone by another parent that has fields on the object", func() {
		writeAhead(restarted)
		owner = newParent("other")
		Expect(synced(apply.With(config("apps/v1", "Deployment", "metadata: {labels: {backup: daily}}"), apply.FieldsOnly))).To(Succeed())
		Expect(get[appsv1.Deployment]().Spec.Template.Annotations).To(HaveKey("restartedAt"))
	})
})

var _ = It("An edit to a restored child is repaired, also after an apply that was cut short", func() {
	Expect(synced(configMap(onlyA))).To(Succeed())
	edited := fetch("v1", "ConfigMap")
	edited.Object["data"] = map[string]any{"a": "edited"}
	Expect(admin.Update(ctx, edited)).To(Succeed())
	clearManagedFields(edited)
	Expect(admin.Apply(ctx, config("v1", "ConfigMap", "metadata: {labels: {c: d}}"), client.FieldOwner("person"))).To(Succeed())

	dieBeforeApply("configmaps", func() error { return synced(configMap(aAndB)) })
	Expect(synced(configMap(onlyA))).To(Succeed())
	Expect(get[corev1.ConfigMap]().Data).To(Equal(onlyA))
})
