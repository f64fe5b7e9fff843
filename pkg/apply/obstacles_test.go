package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

func withReplicas(count int32) *appsv1ac.DeploymentApplyConfiguration {
	desired := deployment()
	desired.Spec.WithReplicas(count)
	return desired
}

func scale(count int32) {
	GinkgoHelper()
	body := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: count}}
	Expect(admin.SubResource("scale").Update(ctx, get[appsv1.Deployment](),
		client.WithSubResourceBody(body), client.FieldOwner("autoscaler"))).To(Succeed())
}

func replicas() int32 { return *get[appsv1.Deployment]().Spec.Replicas }

var _ = Describe("The replica count", func() {
	It("is left to an autoscaler while it is not set", func() {
		applied(deployment())
		scale(7)
		Expect(applied(deployment())).To(Equal(apply.Unchanged))
		Expect(applied(deployment().WithLabels(onlyA))).To(Equal(apply.Configured))
		Expect(replicas()).To(BeEquivalentTo(7))
	})

	It("stays when it is unset, and can be set again without force", func() {
		applied(withReplicas(4))
		applied(deployment())
		Expect(replicas()).To(BeEquivalentTo(4))
		Expect(fieldsOf(get[appsv1.Deployment]())[string(us)]).NotTo(ContainSubstring("f:replicas"))

		must(reconcile().Apply(ctx, withReplicas(2)))
		Expect(replicas()).To(BeEquivalentTo(2))
	})
})

var _ = Describe("A port that someone edited", func() {
	DescribeTable("is repaired in a Service", func(change func(*corev1.ServicePort)) {
		applied(service(80))
		edit(func(s *corev1.Service) {
			change(&s.Spec.Ports[0])
			s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Name: "metrics", Port: 9090})
		})
		_, err := reconcile().Apply(ctx, service(80))
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonConflict))

		Expect(applied(service(80))).To(Equal(apply.Configured))
		Expect(get[corev1.Service]().Spec.Ports).To(ConsistOf(
			And(HaveField("Port", int32(80)), HaveField("Protocol", corev1.ProtocolTCP)), HaveField("Name", "metrics")))
	},
		Entry("by number", func(port *corev1.ServicePort) { port.Port = 81 }),
		Entry("by protocol", func(port *corev1.ServicePort) { port.Protocol = corev1.ProtocolUDP }),
	)

	It("is repaired in a container", func() {
		desired := deployment()
		containerOf(desired).WithPorts(corev1ac.ContainerPort().WithName("http").WithContainerPort(80))
		applied(desired)
		edit(func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Ports[0].ContainerPort = 81 })
		applied(desired)
		Expect(get[appsv1.Deployment]().Spec.Template.Spec.Containers[0].Ports).To(
			ConsistOf(HaveField("ContainerPort", int32(80))))
	})

	It("is not what a change of our own port looks like", func() {
		applied(service(80))
		applied(service(81))
		Expect(wire.Writes()).To(HaveLen(1))
	})
})

var _ = It("A Deployment goes from the default strategy to Recreate", func() {
	applied(deployment())
	desired := deployment()
	desired.Spec.WithStrategy(appsv1ac.DeploymentStrategy().WithType(appsv1.RecreateDeploymentStrategyType))
	applied(desired)
	Expect(get[appsv1.Deployment]().Spec.Strategy).To(Equal(appsv1.DeploymentStrategy{Type: "Recreate"}))

	edit(func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RollingUpdateDeploymentStrategyType })
	applied(desired)
	Expect(get[appsv1.Deployment]().Spec.Strategy).To(Equal(appsv1.DeploymentStrategy{Type: "Recreate"}))
})
