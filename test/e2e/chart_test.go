package e2e

import (
	"errors"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

const (
	createWeb   = "kubebuilder-ssa create api --group apps --version v1 --kind Web --resource --controller --ssa --make=false"
	createChild = "kubebuilder-ssa create child --for "
	chartKinds  = "serviceaccounts,roles,rolebindings,clusterrolebindings,configmaps,services,deployments,statefulsets,horizontalpodautoscalers,widgets"
)

// release returns the objects of an instance of the chart, less what tells who made them, and when.
func (w *world) release(name string) map[string]map[string]any {
	GinkgoHelper()
	return w.releaseOf(name, chartKinds)
}

func (w *world) releaseOf(name, kinds string) map[string]map[string]any {
	GinkgoHelper()
	list := &unstructured.UnstructuredList{}
	Expect(list.UnmarshalJSON(must(w.Command(cluster.Tool("kubectl"), "get", kinds, "-A", "-o=json", "-l=app.kubernetes.io/instance="+name).Output()))).To(Succeed())
	objects := map[string]map[string]any{}
	for _, obj := range list.Items {
		key, labels := obj.GetKind()+" "+obj.GetName(), obj.GetLabels()
		delete(labels, "kubebuilder-ssa/parent-uid")
		obj.Object["metadata"] = labels
		delete(obj.Object, "status")
		if address, _, _ := unstructured.NestedString(obj.Object, "spec", "clusterIP"); address != corev1.ClusterIPNone {
			unstructured.RemoveNestedField(obj.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(obj.Object, "spec", "clusterIPs")
		}
		objects[key] = obj.Object
	}
	return objects
}

// diff runs the built manager's, under its own role.
func (w *world) diff(flags ...string) (output string, exitCode int) {
	GinkgoHelper()
	data, err := w.Command(w.Path("bin/manager"), append(flags, "--diff", "--leader-elect", "--kubeconfig", w.Path("bin/kubeconfig"))...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(data), exit.ExitCode()
	}
	return string(must(data, err)), 0
}

var _ = Describe("An operator from a chart", Ordered, func() {
	var w *world
	chart := repository.Path("test/e2e/testdata/chart")
	kubectl := func(line string) string { return w.run(cluster.Tool("kubectl") + " " + line) }
	createParent := func(namespace, name string) *unstructured.Unstructured {
		w.write("bin/web.yaml", strings.Replace(w.read("config/samples/apps_v1_web.yaml"), "web-sample", name, 1))
		kubectl("create -f bin/web.yaml -n " + namespace)
		parent := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apps.example.com/v1", "kind": "Web"}}
		parent.SetNamespace(namespace)
		parent.SetName(name)
		return parent
	}

	BeforeAll(func() {
		f := initialized()
		cmd := f.Command("kubebuilder-ssa", append(strings.Fields(createWeb)[1:], "--from", "-", "--migrate-from", "helm")...)
		cmd.Stdin = strings.NewReader(f.run("helm template web --namespace shop " + chart))
		output := string(must(cmd.CombinedOutput()))
		Expect(output).To(And(ContainSubstring("Pod web-test: left out"), ContainSubstring("Secret web-db: left out"),
			ContainSubstring(`now "--primary=<name>-db-0.<name>-db.<namespace>.svc"`)))
		w = f.deploy()
		w.Env = []string{"KUBECONFIG=" + w.server.Kubeconfig, "KUBECACHEDIR=" + emptyFolder().Dir, "HELM_CACHE_HOME=" + emptyFolder().Dir}
		for text := range maps.Values(f.files()) {
			Expect(output + text).NotTo(ContainSubstring("correct-horse"))
		}
		Expect(w.read("config/rbac/role.yaml")).NotTo(MatchRegexp(`escalate|- bind\n|\*`))
		kubectl("create -f " + repository.Path("pkg/apply/testdata/widget.yaml"))
		kubectl("wait --for=condition=Established crd/widgets.test.example.com")
	})
	AfterEach(func() {
		w.operator.Kill()
		Expect(w.operator.Requests()).NotTo(ContainElement(HaveField("Status", http.StatusForbidden)))
	})

	It("makes the objects that Helm installs under another name and namespace", func() {
		w.run("helm install other --namespace elsewhere --create-namespace " + chart)
		installed := w.release("other")
		Expect(installed).To(HaveLen(11))
		w.run("helm uninstall other --namespace elsewhere")
		Expect(w.release("other")).To(BeEmpty())

		Expect(w.operator.Start()).To(Succeed())
		parent := createParent("elsewhere", "other")
		Eventually(w.conditions(parent)).Should(HavePrefix("Ready=False Progressing"))
		Expect(w.release("other")).To(BeComparableTo(installed))

		w.patch(parent, "spec: {dbImage: newer, replicas: 3}")
		Eventually(kubectl).WithArguments("get -n elsewhere statefulset other-db -o=jsonpath={.spec.replicas},{..image}").Should(Equal("3,newer"))
		Eventually(w.conditions(parent)).Should(HavePrefix("Ready=False Progressing"))
	})

	It("shows the takeover of a live release, and then makes it with no roll", func() {
		w.run("helm install live " + chart)
		kubectl("scale deployment live --replicas=4")
		installed := w.release("live")
		parent := createParent("default", "live")

		w.operator.Reset()
		output, exitCode := w.diff()
		Expect(output).To(And(ContainSubstring("adopt StatefulSet default/live-db\n  takes from helm: "), Not(ContainSubstring("rolls its pods")),
			HaveSuffix("Parents: 2. Objects: 1 to change, 11 to adopt. Errors: 0.\n")))
		Expect(exitCode).To(Equal(1))
		Expect(w.operator.Writes()).To(BeEmpty())

		Expect(w.operator.Start()).To(Succeed())
		Eventually(w.conditions(parent)).Should(HavePrefix("Ready=False Progressing"))
		Expect(w.release("live")).To(BeComparableTo(installed))
		Expect(child[appsv1.Deployment](w, parent)()).To(HaveField("OwnerReferences", HaveLen(1)))
		Expect(w.admin.Get(ctx, client.ObjectKey{Namespace: "default", Name: "live-db"}, &corev1.Secret{})).To(Succeed())

		w.write("bin/job.yaml", blocks("docs/diff.md", "yaml")[0])
		kubectl("create namespace demo-system")
		kubectl("label namespace demo-system pod-security.kubernetes.io/warn=restricted")
		kubectl("create --warnings-as-errors -f bin/job.yaml")

		output, exitCode = w.diff("--diff-output=json", "--diff-namespace=default")
		Expect(output).To(MatchJSON(`{"parents": [], "summary": {"parents": 1, "actions": {}, "rollsPods": 0, "errors": 0}}`))
		Expect(exitCode).To(BeZero())
		_, exitCode = w.diff("--diff-selector=a b")
		Expect(exitCode).To(Equal(2))
	})

	addChildren := sync.OnceFunc(func() {
		w.write("bin/budget.yaml", "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: web-db}\n"+
			"spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/instance: web, app.kubernetes.io/component: db}}}")
		Expect(w.run(createChild + "Web --owns Service=headless")).To(ContainSubstring("selects pods by webSelector(web)"))
		Expect(w.run(createChild + "Web --owns PodDisruptionBudget=db --dry-run")).To(ContainSubstring("WithMatchLabels(webDbSelector(web))"))
		w.run(createChild + "Web --from bin/budget.yaml --instance web")
		w.run("make manifests")
	})

	It("gets more children", func() {
		addChildren()
		Expect(w.refuse(createChild + "Web --owns Service=db")).To(ContainSubstring("has a v1/Service named <name>-db already"))
		Expect(w.refuse(strings.Replace(createWeb, "--ssa", "--force", 1))).To(ContainSubstring("from manifests"))
		w.run("kubebuilder-ssa check --strict")

		By("showing with make diff what the new code would do")
		output, err := w.Run("make diff DIFF_FLAGS=--diff-name=live")
		Expect(err).To(HaveOccurred())
		Expect(output).To(And(ContainSubstring("create Service default/live-headless\n"), ContainSubstring("create PodDisruptionBudget default/live-db\n"),
			ContainSubstring("Parents: 1. Objects: 2 to create. Errors: 0.\n")))
	})

	It("passes its tests and its linter with those children", slow, func() {
		addChildren()
		w.run("make golden test")
		w.lint()
	})
})
