package apply_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = Describe("AutoFSGroup", withWorkloads, func() {
	const assigned int64 = 1000670000
	withGroup := func(count int32) runtime.ApplyConfiguration {
		set := database("db", "1Gi")
		set.Spec.WithReplicas(count).Template.Spec.WithSecurityContext(corev1ac.PodSecurityContext().WithFSGroup(apply.AutoFSGroup))
		set.Spec.Template.Spec.Containers[0].WithVolumeMounts(corev1ac.VolumeMount().WithName("data").WithMountPath("/data"))
		return set
	}
	// assignGroup does as OpenShift's restricted policy does.
	assignGroup := func() {
		probe := manifest("v1", "Pod", "spec: {containers: [{name: a, image: a}]}")
		admit("Mutating", "pods", probe, func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
			var pod corev1.Pod
			Expect(json.Unmarshal(request.Object.Raw, &pod)).To(Succeed())
			response.Allowed = ptr.Deref(pod.Spec.SecurityContext.FSGroup, assigned) == assigned
			if response.Allowed {
				response.PatchType = ptr.To(admissionv1.PatchTypeJSONPatch)
				response.Patch = []byte(`[{"op": "add", "path": "/spec/securityContext/fsGroup", "value": 1000670000}]`)
			}
		})
	}
	haveGroup := func(group int64) OmegaMatcher {
		return HaveEach(HaveField("Spec.SecurityContext.FSGroup", HaveValue(Equal(group))))
	}
	BeforeEach(func() {
		runAs(limitedTo(mayWrite("statefulsets, jobs, configmaps"), may("list, create, delete", "pods")))
	})

	It("gives the pods a group, and keeps it when a policy comes later", func() {
		becomes("Reconciled", withGroup(2))
		Expect(pods()).To(haveGroup(apply.AutoFSGroup))
		before := get[appsv1.StatefulSet]().Spec.Template
		assignGroup()
		restart()
		applied(withGroup(1))
		Expect(get[appsv1.StatefulSet]().Spec.Template).To(Equal(before))
	})

	It("leaves the group to a policy that assigns it, and does not ask again", func() {
		assignGroup()
		becomes("Reconciled", withGroup(2))
		Expect(pods()).To(haveGroup(assigned))
		restart()
		readyAfter(withGroup(2))
		Expect(wire.Requests()).NotTo(ContainElement(HaveField("Method", Not(Equal("GET")))))
	})
})
