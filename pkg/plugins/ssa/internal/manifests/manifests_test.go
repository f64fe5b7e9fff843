package manifests_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

func TestManifests(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "manifests")
}

func unknownScope(schema.GroupVersionKind) (bool, bool) { return false, false }

func read(documents ...string) (*manifests.Set, error) {
	return manifests.New([]manifests.Source{{Name: "in.yaml", Text: strings.Join(documents, "\n---\n")}}, "", unknownScope)
}

func mustRead(documents ...string) *manifests.Set {
	GinkgoHelper()
	set, err := read(documents...)
	Expect(err).NotTo(HaveOccurred())
	return set
}

// textOf returns the objects as JSON, with <name> and <namespace>.
func textOf(objects ...*manifests.Object) string {
	var out strings.Builder
	for _, o := range objects {
		Expect(json.NewEncoder(&out).Encode(o.Content)).To(Succeed())
	}
	return manifests.Display(out.String())
}

const service = `apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, labels: {app.kubernetes.io/instance: web}}
spec: {ports: [{name: web, port: 80}]}`

func object(kind, rest string) string {
	return "apiVersion: v1\nkind: " + kind + "\nmetadata: {name: web-other, namespace: shop}\n" + rest
}

var _ = DescribeTable("The instance's name and namespace", func(fields, want string, isPrinted bool) {
	set := mustRead(service, object("Thing", fields))
	Expect(textOf(set.Objects[1])).To(ContainSubstring(want))
	Expect(strings.Contains(strings.Join(set.Notes, "\n"), ": now ")).To(Equal(isPrinted))
},
	Entry("follow in a name", "", `{"name":"<name>-other","namespace":"<namespace>"}`, false),
	Entry("follow in a selector", "selector: {app.kubernetes.io/instance: web}", `"app.kubernetes.io/instance":"<name>"`, false),
	Entry("follow in a name label that is an object's", "selector: {app.kubernetes.io/name: web-other}", `name":"<name>-other"}}`, false),
	Entry("stay in any other", "selector: {app.kubernetes.io/name: web, release: web}", `"app.kubernetes.io/name":"web"`, false),
	Entry("follow in a reference", "configMapRef: {name: web-other}", `"configMapRef":{"name":"<name>-other"}`, false),
	Entry("follow in a subject", "subjects: [{name: web, namespace: shop}]", `[{"name":"<name>","namespace":"<namespace>"}]`, false),
	Entry("follow in a DNS name", "url: http://web.shop.svc:80/web", `"http://<name>.<namespace>.svc:80/web"`, true),
	Entry("follow in arguments", "args: [--namespace=shop, --peer=web-0.web]", `["--namespace=<namespace>","--peer=<name>-0.<name>"]`, true),
	Entry("stay in a port's name", "ports: [{name: web, targetPort: web}]", `[{"name":"web","targetPort":"web"}]`, false),
	Entry("stay in an image", "image: shop/web:1", `"shop/web:1"`, false),
	Entry("stay in a longer word", "text: webhook shopping", `"webhook shopping"`, false),
	Entry("stay in a path", "mountPath: /srv/web", `"/srv/web"`, false),
)

var _ = DescribeTable("Left out, with a note, is", func(document, note string) {
	set := mustRead(service, document)
	Expect(set.Objects).To(HaveLen(1))
	Expect(set.Notes).To(ContainElement(And(HavePrefix("in.yaml:6: "), ContainSubstring(note), Not(ContainSubstring("hunter")))))
},
	Entry("a hook", "apiVersion: v1\nkind: Pod\nmetadata: {name: t, annotations: {helm.sh/hook: test}}", "Helm hook"),
	Entry("a CRD", "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.b.c}", "deleting a CRD"),
	Entry("a Namespace", "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}", "where the parent is"),
	Entry("a Secret with values", object("Secret", "stringData: {password: hunter2hunter2}"), "it has values"),
	Entry("a dumped pod", "apiVersion: v1\nkind: Pod\nmetadata: {name: p, uid: u, ownerReferences: [{kind: ReplicaSet}]}", "the cluster makes it"),
)

