package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = Describe("Fields that exclude each other", func() {
	tcp := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}
	desired := func() *appsv1ac.DeploymentApplyConfiguration {
		d := withProbe()
		containerOf(d).WithEnv(corev1ac.EnvVar().WithName("MODE").WithValue("fast"))
		return d
	}

	It("ours are restored when someone swaps them, and their other fields stay", func() {
		applied(desired())
		editContainer(func(c *corev1.Container) {
			c.LivenessProbe.ProbeHandler, c.LivenessProbe.TimeoutSeconds = tcp, 9
			c.Env[0] = corev1.EnvVar{Name: "MODE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}
			c.Env = append(c.Env, corev1.EnvVar{Name: "THEIRS", Value: "kept"})
		})
		_, err := reconcile().Apply(ctx, desired())
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonConflict), "without force")

		Expect(applied(desired())).To(Equal(apply.Configured))
		Expect(liveContainer()).To(And(
			HaveField("LivenessProbe", And(HaveField("TCPSocket", BeNil()), HaveField("HTTPGet", Not(BeNil())), HaveField("TimeoutSeconds", int32(9)))),
			HaveField("Env", ConsistOf(corev1.EnvVar{Name: "MODE", Value: "fast"}, HaveField("Name", "THEIRS")))))
	})

	It("of a struct that someone put in the place of ours, only what is in the way goes", func() {
		limited := deployment()
		containerOf(limited).WithResources(corev1ac.ResourceRequirements().WithLimits(corev1.ResourceList{"cpu": resource.MustParse("1")}))
		applied(limited)
		editContainer(func(c *corev1.Container) {
			c.Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("8Gi")}}
		})
		applied(limited)
		Expect(liveContainer().Resources.Requests).To(And(HaveLen(1), HaveKey(corev1.ResourceMemory)))
	})

	It("the same rule serves a custom kind", func() {
		crd := newServerCRD(nil, `source: {type: object, maxProperties: 1, properties: {git: {type: string}, image: {type: string}}}`)
		fromGit := config(crd.at("v1"), serverKind, "spec: {source: {git: repo}}")
		applied(fromGit)
		Expect(admin.Patch(ctx, fetch(crd.at("v1"), serverKind), mergePatch("spec: {source: {git: null, image: web}}"))).To(Succeed())
		applied(fromGit)
		Expect(fetch(crd.at("v1"), serverKind).Object["spec"]).To(HaveKeyWithValue("source", ConsistOf("repo")))
	})

	DescribeTable("theirs stay, and are named, when it is our change that makes the object invalid",
		func(theirs func(*corev1.Container), ours func(*corev1ac.ContainerApplyConfiguration), field string) {
			applied(deployment())
			editContainer(func(c *corev1.Container) {
				theirs(c)
				c.WorkingDir = "/harmless"
			})
			before, changed := liveContainer(), deployment()
			ours(containerOf(changed))
			Expect(refused(changed, apply.ReasonInvalid)).To(MatchError(And(
				ContainSubstring(field+`, which "kubectl-edit" set`), Not(ContainSubstring("workingDir")))))
			Expect(liveContainer()).To(Equal(before))
		},
		Entry("beside it", func(c *corev1.Container) { c.LivenessProbe = &corev1.Probe{ProbeHandler: tcp} },
			func(c *corev1ac.ContainerApplyConfiguration) {
				c.LivenessProbe = containerOf(withProbe()).LivenessProbe
			}, ".livenessProbe.tcpSocket"),
		Entry("elsewhere", func(c *corev1.Container) { c.Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("2")} },
			func(c *corev1ac.ContainerApplyConfiguration) {
				c.WithResources(corev1ac.ResourceRequirements().WithLimits(corev1.ResourceList{"cpu": resource.MustParse("1")}))
			}, ".resources.requests"),
	)

	It("nobody is blamed for a value that is invalid by itself", func() {
		applied(deployment())
		editContainer(func(c *corev1.Container) { c.WorkingDir = "/harmless" })
		Expect(refused(withReplicas(-1), apply.ReasonInvalid)).NotTo(MatchError(ContainSubstring("kubectl-edit")))
	})
})
