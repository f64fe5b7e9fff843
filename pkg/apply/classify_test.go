package apply_test

import (
	"bytes"
	"errors"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = Describe("When the server refuses", func() {
	deny := func(status func(*admissionv1.AdmissionRequest) *metav1.Status) {
		admit("Validating", "configmaps", manifest("v1", "ConfigMap", "{}"), func(req *admissionv1.AdmissionRequest, reply *admissionv1.AdmissionResponse) {
			reply.Result = status(req)
			reply.Allowed = reply.Result == nil
		})
	}

	DescribeTable("with a webhook's 409, that is in the condition, and backed off", func(status metav1.Status) {
		applied(configMap(onlyA).WithName("there"))
		deny(func(*admissionv1.AdmissionRequest) *metav1.Status { return &status })
		for _, child := range []string{"there", "new"} {
			writer := reconcile()
			_, err := writer.Apply(ctx, configMap(aAndB).WithName(child), force)
			Expect(apply.Requeue(err)).Error().To(MatchError(ContainSubstring("frozen")))
			must(writer.Status().Apply(ctx, owner.WithConditions(writer.Ready(err))))
			Expect(conditions()[0].Message).To(ContainSubstring("frozen"))
		}
	},
		Entry("by its code", metav1.Status{Code: http.StatusConflict, Message: "frozen"}),
		Entry("in the server's own form", apierrors.NewConflict(corev1.Resource("configmaps"), "there", errors.New("frozen")).ErrStatus),
	)

	It("a patch with a 404 that is about another object, such as a binding's role, that is in the condition", func() {
		applied(configMap(onlyA))
		deny(func(*admissionv1.AdmissionRequest) *metav1.Status {
			return &apierrors.NewNotFound(corev1.Resource("configmaps"), name).ErrStatus
		})
		_, err := reconcile().Apply(ctx, apply.With(configMap(onlyA), apply.Retain), force)
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonFailed))
	})

	It("a create that carries a resourceVersion, as some aggregated APIs do, the child is still made", func() {
		deny(func(req *admissionv1.AdmissionRequest) *metav1.Status {
			if req.Operation == admissionv1.Create && bytes.Contains(req.Object.Raw, []byte(`"resourceVersion"`)) {
				return &metav1.Status{Code: http.StatusBadRequest, Message: "Metadata.ResourceVersion must not be set for a Create request"}
			}
			return nil
		})
		Expect(applied(configMap(onlyA))).To(Equal(apply.Created))
	})

	It("an unknown field of a built-in kind, the cluster is said to be too old", func() {
		_, err := reconcile().Apply(ctx, config("v1", "ConfigMap", "fromTheFuture: true"))
		Expect(err).To(MatchError(And(MatchRegexp(`cluster is too old.*fromTheFuture`), Not(ContainSubstring("CRD")))))
	})

	It("a create because the parent's namespace is being deleted, all is quiet", func() {
		other := applier.For(operator, newParent("other"), us)
		Expect(admin.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}})).To(Succeed())
		Eventually(func() error { return admin.Create(ctx, manifest("v1", "ConfigMap", "{}"), client.DryRunAll) }).ShouldNot(Succeed())
		for _, writer := range []*apply.Writer{reconcile(), other} {
			_, first := writer.Apply(ctx, configMap(onlyA))
			_, second := writer.Apply(ctx, service(80))
			Expect(apply.Requeue(first, second)).To(BeZero())
		}
		Expect(wire.Writes()).To(HaveLen(1))
	})
})
