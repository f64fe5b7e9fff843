package e2e

import (
	"maps"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

// unseenValues has only keys that the command saw, with other values, and in another mixture.
const unseenValues = `
nameOverride: depot
image: {tag: "7"}
commonLabels: {a: b, c: d}
extraArgs: [--one, --two]
env: {B: "2", A: "1", C: three}
resources: {requests: {memory: 64Mi}}
config: {cache: {size: 99}, more: [1, {deep: true}]}
auth: {enabled: false}
service: {type: NodePort, port: 81, sourceRanges: [10.1.0.0/16]}
persistence: {enabled: true}
autoscaling: {enabled: true}
ingress:
  enabled: true
  hosts:
  - {host: a.example.com, paths: [{path: /a, pathType: ImplementationSpecific}]}
  - {host: b.example.com, paths: [{path: /b}, {path: /c}]}
widget: {enabled: true}
`

var _ = Describe("An operator with a chart's values", Ordered, func() {
	const kinds = "configmaps,services,deployments,persistentvolumeclaims,horizontalpodautoscalers,ingresses,widgets"
	var w *world
	chart := repository.Path("test/e2e/testdata/store")
	kubectl := func(line string) string { return w.run(cluster.Tool("kubectl") + " " + line) }
	create := func(name, spec string) *unstructured.Unstructured {
		w.write("bin/web.yaml", "apiVersion: apps.example.com/v1\nkind: Web\nmetadata: {name: "+name+"}\nspec:"+strings.ReplaceAll(spec, "\n", "\n  "))
		kubectl("create --validate=strict -f bin/web.yaml")
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "apps.example.com/v1", "kind": "Web", "metadata": map[string]any{"name": name, "namespace": "default"},
		}}
	}
	// alike leaves out what differs between two installations by Helm, too.
	alike := func(name string) map[string]map[string]any {
		objects := w.releaseOf(name, kinds)
		for _, obj := range objects {
			unstructured.RemoveNestedField(obj, "spec", "template", "metadata", "annotations")
			if ports, _, _ := unstructured.NestedFieldNoCopy(obj, "spec", "ports"); ports != nil {
				delete(ports.([]any)[0].(map[string]any), "nodePort")
			}
		}
		return objects
	}

	BeforeAll(func() {
		f := initialized()
		f.Env = []string{withTools()}
		output := f.run(createWeb+" --migrate-from helm --scale --expose nameOverride --chart "+chart, "--values", chart+"/dev.yaml", "--values", chart+"/prod.yaml")
		Expect(output).To(And(
			MatchRegexp(`resources +spec.resources \(corev1.ResourceRequirements\) +yes`),
			MatchRegexp(`auth.password +spec.auth.password \(corev1.SecretKeySelector\) +yes`),
			ContainSubstring("needs the Secret shop-tls"), ContainSubstring("24 of 24 keys are exact")))
		w = f.deploy()
		w.Env = []string{"KUBECONFIG=" + w.server.Kubeconfig, "KUBECACHEDIR=" + emptyFolder().Dir, "HELM_CACHE_HOME=" + emptyFolder().Dir}
		for text := range maps.Values(f.files()) {
			Expect(output + text).NotTo(ContainSubstring("correct-horse"))
		}
		Expect(w.read("api/v1/web_types.go")).To(ContainSubstring("// replicaCount: How many pods serve. The default is 1."))
		kubectl("create -f " + repository.Path("pkg/apply/testdata/widget.yaml"))
		kubectl("wait --for=condition=Established crd/widgets.test.example.com")
		w.write("bin/unseen.yaml", unseenValues)
	})
	AfterEach(func() {
		w.operator.Kill()
		Expect(w.operator.Requests()).NotTo(ContainElement(HaveField("Status", http.StatusForbidden)))
	})

	It("makes what Helm does of values that the command never saw", func() {
		w.run("helm install new --values bin/unseen.yaml " + chart)
		installed := alike("new")
		Expect(installed).To(HaveLen(7))
		w.run("helm uninstall new")
		kubectl(`patch pvc new-depot --type=merge -p {"metadata":{"finalizers":null}}`)

		Expect(w.operator.Start()).To(Succeed())
		Eventually(w.conditions(create("new", unseenValues))).Should(HavePrefix("Ready=False Progressing"))
		Expect(alike("new")).To(BeComparableTo(installed))
	})

	It("takes over a live release only once the spec has its values, and changes nothing", func() {
		w.run("helm install store --values bin/unseen.yaml --set replicaCount=4,autoscaling.enabled=false " + chart)
		installed := w.releaseOf("store", kinds)
		parent := create("store", strings.Replace(unseenValues, "autoscaling: {enabled: true}", "", 1))
		const difference = "spec.replicas would change from 4 to 1"
		output, _ := w.diff("--diff-name=store")
		Expect(output).To(ContainSubstring(difference))

		Expect(w.operator.Start()).To(Succeed())
		Eventually(w.conditions(parent)).Should(HavePrefix("Ready=False TakeoverBlocked"))
		Expect(kubectl("get web store -o=jsonpath={.status.conditions[*].message}")).To(ContainSubstring(difference))
		w.patch(parent, "spec: {replicaCount: 4}")
		Eventually(w.conditions(parent)).Should(HavePrefix("Ready=False Progressing"))
		Expect(w.releaseOf("store", kinds)).To(BeComparableTo(installed))

		By("restarting the pods once their configuration changes")
		w.patch(parent, "spec: {config: {cache: {size: 5}}}")
		Eventually(kubectl).WithArguments("get deployment store-depot -o=jsonpath={.spec.template.metadata.annotations}").Should(ContainSubstring("config-checksum"))

		By("keeping its selector for an autoscaler while the spec is refused")
		w.patch(parent, "spec: {commonLabels: {a: '{{ .Release.Name }}'}}")
		Eventually(w.conditions(parent)).Should(HavePrefix("Ready=False Invalid"))
		Expect(kubectl("get web store -o=jsonpath={.status.selector}")).To(ContainSubstring("app.kubernetes.io/instance=store"))
	})

	It("generates a password or takes the one that the spec names, and runs the hook first", func() {
		password := func(name string) string {
			return kubectl("get secret " + name + " --ignore-not-found -o=jsonpath={.data.password}")
		}
		Expect(w.operator.Start()).To(Succeed())
		create("plain", " {}")
		Eventually(password).WithArguments("plain-store").ShouldNot(BeEmpty())

		kubectl("create -f config/samples/apps_v1_web_prod.yaml")
		message := func() string { return kubectl("get web prod -o=jsonpath={.status.conditions[*].message}") }
		Eventually(message).Should(ContainSubstring("Secret prod-values"))
		kubectl("create secret generic prod-values --from-literal=auth.password=abc")
		Eventually(message).Should(ContainSubstring("waits for Secret shop-tls"))
		kubectl("create secret generic shop-tls")
		Eventually(password).WithArguments("shop").Should(Equal("YWJj"))
		Eventually(message).Should(ContainSubstring("waits for Job shop to complete"))
		Expect(kubectl("get deployment shop --ignore-not-found")).To(BeEmpty())
	})

	It("passes its tests, which hold Helm's renderings, and its linter", func() {
		w.run("make test")
		w.lint()
		w.run("kubebuilder-ssa check --strict")
		Expect(w.refuse(strings.Replace(createWeb, "--controller", "--controller=false --force", 1))).To(ContainSubstring("comes from the chart store"))

		By("failing them after a change, until the golden files have it")
		w.replaceEverywhere(`"--namespace="`, `"--ns="`)
		output, err := w.Run("go test ./internal/controller -run Golden")
		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring("These would restart: Deployment default/shop."))
		w.run("make golden")
		Expect(w.read("internal/controller/testdata/web/apps_v1_web_prod.yaml")).To(ContainSubstring("--ns=default"))
	})
})