var _ = DescribeTable("Refused, with its line, is", func(document, message string) {
	_, err := read(service, object("Secret", "stringData: {password: hunter2hunter2}"), document)
	Expect(err).To(MatchError(And(MatchRegexp(`^in.yaml:1\d: `), ContainSubstring(message), Not(ContainSubstring("hunter")))))
},
	Entry("a second object of one name", service, "two objects of this name"),
	Entry("a template", object("Thing", "image: {{ .Values.image }}"), "render it first"),
	Entry("a quoted template", object("Thing", `image: "{{ .Values.image }}"`), "render it first"),
	Entry("broken YAML", object("Thing", "a: [b"), "not valid YAML"),
	Entry("what is no object", "replicas: 3", "not a Kubernetes object"),
	Entry("a copy of a Secret's value", object("Thing", "url: db://me:hunter2hunter2@db"), "must not reach the code"),
	Entry("an object with no name", "apiVersion: v1\nkind: Pod\nmetadata: {generateName: a}", "needs a valid name"),
)

var _ = Describe("Manifests", func() {
	It("lose what a cluster has added", func() {
		set := mustRead(`apiVersion: v1
kind: Service
metadata: {name: db, namespace: shop, uid: u, resourceVersion: "7", annotations: {kubectl.kubernetes.io/last-applied-configuration: x}}
spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ports: [{port: 80, nodePort: 30000}]}
status: {loadBalancer: {}}`)
		Expect(textOf(set.Objects...)).To(MatchJSON(`{"apiVersion": "v1", "kind": "Service",
			"metadata": {"name": "db", "namespace": "<namespace>", "annotations": {}}, "spec": {"ports": [{"port": 80, "protocol": "TCP"}]}}`))
		Expect(set.Notes).To(ContainElement(ContainSubstring("spec.clusterIP, spec.ports[0].nodePort")))
	})

	It("lose the labels that tie a dumped Job to its UID", func() {
		Expect(textOf(mustRead(`apiVersion: batch/v1
kind: Job
metadata: {name: a, uid: old-uid, labels: {batch.kubernetes.io/controller-uid: old-uid}}
spec: {selector: {matchLabels: {controller-uid: old-uid}}, template: {metadata: {labels: {controller-uid: old-uid}}}}`).Objects...)).NotTo(ContainSubstring("old-uid"))
	})

	It("keep the API server's address, also in the namespace default", func() {
		set := mustRead(strings.ReplaceAll(service+"\n---\n"+object("Thing", "hosts: [kubernetes.default.svc, web.default.svc]"), "shop", "default"))
		Expect(textOf(set.Objects[1])).To(ContainSubstring(`["kubernetes.default.svc","<name>.<namespace>.svc"]`))
	})

	It("keep the one object that names a namespace in it", func() {
		plain := strings.ReplaceAll(service, "namespace: shop, ", "")
		set := mustRead(plain, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}", "apiVersion: a.b/v1\nkind: Monitor\nmetadata: {name: web, namespace: monitoring}")
		Expect(set.Objects[2].Namespace()).To(Equal("monitoring"))
		Expect(set.Notes).To(ContainElement(ContainSubstring(`stays in its namespace, as "default" is taken for the parent's`)))
	})

	It("guess an unknown kind's scope from its name", func() {
		set := mustRead("apiVersion: a.b/v1\nkind: Cluster\nmetadata: {name: a}", "apiVersion: a.b/v1\nkind: ClusterIssuer\nmetadata: {name: a}")
		Expect(set.Objects).To(HaveExactElements(HaveField("IsNamespaced", true), HaveField("IsNamespaced", false)))
	})

	It("give fields for images and counts, but not for a count that an autoscaler has", func() {
		workload := func(name, image string) string {
			return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: " + name + "}\nspec: {replicas: 2, template: {spec: {containers: [{name: c, image: " + image + "}]}}}"
		}
		set := mustRead(workload("a", "x/nginx:1"), workload("b", "redis@sha256:0"),
			"apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: a}\nspec: {scaleTargetRef: {kind: Deployment, name: a}}")
		Expect(set.Parameterize(set.LeaveCountsToAutoscalers(), sets.New("replicas"))).To(
			HaveExactElements(HaveField("Field", "nginxImage"), HaveField("Field", "redisImage"), HaveField("Field", "bReplicas")))
		Expect(manifests.At(set.Objects[0].Content, "spec", "replicas")).To(BeNil())
	})

	DescribeTable("read the same however they are saved", func(files map[string]string) {
		dir := GinkgoT().TempDir()
		for name, text := range files {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
		}
		sources, err := manifests.Read(dir)
		Expect(err).NotTo(HaveOccurred())
		set, err := manifests.New(sources, "", unknownScope)
		Expect(err).NotTo(HaveOccurred())
		Expect(textOf(set.Objects...)).To(Equal(textOf(mustRead(service, text).Objects...)))
	},
		Entry("in two files", map[string]string{"b.yml": service, "a.yaml": text, "README.md": "# hello"}),
		Entry("with CRLF, a byte-order mark and empty documents", map[string]string{
			"a.yaml": "\uFEFF" + strings.ReplaceAll("---\n# none\n---\n"+service+"\n---\n---\n"+text+"---\n", "\n", "\r\n")}),
		Entry("as UTF-16", map[string]string{"a.yaml": asUTF16(service + "\n---\n" + text)}),
		Entry("as a List in JSON", map[string]string{"a.yaml": service, "b.json": `{"apiVersion": "v1", "kind": "List", "items": [
			{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web-other", "namespace": "shop"}, "data": {"a": "é\n2\n"}}]}`}),
	)
})

