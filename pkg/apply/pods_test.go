package apply_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
)

var _ = DescribeTableSubtree("While a rollout is stuck", withWorkloads, func(podRights string) {
	state := func(children ...runtime.ApplyConfiguration) func() string {
		return func() string {
			_ = synced(children...) // The condition shows any error.
			return readyMessage()
		}
	}
	stuck := Or(HavePrefix("ImagePullBackOff"), ContainSubstring("may not list pods"))
	BeforeEach(func() {
		runAs(limitedTo(mayWrite("deployments, statefulsets, configmaps, services"), may(podRights, "pods")))
	})

	It("the ConfigMap that the working pods need is kept, and is pruned once they are gone", func() {
		children := func(configMapName, image string) []runtime.ApplyConfiguration {
			d := deployment()
			containerOf(d).WithImage(image).WithEnvFrom(mounting(configMapName))
			return []runtime.ApplyConfiguration{configMap(onlyA).WithName(configMapName), d}
		}
		Eventually(state(children(name, "web")...)).Should(HavePrefix("Reconciled"))
		Eventually(state(children("renamed", node.MissingImage)...)).Should(stuck)
		Consistently(state(children("renamed", node.MissingImage)...), time.Second).Should(stuck)
		Expect(exists[corev1.ConfigMap]()).To(BeTrue())

		Eventually(func() bool {
			state(children("renamed", "web")...)()
			return exists[corev1.ConfigMap]()
		}).Should(BeFalse())
	})

	It("a Service's selector waits for the pods to get its new label, and all else in it does not", func() {
		children := func(tier, image, primary string, port int32) []runtime.ApplyConfiguration {
			set, front := database(image, "1Gi"), service(port)
			front.Spec.WithSelector(onlyA).WithSelector(map[string]string{appsv1.StatefulSetPodNameLabel: primary})
			if tier != "" {
				set.Spec.Template.WithLabels(map[string]string{"tier": tier})
				front.Spec.WithSelector(map[string]string{"tier": tier})
			}
			return []runtime.ApplyConfiguration{front, set}
		}
		Eventually(state(children("", "db", "app-1", 80)...)).Should(HavePrefix("Reconciled"))
		Eventually(state(children("data", node.MissingImage, "app-0", 81)...)).Should(stuck)
		Expect(get[corev1.Service]().Spec).To(And(HaveField("Ports", ConsistOf(HaveField("Port", int32(81)))),
			HaveField("Selector", map[string]string{"a": "1", appsv1.StatefulSetPodNameLabel: "app-0"})))

		state(children("data", "db", "app-0", 81)...)()
		Expect(client.IgnoreNotFound(admin.Delete(ctx, &pods()[1]))).To(Succeed())
		Eventually(func() map[string]string {
			state(children("data", "db", "app-0", 81)...)()
			return get[corev1.Service]().Spec.Selector
		}).Should(HaveKey("tier"))
	})
}, Entry("and the operator may list pods", "list, delete"), Entry("and it may not", "get"))
