package check_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/check"
)

const bareService = "apiVersion: v1\nkind: Service\nspec:\n  ports:\n  - port: 443\n"

func checkFolder(content files) (*check.Report, error) {
	content.enter()
	return check.Run(check.Options{Paths: []string{"."}})
}

func withCR(text string) string { return strings.ReplaceAll(text, "\n", "\r") }

func inUTF16(text string) string {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
}

var _ = Describe("A file in a folder", func() {
	const broken = "apiVersion: v1\nkind: Pod\nspec: a: b\n"

	DescribeTable("is an error with its line", func(text string, line int) {
		_, err := checkFolder(files{"a.yaml": text})
		Expect(err).To(MatchError(MatchRegexp(`^a.yaml(:|: yaml: line )%d:`, line)))
	},
		Entry("after braces in a text block", "note: |\n  {{ .Value }}\n  is {{ .High }}\n"+broken, 6),
		Entry("after braces in plain text", "note: load is {{ .Value }}\n"+broken, 4),
		Entry("after braces in another document", "note: >\n  {% raw %}\n---\n"+broken, 6),
		Entry("deep in a document", "a: b\n---\n"+bareService+" type: NodePort\n", 8),
		Entry("with a byte-order mark", "\uFEFF"+broken, 3),
		Entry("in UTF-16", inUTF16(broken), 3),
		Entry("in Latin-1", bareService+"# caf\xe9\n", 6),
		Entry("with lone CRs", withCR("# a pod\n"+broken), 4),
		Entry("as JSON on one line", `{"kind": "Pod", "apiVersion": "v1" "spec": {}}`, 1),
	)

	DescribeTable("is skipped as a template", func(text string) {
		Expect(checkFolder(files{"a.yaml": bareService + text})).To(HaveField("Summary", check.Summary{Templates: 1}))
	},
		Entry("with quotes in quoted actions", `type: "{{ default "ClusterIP" .Values.type }}"`),
		Entry("with an action in a string of another", `{{link "x/{{ .Tag }}/y" .Tag }}`+"\n  type: NodePort\n"),
		Entry("with single ones", `type: '{{ lookup('env', 'TYPE') }}'`),
		Entry("with an action that fills a text block", "note: |\n{{ .Values.note | indent 2 }}\n"),
		Entry("with a comment over several documents", "{{/* old:\n---\n*/}}\n"),
	)

	DescribeTable("is silenced by the line", func(form func(string) string) {
		text := bareService + "  # ssa:ignore port-protocol\n  - port: 1\n  - port: 2\n"
		Expect(checkFolder(files{"a.yaml": form(text)})).To(HaveField("Findings", HaveExactElements(HaveField("Line", 5), HaveField("Line", 8))))
	}, Entry("with lone CRs", withCR), Entry("in UTF-16", inUTF16))

	It("is skipped unparsed if it is large and not for Kubernetes", func() {
		data := `{"apiVersion": "2.0", "rows": [` + strings.Repeat("1,", 600_000) + "1]}"
		files{"data.json": data}.enter()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		Expect(check.Run(check.Options{Paths: []string{"."}})).To(HaveField("Summary", check.Summary{NotKubernetes: 1}))
		runtime.ReadMemStats(&after)
		Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 10*len(data)))
	})

	It("is refused if one document would not fit in memory", func() {
		_, err := checkFolder(files{"a.yaml": bareService + "---\nrows: [" + strings.Repeat("1,", 1_000_000) + "]"})
		Expect(err).To(MatchError(HavePrefix("a.yaml:6: one document has more")))
	})

	It("is judged by a CRD that comes later", func() {
		Expect(checkFolder(files{
			"a.yaml": "# first\n---\n{apiVersion: a.io/v1, kind: A, tags: [x, x]}",
			"b.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: a.io, names: {kind: A},
  versions: [{name: v1, schema: {openAPIV3Schema: {properties: {tags: {x-kubernetes-list-type: set, items: {}}}}}}]}}`,
		})).To(HaveField("Findings", ConsistOf(HaveField("Line", 3))))
	})

	DescribeTable("is a CRD too large for a client-side apply", func(excess int, makefile string, count int) {
		const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {a: [1, true, {}], b: "<\"\n%s"}}`
		padding := 256<<10 - len(must(yaml.YAMLToJSON(fmt.Appendf(nil, crd, "")))) + excess
		Expect(checkFolder(files{"config/crd.yaml": fmt.Sprintf(crd, strings.Repeat("x", padding)), "Makefile": makefile})).To(
			HaveField("Findings", HaveLen(count)))
	}, Entry(nil, 1, "kubectl apply -f -", 1), Entry(nil, 0, "kubectl apply -f -", 0), Entry(nil, 1, "kubectl apply --server-side -f -", 0),
		Entry(nil, 1, "$(KUBECTL) create -f -", 0), Entry(nil, 1, "kubectl replace -k config/crd", 0), Entry(nil, 1, "kubectl create ns a; kubectl apply -f -", 1))

	It("is followed once if it is a symbolic link, and stays one", func() {
		files{"in/own/a.yaml": bareService, "out/b.yaml": bareService, "out/dir/c.yaml": bareService, "above.yaml": bareService}.enter()
		for link, target := range map[string]string{
			"in/a.yaml": "own/a.yaml", "in/again": "own", "in/b.yaml": "../out/b.yaml", "in/dir": "../out/dir", "in/dir2": "dir",
			"out/dir/loop": "../../in", "in/up": "..", "in/gone.yaml": "nowhere", "in/self": "self",
		} {
			Expect(os.Symlink(target, link)).To(Succeed())
		}
		report := fix("in")
		Expect(report.FixedFiles).To(ConsistOf("in/own/a.yaml", "in/b.yaml", "in/dir/c.yaml"))
		Expect(report.Summary).To(Equal(check.Summary{Objects: 3, Fixed: 3, BrokenLinks: 2}))
		Expect(read("out/b.yaml")).To(ContainSubstring("protocol"))
	})
})
