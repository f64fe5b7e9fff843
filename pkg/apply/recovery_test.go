package apply_test

import (
	"fmt"
	"net/http"
	"path"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
)

// servers is a StatefulSet of three members, each with a sidecar and no volume.
func servers(image string) *appsv1ac.StatefulSetApplyConfiguration {
	set := database(image, "1Gi")
	set.Spec.VolumeClaimTemplates = nil
	set.Spec.WithReplicas(3).Template.Spec.WithContainers(corev1ac.Container().WithName("sidecar").WithImage("sidecar"))
	return set
}

func ofServers() *rest.Config {
	return limitedTo(mayWrite("statefulsets, deployments, configmaps, services"), may("list, delete", "pods"), may("create", "pods/eviction"), may("list", "events"))
}

// The states of a container.
const (
	works    = "ready: true, restartCount: 0, state: {running: {}}"
	recovers = "ready: false, restartCount: 0, state: {running: {}}"
	crashes  = "ready: false, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, reason: Error}}"
)

// setMember gives a member's two containers their states.
func setMember(ordinal int, main, sidecar string) {
	GinkgoHelper()
	ready := "False"
	if main == works && sidecar == works {
		ready = "True"
	}
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name = ns, fmt.Sprintf("%s-%d", name, ordinal)
	Expect(admin.Status().Patch(ctx, pod, mergePatch(fmt.Sprintf(`status: {conditions: [{type: Ready, status: %q}],
  containerStatuses: [{name: db, image: a, imageID: a, %s}, {name: sidecar, image: a, imageID: a, %s}]}`, ready, main, sidecar)))).To(Succeed())
}

// takenDown returns the pods that the operator has deleted or evicted, in order.
func takenDown() (names []string) {
	for _, request := range wire.Writes() {
		switch {
		case request.Status >= http.StatusBadRequest:
		case path.Base(request.Path) == "eviction":
			names = append(names, path.Base(path.Dir(request.Path)))
		case request.Method == http.MethodDelete:
			names = append(names, path.Base(request.Path))
		}
	}
	return names
}

var _ = Describe("The recovery of a StatefulSet", withWorkloads, func() {
	// start runs an operator whose StatefulSet follows from the parent's image.
	start := func(shape func(set *appsv1ac.StatefulSetApplyConfiguration, image string)) {
		GinkgoHelper()
		runOperator(ofServers(), func(image string) []runtime.ApplyConfiguration {
			set := servers(image)
			shape(set, image)
			return []runtime.ApplyConfiguration{set}
		})
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
	}
	plain := func(*appsv1ac.StatefulSetApplyConfiguration, string) {}

	It("takes down one working member at a time, when all sidecars crash", func() {
		start(plain)
		for ordinal := range 3 {
			setMember(ordinal, works, crashes)
		}
		Eventually(readyMessage).Should(HavePrefix("CrashLoopBackOff"))
		setImage(node.SlowImage)
		Eventually(images).Should(ContainElement(node.SlowImage))
		Consistently(takenDown, 3*time.Second).Should(Equal([]string{"app-0"}))

		setMember(0, works, works)
		Eventually(takenDown).Should(Equal([]string{"app-0", "app-1"}))
	})

	It("deletes no pod that Kubernetes would not make again", func() {
		start(plain)
		setMember(0, recovers, works)
		setMember(1, crashes, works)
		setImage("newer")
		Eventually(readyMessage).Should(ContainSubstring("Pod app-0 has an earlier template"))
		Consistently(takenDown, 3*time.Second).Should(BeEmpty())

		setMember(0, works, works)
		Eventually(images).Should(Equal([]string{"newer", "newer", "newer"}))
	})

	It("replaces a pod that cannot start under OnDelete, and no other", func() {
		start(func(set *appsv1ac.StatefulSetApplyConfiguration, _ string) {
			set.Spec.WithUpdateStrategy(appsv1ac.StatefulSetUpdateStrategy().WithType(appsv1.OnDeleteStatefulSetStrategyType))
		})
		setImage(node.MissingImage)
		Eventually(get[appsv1.StatefulSet]).Should(HaveField("Status.ObservedGeneration", int64(2)))
		Expect(admin.Delete(ctx, &pods()[2])).To(Succeed())
		Eventually(readyMessage).Should(HavePrefix("ImagePullBackOff"))
		setImage("corrected")
		Eventually(images).Should(Equal([]string{"web", "web", "corrected"}))
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
	})

	It("replaces a pod that never becomes ready, once its template is taken back", func() {
		start(plain)
		setImage(node.SlowImage)
		Eventually(pods).Should(ContainElement(HaveField("Status.ContainerStatuses", ContainElement(HaveField("Image", node.SlowImage)))))
		setImage("web")
		Eventually(images).Should(Equal([]string{"web", "web", "web"}))
		Expect(takenDown()).To(Equal([]string{"app-2"}))
	})

	It("names a volume that cannot be mounted, replaces its pod, and then makes no request", func() {
		start(func(set *appsv1ac.StatefulSetApplyConfiguration, image string) {
			if image == "mistaken" {
				set.Spec.Template.Spec.WithVolumes(corev1ac.Volume().WithName("settings").WithConfigMap(corev1ac.ConfigMapVolumeSource().WithName("absent")))
			}
		})
		setImage("mistaken")
		Eventually(readyMessage).Should(MatchRegexp(`^FailedMount: .*Pod app-2 .*configmap "absent" not found`))
		setImage("corrected")
		Eventually(images).Should(Equal([]string{"corrected", "corrected", "corrected"}))
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
		Expect(wire.OpenWatches()).NotTo(ContainElement(HaveField("Path", Or(HaveSuffix("/pods"), HaveSuffix("/events")))))

		wire.Reset()
		Consistently(wire.Requests, 3*time.Second).ShouldNot(ContainElement(HaveField("Method", http.MethodGet)))
	})

	It("names a quota that refuses its pods", func() {
		quota := manifest("v1", "ResourceQuota", "spec: {hard: {pods: 1}}")
		Expect(admin.Create(ctx, quota)).To(Succeed())
		runOperator(ofServers(), func(image string) []runtime.ApplyConfiguration { return []runtime.ApplyConfiguration{servers(image)} })
		Eventually(readyMessage).Should(MatchRegexp(`^FailedCreate: .*app-1.*exceeded quota`))
		Expect(admin.Delete(ctx, quota)).To(Succeed())
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
	})

	It("keeps the reason of a crash loop in each of its phases", func() {
		const lastExit = "restartCount: 5, lastState: {terminated: {exitCode: 1, reason: Error}}"
		start(plain)
		setMember(2, crashes, works)
		Eventually(readyMessage).Should(HavePrefix("CrashLoopBackOff"))
		message := readyMessage()
		running := fmt.Sprintf("state: {running: {startedAt: %q}}, %s", time.Now().UTC().Format(time.RFC3339), lastExit)
		setMember(2, "ready: true, "+running, works)
		Expect(admin.Status().Patch(ctx, &pods()[2], mergePatch(`status: {conditions: [{type: Ready, status: "True"}]}`))).To(Succeed())
		Consistently(readyMessage, time.Second).Should(Equal(message))
		setMember(2, "ready: false, state: {terminated: {exitCode: 1, reason: Error}}, "+lastExit, works)
		Consistently(readyMessage, time.Second).Should(Equal(message))

		setMember(2, works, works)
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
	})
})
