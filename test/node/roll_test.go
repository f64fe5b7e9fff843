package node

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// guestProgram is a pod that runs one of the programs in the guest's /test. Its annotation "stop" is in the file /pod/stop.
func guestProgram(name, ofPod, ofContainer string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s,
  volumes: [{name: test, hostPath: {path: /test}}, {name: pod, downwardAPI: {items: [{path: stop, fieldRef: {fieldPath: "metadata.annotations['stop']"}}]}}],
  containers: [{name: main, image: %q, volumeMounts: [{name: test, mountPath: /test}, {name: pod, mountPath: /pod}],
    terminationMessagePolicy: FallbackToLogsOnError, %s}]}}`, name, ofPod, deafImage, ofContainer)
}

var _ = Describe("The stateful operator of the manual", func() {
	members := func() []string {
		return strings.Fields(kubectl("get pods -l app.kubernetes.io/name=cache -o jsonpath={.items[*].metadata.uid}"))
	}

	It("restarts each member with a switch-over, and loses no write", func() {
		kubectl("create -f -", string(must(os.ReadFile(cache.Path("config/rbac/role.yaml")))))
		kubectl("create clusterrolebinding manager-role --clusterrole manager-role --user manager-role")
		DeferCleanup(func() {
			kubectl("delete clusterrole/manager-role clusterrolebinding/manager-role pod/operator caches/sessions")
		})
		// Only the guest's own address reaches the API server.
		kubectl("create -f -", guestProgram("operator", "hostNetwork: true", "command: [/test/manager, --kubeconfig, /test/operator.kubeconfig]"),
			fmt.Sprintf("{apiVersion: data.example.com/v1, kind: Cache, metadata: {name: sessions}, spec: {image: %q, replicas: 3, storage: 1Gi}}", redisImage))
		awaitRest("Cache")
		kubectl("create -f -", guestProgram("client", "restartPolicy: Never", "command: [/test/client, 'sessions:6379', /pod/stop], envFrom: [{secretRef: {name: sessions}}]"))
		Eventually(podNamed).WithArguments("client").Should(HaveField("Status.Phase", corev1.PodRunning))
		Eventually(redis).WithArguments("sessions", "EXISTS written").Should(Equal("1"))

		before := members()
		kubectl("rollout restart statefulset/sessions")
		Eventually(members).Should(And(HaveLen(3), Not(ContainElement(BeElementOf(before)))))
		awaitRest("Cache")
		Expect(parentsOf("Cache")[0].Status.Primary).NotTo(Equal("sessions-0"))
		Expect(redis("sessions", "ROLE")).To(HavePrefix("slave"))

		kubectl("annotate pod/client stop=now")
		var report struct {
			Acknowledged, Lost int
			LongestPause       time.Duration
		}
		Expect(json.Unmarshal([]byte(outputOf("client")), &report)).To(Succeed())
		AddReportEntry("the client", fmt.Sprintf("%+v", report))
		Expect(report.Acknowledged).To(BeNumerically(">", 100))
		Expect(report.Lost).To(BeZero())
	})
})
