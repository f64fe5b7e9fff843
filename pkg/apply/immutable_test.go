package apply_test

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	schedulingv1ac "k8s.io/client-go/applyconfigurations/scheduling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

func replacing(child runtime.ApplyConfiguration) runtime.ApplyConfiguration {
	return apply.With(child, apply.ReplaceIfImmutable)
}

func claim(size string, class ...string) *corev1ac.PersistentVolumeClaimApplyConfiguration {
	spec := corev1ac.PersistentVolumeClaimSpec().WithAccessModes(corev1.ReadWriteOnce).
		WithResources(corev1ac.VolumeResourceRequirements().WithRequests(corev1.ResourceList{"storage": resource.MustParse(size)}))
	for _, class := range class {
		spec.WithStorageClassName(class)
	}
	return corev1ac.PersistentVolumeClaim(name, ns).WithSpec(spec)
}

var _ = Describe("ReplaceIfImmutable", func() {
	noDelete := Not(ContainElement(HaveField("Method", http.MethodDelete)))
	binding := func(role string) runtime.ApplyConfiguration {
		return replacing(config("rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {kind: Role, name: "+role+"}"))
	}
	pod := func(command, cpu string) runtime.ApplyConfiguration {
		return replacing(config("v1", "Pod", "spec: {containers: [{name: a, image: a, command: ["+command+"], resources: {requests: {cpu: "+cpu+"}}}]}"))
	}

	It("never deletes a claim to shrink it, whatever its name", withWorkloads, func() {
		logs := func(size string) runtime.ApplyConfiguration { return replacing(claim(size).WithName("immutable-logs")) }
		Eventually(func() string { return readyAfter(logs("2Gi")) }).Should(HavePrefix("Reconciled"))
		_ = refused(logs("1Gi"), apply.ReasonInvalid)
		Expect(wire.Writes()).To(noDelete)
	})

	It("knows an immutable field whatever the server's words are", func() {
		priority := func(value int32) runtime.ApplyConfiguration {
			return apply.With(schedulingv1ac.PriorityClass(ns).WithValue(value), apply.OwnByLabel, apply.ReplaceIfImmutable)
		}
		applied(priority(1))
		Expect(applied(priority(2))).To(Equal(apply.Created))
	})

	It("does not get round a policy that forbids a change", func() {
		applied(configMap(onlyA))
		denyBy("UPDATE", "configmaps", "'this is immutable during the freeze'", func() error {
			return admin.Patch(ctx, get[corev1.ConfigMap](), mergePatch("data: {c: d}"), client.DryRunAll)
		})
		_ = refused(replacing(configMap(aAndB)), apply.ReasonInvalid)
		Expect(wire.Writes()).To(noDelete)
	})

	It("replaces a Service that has a fixed node port", func() {
		balancer := func(class string) runtime.ApplyConfiguration {
			return replacing(config("v1", "Service", "spec: {type: LoadBalancer, loadBalancerClass: example.com/"+class+", ports: [{port: 80, nodePort: 30081}]}"))
		}
		applied(balancer("a"))
		Expect(applied(balancer("b"))).To(Equal(apply.Created))
		Expect(get[corev1.Service]().Spec.Ports).To(ConsistOf(HaveField("NodePort", int32(30081))))
	})

	It("replaces a child at its quota, unless the new one would not fit", withWorkloads, func() {
		Expect(admin.Create(ctx, manifest("v1", "ResourceQuota", "spec: {hard: {pods: 1, requests.cpu: 1}}"))).To(Succeed())
		Eventually(get[corev1.ResourceQuota]).Should(HaveField("Status.Used", HaveLen(2)))
		applied(pod("a", "1"))
		Expect(refused(pod("b", "2"), apply.ReasonFailed)).To(MatchError(ContainSubstring("exceeded quota")))
		Expect(wire.Writes()).To(noDelete)
		Eventually(func() error { return applyAll(reconcile(), pod("b", "1")) }).WithTimeout(10 * time.Second).Should(Succeed())
	})

	It("deletes nothing if the role would not let it make the child again", func() {
		applied(binding("a"))
		runAs(limitedTo(may("list, watch, create, patch, delete", "rolebindings"), may("bind", "roles")))
		Expect(refused(binding("b"), apply.ReasonFailed)).To(MatchError(ContainSubstring("cannot get")))
		Expect(wire.Writes()).To(noDelete)
	})

	It("is what a Service needs to stop being headless", func() {
		headless := service(80)
		headless.Spec.WithClusterIP(corev1.ClusterIPNone)
		applied(headless)
		Expect(refused(service(80), apply.ReasonInvalid)).To(MatchError(ContainSubstring("spec.clusterIP")))
		Expect(applied(replacing(service(80)))).To(Equal(apply.Created))
		Expect(get[corev1.Service]().Spec.ClusterIP).To(HavePrefix("10."))
	})
})
