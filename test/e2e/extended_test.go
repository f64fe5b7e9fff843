package e2e

import (
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

const monitorCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func (w *world) kubectl(line string, input ...string) string {
	GinkgoHelper()
	cmd := w.Command(cluster.Tool("kubectl"), append(strings.Fields(line), "--kubeconfig", w.server.Kubeconfig, "--cache-dir", w.Path("bin"))...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(input, "\n---\n")), GinkgoWriter
	return string(must(cmd.Output()))
}

var _ = Describe("A stateful operator with many kinds of child", Ordered, func() {
	const children = "serviceaccounts,secrets,services,statefulsets,servicemonitors,clusterrolebindings -l " + apply.ParentLabel
	var (
		w        *world
		cache    *unstructured.Unstructured
		password []byte
		log      = gbytes.NewBuffer()
	)
	uids := func(kinds string) []string {
		return strings.Fields(w.kubectl("get " + kinds + " -o jsonpath={.items[*].metadata.uid}"))
	}
	pods := func() []string { return uids("pods -l app.kubernetes.io/name=cache") }
	set := func() *appsv1.StatefulSet { return must(child[appsv1.StatefulSet](w, cache)()) }
	becomesReady := func() {
		GinkgoHelper()
		Eventually(w.conditions(cache)).Should(HavePrefix("Ready=True"))
	}
	rolls := func(change func()) {
		GinkgoHelper()
		before := pods()
		change()
		Eventually(pods).Should(And(HaveLen(2), Not(ContainElement(BeElementOf(before)))))
		becomesReady()
	}
	jobsMade := func() int {
		return len(slices.DeleteFunc(w.operator.Writes(), func(r cluster.Request) bool {
			return !strings.Contains(r.Path, "/jobs/") || r.Status != http.StatusCreated
		}))
	}

	BeforeAll(func() {
		f := emptyFolder()
		Expect(f.ScaffoldExtendedCache()).To(Succeed())
		GinkgoWriter.TeeTo(log)
		DeferCleanup(GinkgoWriter.ClearTeeWriters)
		w = f.deploy()
		DeferCleanup(must(w.server.StartWorkloads(io.Discard)))
		Expect(w.operator.Start()).To(Succeed())
	})
	AfterEach(func() {
		Expect(w.operator.Requests()).NotTo(ContainElement(HaveField("Status", http.StatusForbidden)))
	})

	It("installs its CRD on the server's side, over one that was applied on the client's", func() {
		const crd = "crd caches.data.example.com"
		w.kubectl("delete " + crd)
		w.kubectl("apply -f -", strings.NewReplacer("servicemonitors", "caches", "ServiceMonitor", "Cache", "monitoring.coreos.com", "data.example.com").Replace(monitorCRD))
		w.write("bin/kustomize", "#!/bin/sh\nexec "+cluster.Tool("kubectl")+" kustomize \"$2\"\n")
		Expect(os.Chmod(w.Path("bin/kustomize"), 0o755)).To(Succeed())
		w.Env = []string{"KUBECONFIG=" + w.server.Kubeconfig, "KUBECACHEDIR=" + w.Path("bin")}
		w.run("make -o kustomize install", "KUSTOMIZE="+w.Path("bin/kustomize"), "KUBECTL="+cluster.Tool("kubectl"))
		Expect(w.kubectl("get -o json --show-managed-fields " + crd)).To(And(ContainSubstring("podTemplate"), ContainSubstring(`"Apply"`)))
		w.operator.Kill()
		Expect(w.operator.Start()).To(Succeed())
	})

	It("creates, runs its Job once, and makes the monitor when its CRD comes", func() {
		cache = w.createFrom("config/samples/data_v1_cache.yaml", "orders")
		Eventually(w.conditions(cache)).Should(MatchRegexp("^Ready=True.*ServiceMonitor default/orders is skipped"))
		Expect(set().Spec.Template).To(And(HaveField("Labels", HaveKeyWithValue("team", "checkout")),
			HaveField("Spec.Containers", ConsistOf(And(HaveField("Env", HaveLen(2)), HaveField("Resources.Limits", HaveLen(1)))))))
		password = must(child[corev1.Secret](w, cache)()).Data["password"]
		Expect(password).NotTo(BeEmpty())
		Eventually(uids).WithArguments("jobs").Should(BeEmpty())

		w.kubectl("create -f -", monitorCRD)
		Eventually(w.conditions(cache)).Should(HaveSuffix("All children are ready"))
		Expect(uids(children)).To(HaveLen(6))
		Expect(jobsMade()).To(Equal(1))
	})

	It("rolls on a change, and when a Secret that it refers to changes, of which it leaks nothing", func() {
		const value = "private-key-of-the-second-certificate"
		tls := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "tls", Namespace: "default"}, StringData: map[string]string{"key": "first"}}
		w.patch(cache, "spec: {tlsSecretName: tls}")
		Eventually(w.conditions(cache)).Should(ContainSubstring(`"tls" not found`))
		rolls(func() { Expect(w.admin.Create(ctx, tls)).To(Succeed()) })
		rolls(func() { w.patch(tls, "stringData: {key: "+value+"}") })

		visible := w.kubectl("get caches,statefulsets,pods,events,controllerrevisions -o yaml") + string(log.Contents())
		for _, secret := range []string{value, string(password)} {
			Expect(visible).NotTo(Or(ContainSubstring(secret), ContainSubstring(base64.StdEncoding.EncodeToString([]byte(secret)))))
		}
	})

	It("grows its volumes, and keeps its pods and claims", func() {
		before := slices.Concat(pods(), uids("pvc"))
		w.patch(cache, "spec: {storage: 2Gi}")
		becomesReady()
		Expect(w.kubectl("get pvc -o jsonpath={..capacity.storage}")).To(Equal("2Gi 2Gi"))
		Expect(slices.Concat(pods(), uids("pvc"))).To(Equal(before))
	})

	It("takes a pod template with only a toleration, and one with a sidecar", func() {
		rolls(func() {
			w.patch(cache, "spec: {podTemplate: {spec: {containers: null, tolerations: [{key: dedicated, operator: Exists}]}}}")
		})
		rolls(func() {
			w.patch(cache, "spec: {podTemplate: {metadata: {annotations: {a: b}}, spec: {containers: [{name: exporter, image: e}]}}}")
		})
		Expect(set().Spec.Template).To(And(HaveField("Annotations", HaveLen(2)), HaveField("Spec.Tolerations", HaveLen(1)), HaveField("Spec.Containers", HaveLen(2))))
	})

	It("shows the cause of a broken image in kubectl get, and recovers once that is corrected", func() {
		w.patch(cache, "spec: {image: "+node.MissingImage+"}")
		Eventually(w.kubectl).WithArguments("get caches").Should(MatchRegexp(`orders +False +.*ImagePullBackOff`))
		w.patch(cache, "spec: {image: valkey/valkey:8}")
		becomesReady()
	})

	It("writes nothing, and reads no pod, after a restart", func() {
		Expect(jobsMade()).To(Equal(1))
		w.awaitQuiet()
		w.operator.Kill()
		w.operator.Reset()
		Expect(w.operator.Start()).To(Succeed())
		Eventually(w.operator.Requests).Should(ContainElement(HaveField("Path", HaveSuffix("/data-orders-1"))))
		Consistently(w.operator.Writes, 3*time.Second).Should(BeEmpty())
		Expect(w.operator.Requests()).NotTo(ContainElement(HaveField("Path", HaveSuffix("/pods"))))
	})

	It("is restored from a backup with its password, and runs no Job again", func() {
		w.operator.Kill()
		before, backup := set().Spec, &unstructured.UnstructuredList{}
		Expect(backup.UnmarshalJSON([]byte(w.kubectl("get " + children + " -o json")))).To(Succeed())
		Expect(w.admin.Get(ctx, client.ObjectKeyFromObject(cache), cache)).To(Succeed())
		backup.Items = append(backup.Items, *cache.DeepCopy())
		w.patch(cache, "metadata: {finalizers: null}")
		w.kubectl("delete caches --all")
		w.kubectl("delete --ignore-not-found " + children)
		Eventually(pods).Should(BeEmpty())
		for _, obj := range backup.Items {
			for _, field := range []string{"uid", "resourceVersion", "managedFields", "ownerReferences"} {
				unstructured.RemoveNestedField(obj.Object, "metadata", field)
			}
			Expect(w.admin.Create(ctx, &obj, client.FieldOwner("backup-tool"))).To(Succeed())
		}
		restored := uids(children)

		Expect(w.operator.Start()).To(Succeed())
		becomesReady()
		Expect(uids(children + "=" + string(cache.GetUID()))).To(Equal(restored))
		Expect(set().Spec).To(Equal(before))
		Expect(child[corev1.Secret](w, cache)()).To(HaveField("Data", HaveKeyWithValue("password", password)))
		Expect(jobsMade()).To(BeZero())
	})

	It("is deleted while it is down, leaves only its data, and gets that back when it is made again", func() {
		w.operator.Kill()
		Expect(w.admin.Delete(ctx, cache)).To(Succeed())
		Expect(w.operator.Start()).To(Succeed())
		data := uids("pvc,secrets")
		Eventually(func() []string { return slices.Concat(uids("caches,pods,jobs"), uids(children)) }).Should(ConsistOf(BeElementOf(data)))

		cache = w.createFrom("config/samples/data_v1_cache.yaml", "orders")
		becomesReady()
		Expect(uids("pvc,secrets")).To(Equal(data))
		Expect(child[corev1.Secret](w, cache)()).To(HaveField("Data", HaveKeyWithValue("password", password)))
	})
})
