package apply_test

import (
	"errors"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

var _ = Describe("Prune deletes nothing", func() {
	BeforeEach(func() { applied(deployment()) })
	expectKept := func(writer *apply.Writer) {
		GinkgoHelper()
		Expect(writer.Prune(ctx, &appsv1.Deployment{})).To(Succeed())
		Expect(exists[appsv1.Deployment]()).To(BeTrue())
	}

	It("that was passed to Keep, whose readiness still counts", func() {
		writer := reconcile()
		Expect(writer.Keep(ctx, appsv1ac.Deployment(name, ns))).To(HaveField("Object", BeAssignableToTypeOf(&appsv1.Deployment{})))
		Expect(writer.Keep(ctx, configMap(onlyA))).To(HaveField("Object", BeNil()))
		expectKept(writer)
		Expect(wire.Writes()).To(BeEmpty())
		Expect(*writer.Ready().Message).To(MatchRegexp(`^Deployment .* not available.*; ConfigMap .* does not exist yet$`))
	})

	It("after Keep was given no namespace", func() {
		writer := reconcile()
		Expect(writer.Keep(ctx, appsv1ac.Deployment(name, ""))).Error().To(MatchError(HaveSuffix("needs a namespace")))
		expectKept(writer)
	})

	It("that someone annotated", func() {
		edit(func(d *appsv1.Deployment) { d.Annotations["kubebuilder-ssa/prune"] = "disabled" })
		expectKept(reconcile())
	})

	It("that Helm is to keep, however that is spelt", func() {
		edit(func(d *appsv1.Deployment) { d.Annotations["helm.sh/resource-policy"] = " Keep " })
		expectKept(reconcile())
	})

	It("after an apply failed, and the log says so", func() {
		writer := reconcile()
		Expect(writer.Apply(ctx, service(0))).Error().To(HaveOccurred())
		logging, lines := logged()
		Expect(writer.Prune(logging, &appsv1.Deployment{})).To(Succeed())
		Expect(exists[appsv1.Deployment]()).To(BeTrue())
		Expect(*lines).To(ConsistOf(MatchRegexp(`Not pruned.*Deployment.*Service`)))
	})

	It("after a read failed, on which a child would have been built", func() {
		writer := reconcile()
		wire.SetGate(func(cluster.Request) error { return errors.New("timed out") })
		Expect(writer.Get(ctx, key(), &corev1.Secret{})).NotTo(Succeed())
		wire.SetGate(nil)
		expectKept(writer)
	})
})

var _ = It("A renamed Service whose node port is taken by the old one leaves the old one, and follows once that goes", func() {
	renamed := func(name string) error {
		desired := service(80).WithName(name)
		desired.Spec.WithType(corev1.ServiceTypeNodePort).Ports[0].WithNodePort(30080)
		writer := reconcile()
		_, err := writer.Apply(ctx, desired, force)
		return errors.Join(err, writer.Prune(ctx, &corev1.Service{}))
	}
	Expect(renamed(name)).To(Succeed())
	Expect(renamed("new")).To(MatchError(ContainSubstring("already allocated")))
	Expect(admin.Delete(ctx, get[corev1.Service]())).To(Succeed())
	Expect(renamed("new")).To(Succeed())
})

var _ = It("A pruning that a policy refuses is returned as an error, and so backs off", func() {
	Expect(synced(configMap(onlyA))).To(Succeed())
	denyBy("DELETE", "configmaps", "'it stays'", func() error { return admin.Delete(ctx, get[corev1.ConfigMap](), client.DryRunAll) })
	result, err := apply.Requeue(synced())
	Expect(err).To(MatchError(ContainSubstring("it stays")))
	Expect(result).To(BeZero())
})

var _ = It("A refusal is tried again once another child has changed", func() {
	var hasSibling atomic.Bool
	admit("Validating", "secrets", manifest("v1", "Secret", "{}"), func(_ *admissionv1.AdmissionRequest, reply *admissionv1.AdmissionResponse) {
		reply.Allowed, reply.Result = hasSibling.Load(), &metav1.Status{Code: 422, Reason: metav1.StatusReasonInvalid, Message: "needs a ConfigMap"}
	})
	_ = refused(corev1ac.Secret(name, ns), apply.ReasonInvalid)
	applied(configMap(onlyA))
	hasSibling.Store(true)
	Expect(applied(corev1ac.Secret(name, ns))).To(Equal(apply.Created))
})

var _ = DescribeTable("A child that has lost its label is pruned", func(isRestarted bool) {
	Expect(reconciled(configMap(onlyA))).To(Succeed())
	edit(func(c *corev1.ConfigMap) { delete(c.Labels, apply.ParentLabel) })
	if isRestarted {
		restart()
	}
	Expect(reconcile().Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
	Expect(exists[corev1.ConfigMap]()).To(BeFalse())
}, Entry("by the operator that made it", false), Entry("by the next leader", true))
