package e2e

import (
	"io"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

var _ = Describe("An operator with overrides and a scale", Ordered, func() {
	const (
		usersPage = "docs/customizing.md"
		kinds     = "configmaps,secrets,services,statefulsets"
		create    = "kubebuilder-ssa create api --group data --version v1 --kind Database --resource --controller --make=false --ssa " +
			"--owns StatefulSet,Service,Service=headless,ConfigMap,Secret,PersistentVolumeClaim --overrides --scale"
	)
	var (
		w      *world
		orders *unstructured.Unstructured
	)
	kubectl := func(line string) string {
		return w.run(cluster.Tool("kubectl") + strings.TrimPrefix(strings.TrimSpace(line), "kubectl"))
	}
	awaitRest := func() {
		GinkgoHelper()
		Eventually(w.conditions(orders)).Should(MatchRegexp(`^Ready=True .*\nUpToDate=True .*$`))
		w.awaitQuiet()
	}
	change := func(spec string) {
		GinkgoHelper()
		w.patch(orders, spec)
		awaitRest()
	}
	pods := func() corev1.PodSpec { return must(child[appsv1.StatefulSet](w, orders)()).Spec.Template.Spec }

	BeforeAll(func() {
		f := initialized()
		f.run(create)
		w = f.deploy()
		w.Env = []string{"KUBECONFIG=" + w.server.Kubeconfig, "KUBECACHEDIR=" + emptyFolder().Dir}
		DeferCleanup(must(w.server.StartWorkloads(io.Discard)))
		Expect(w.operator.Start()).To(Succeed())
		orders = w.createFrom("config/samples/data_v1_database.yaml", "orders")
		awaitRest()
	})

	It("follows the users' page, and its children end as they began", func() {
		before, examples := w.releaseOf("orders", kinds), blocks(usersPage, "yaml")
		Expect(before).To(HaveLen(5))

		change(examples[0])
		Expect(w.releaseOf("orders", kinds)).To(HaveEach(HaveKeyWithValue("metadata", HaveKey("cost-centre"))))
		Expect(child[appsv1.StatefulSet](w, orders)()).To(HaveField("Generation", BeEquivalentTo(1)))

		change(examples[1])
		Expect(child[corev1.Service](w, orders)()).To(HaveField("Annotations", HaveKey("example.com/internal")))
		Expect(pods().Containers).To(HaveExactElements(HaveField("ReadinessProbe.Exec", Not(BeNil())), HaveField("Name", "logs")))

		change(examples[2])
		Expect(pods().Tolerations).To(HaveLen(1))

		w.patch(orders, `spec: {patches: [{target: {kind: StatefulSet}, patch: "spec: {template: {spec: {hostPID: true}}}"}]}`)
		Eventually(w.conditions(orders)).Should(ContainSubstring("Ready=False InvalidPatch: StatefulSet default/orders: patches[0] is not allowed"))
		w.awaitQuiet()
		Expect(pods().Tolerations).To(HaveLen(1))

		change("spec: {commonMetadata: null, patches: null}")
		Expect(w.releaseOf("orders", kinds)).To(Equal(before))
		Expect(child[corev1.Service](w, orders)()).To(HaveField("Annotations", HaveLen(1))) // That is the fingerprint.
	})

	It("leaves a selector to another tool, and is scaled by kubectl", func() {
		commands := blocks(usersPage, "sh")
		kubectl(commands[0])
		awaitRest()
		w.operator.Reset()
		service := must(child[corev1.Service](w, orders)())
		w.patch(service, "spec: {selector: {rollouts-pod-template-hash: abc}}")
		awaitRest()
		Expect(w.operator.Writes()).To(BeEmpty())

		kubectl(commands[1])
		awaitRest()
		scale := &autoscalingv1.Scale{}
		Expect(yaml.Unmarshal([]byte(kubectl("kubectl get database orders --subresource=scale -o=yaml")), scale)).To(Succeed())
		Expect(scale.Status.Replicas).To(BeEquivalentTo(3))
		Expect(strings.Fields(kubectl("kubectl get pods -o=name -l " + scale.Status.Selector))).To(HaveLen(3))
		Expect(w.operator.Requests()).NotTo(ContainElement(HaveField("Status", http.StatusForbidden)))
	})

	It("has the code that the authors' page shows, and its golden file has the patches", func() {
		code := w.read("api/v1/database_types.go") + w.read("internal/controller/database_controller.go")
		for line := range strings.Lines(strings.Join(blocks("docs/overrides.md", "go"), "")) {
			if !strings.Contains(line, "apply.Ignore") {
				Expect(code).To(ContainSubstring(strings.TrimSpace(line)))
			}
		}
		const sample = "config/samples/data_v1_database.yaml"
		w.write(sample, w.read(sample)+strings.TrimPrefix(blocks(usersPage, "yaml")[2], "spec:\n"))
		w.run("make golden")
		Expect(w.read("internal/controller/testdata/database/data_v1_database.yaml")).To(ContainSubstring("key: dedicated"))
	})

	It("keeps its fields when its types are scaffolded again", func() {
		types := w.read("api/v1/database_types.go")
		w.run("kubebuilder-ssa create api --group data --version v1 --kind Database --resource --controller=false --force --make=false")
		Expect(w.read("api/v1/database_types.go")).To(Equal(types))
	})
})

var _ = It("A chart keeps its own names beside --overrides, and its count is the one that --scale sets", func() {
	f := initialized()
	f.Env = []string{withTools()}
	f.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
	f.write("chart/values.yaml", "{patches: none, server: {replicas: 2}}")
	f.write("chart/templates/web.yaml", `apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  replicas: {{ .Values.server.replicas }}
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata: {labels: {app: "{{ .Release.Name }}"}}
    spec: {containers: [{name: web, image: web, args: ["{{ .Values.patches }}"]}]}
`)
	Expect(f.run(createWeb + " --chart chart --expose patches,server.replicas --overrides --scale")).To(And(
		ContainSubstring("is spec.childPatches"), ContainSubstring("--scale sets spec.server.replicas"), ContainSubstring("2 of 2 keys are exact")))
	f.run("make manifests generate")
	f.run("go vet ./...")

	server := must(cluster.Start(f.Path("config/crd/bases")))
	DeferCleanup(server.Stop)
	f.Env = []string{"KUBECONFIG=" + server.Kubeconfig, "KUBECACHEDIR=" + emptyFolder().Dir}
	f.write("bin/web.yaml", "{apiVersion: apps.example.com/v1, kind: Web, metadata: {name: web}, spec: {patches: all, childPatches: []}}")
	f.run(cluster.Tool("kubectl") + " create -f bin/web.yaml")
	Expect(f.run(cluster.Tool("kubectl") + " get web web --subresource=scale -o=jsonpath={.spec.replicas}")).To(Equal("2"))
})
