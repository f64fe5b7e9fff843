package apply_test

import (
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

var _ = Describe("A workload that refers to a ConfigMap", func() {
	// roll applies both as the scaffold does, and a Service that refers to neither.
	roll := func(data map[string]string) (*apply.Writer, error) {
		workload := deployment()
		workload.Spec.Template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: apply.Checksum(data)})
		containerOf(workload).WithEnvFrom(corev1ac.EnvFromSource().WithConfigMapRef(corev1ac.ConfigMapEnvSource().WithName(name)))
		writer := reconcile()
		_, configErr := writer.Apply(ctx, configMap(data), force)
		_, workloadErr := writer.Apply(ctx, workload, force)
		must(writer.Apply(ctx, service(int32(80+len(data))), force))
		return writer, errors.Join(configErr, workloadErr)
	}
	checksum := func() string { return get[appsv1.Deployment]().Spec.Template.Annotations[apply.ChecksumAnnotation] }
	BeforeEach(func() { must(roll(onlyA)) })

	It("does not wait for one that is being deleted, and is as it should be", func() {
		edit(func(c *corev1.ConfigMap) { c.Finalizers = []string{"example.com/in-use"} })
		Expect(admin.Delete(ctx, get[corev1.ConfigMap]())).To(Succeed())
		Expect(admin.Delete(ctx, get[appsv1.Deployment]())).To(Succeed())
		must(roll(onlyA))
	})

	DescribeTable("waits while that cannot be written", func(data map[string]string, block func() (unblock func())) {
		unblock := block()
		writer, err := roll(data)
		Expect(checksum()).To(Equal(apply.Checksum(onlyA)))
		Expect(writer.Ready(err)).To(And(HaveField("Status", HaveValue(Equal(metav1.ConditionFalse))),
			HaveField("Message", HaveValue(MatchRegexp(`Deployment \S+ waits for ConfigMap`)))))

		unblock()
		must(roll(aAndB))
		Expect(checksum()).To(Equal(apply.Checksum(aAndB)))
	},
		Entry("for an invalid key", map[string]string{"not a key": ""}, func() func() { return func() {} }),
		Entry("for a stuck finalizer", aAndB, func() func() {
			edit(func(c *corev1.ConfigMap) { c.Finalizers = []string{"example.com/stuck"} })
			Expect(admin.Delete(ctx, get[corev1.ConfigMap]())).To(Succeed())
			return func() { edit(func(c *corev1.ConfigMap) { c.Finalizers = nil }) }
		}),
		Entry("for a failing request", aAndB, func() func() {
			wire.SetGate(func(request cluster.Request) error {
				if request.IsWrite() && strings.Contains(request.Path, "/configmaps/") {
					return errors.New("forbidden")
				}
				return nil
			})
			return func() { wire.SetGate(nil) }
		}),
	)
})