var text = object("ConfigMap", "data:\n  a: |\n    é\n    2\n")

func asUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

var _ = DescribeTable("A copy of a Secret's value is refused", func(key, value, copied string) {
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: web-db}\nstringData: {" + key + ": '" + value + "'}"
	Expect(read(service, secret, object("ConfigMap", "data: {a: '"+copied+"'}"))).Error().To(MatchError(ContainSubstring("must not reach the code")))
},
	Entry("under any key", "auth", "correct-horse", "requirepass correct-horse"),
	Entry("in a URL", "password", "a/b@c+d-e-f", "db://u:a%2Fb%40c%2Bd-e-f@host"),
)

var _ = It("A bundle of the rendering's own certificate is left out", func() {
	set := mustRead(service, "apiVersion: v1\nkind: Secret\nmetadata: {name: web-tls}\nstringData: {tls.crt: '-----BEGIN CERTIFICATE-----'}",
		object("Hook", "clientConfig: {caBundle: Y2E=}"))
	Expect(textOf(set.Objects...)).NotTo(ContainSubstring("caBundle"))
})

var _ = It("A word after a flag -n is the namespace only for kubectl, and otherwise stays and is printed", func() {
	set := mustRead(service, object("Thing", `script: "echo -n shop\nkubectl get pods -n shop"`))
	Expect(textOf(set.Objects[1])).To(ContainSubstring(`echo -n shop\nkubectl get pods -n <namespace>`))
	Expect(set.Notes).To(ContainElement(HaveSuffix(`stays "echo -n shop"`)))
})

var _ = It("Names that would not follow the parent are an error", func() {
	_, err := read(strings.Replace(service, "instance: web", "instance: web-shop", 1))
	Expect(err).To(MatchError(ContainSubstring("--instance")))
})

var _ = It("The marks of Argo CD and Flux are left out, and a chart's checksum becomes the writer's", func() {
	set := mustRead(service, `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {argocd.argoproj.io/tracking-id: a}, labels: {helm.toolkit.fluxcd.io/name: a, kustomize.toolkit.fluxcd.io/namespace: a}}
spec: {template: {metadata: {annotations: {checksum/config: abc}}}}`)
	Expect(textOf(set.Objects[1])).To(And(Not(MatchRegexp("argocd|fluxcd|abc")), ContainSubstring(`"kubebuilder-ssa/config-checksum":"auto"`)))
})
