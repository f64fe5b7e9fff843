package chart_test

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/chart"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

func learned(template, defaults, values string, more ...string) *chart.Result {
	GinkgoHelper()
	result, err := learn(template, defaults, values, more...)
	Expect(err).NotTo(HaveOccurred())
	return result
}

func packed(files fstest.MapFS) string {
	var data strings.Builder
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	Expect(archive.AddFS(files)).To(Succeed())
	Expect(archive.Close()).To(Succeed())
	Expect(zipped.Close()).To(Succeed())
	return data.String()
}

func job(name, events string) string {
	return fmt.Sprintf("---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: %s, annotations: {helm.sh/hook: %q}}\n", name, events)
}

var _ = It("A name is right in a place that only one mixture of switches gives", func() {
	const name = `{{ if contains "app" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-app{{ end }}`
	const rare = "{{ if and .Values.p (not .Values.q) (not .Values.r) .Values.s .Values.t (not .Values.u) }}"
	result := learned(start+"  a: b\n"+rare+"  secret: "+name+"-auth{{ end }}",
		"{p: false, q: false, r: false, s: true, t: true, u: false}", "{p: true, q: true, r: true, s: false, t: false, u: true}")
	inputs := &manifests.Inputs{Terms: result.Terms, Name: "my-app", Values: map[*manifests.Key]manifests.Value{}}
	for _, key := range result.Keys {
		inputs.Values[key] = strings.Contains("pst", key.String())
	}
	Expect(inputs.Evaluate(result.Objects[0].Content["data"])).To(HaveKeyWithValue("secret", manifests.ParentName+"-auth"))
})

var _ = It("A list of which no item is known is not exact", func() {
	result := learned(start+"  a: b\n{{ range .Values.hosts }}  {{ .name }}: x\n{{ end }}", "hosts: []", "hosts: []")
	Expect(result.Rows).To(ConsistOf(And(HaveField("Field", BeNil()), HaveField("Reason", ContainSubstring("no values file has an item")))))
})

var _ = It("There is one object for each item of a list", func() {
	const each = "{{ range .Values.l }}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: x-{{ .name }}}\ndata: {a: {{ .a }}}\n{{ end }}"
	result := learned(start+each, "l: []", "l: [{name: one, a: b}]")
	Expect(verdicts(result)).To(Equal([]string{"l"}))
	Expect(result.Objects).To(HaveLen(2))
})

var _ = It("A hash on the pods is a checksum, whatever its name", func() {
	result := learned("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  template:\n    metadata:\n      annotations:\n"+
		"        settings: {{ .Values.x | sha1sum | trunc 12 | quote }}", "x: a", "{}")
	Expect(manifests.At(result.Objects[0].Content, "spec", "template", "metadata", "annotations")).
		To(Equal(manifests.Map{manifests.ChecksumAnnotation: manifests.AutoChecksum}))
})

var _ = It("Hooks run as Helm runs them", func() {
	result := learned(start+job("b", "post-install,pre-upgrade"), "", "{}", "templates/later.yaml", job("a", "post-install"))
	var names []string
	for _, o := range result.Objects {
		names = append(names, fmt.Sprint(manifests.Display(o.Name()), " ", o.Hook.IsUpgradeOnly))
	}
	Expect(names).To(Equal([]string{"b-upgrade true", "<name> false", "a false", "b false"}))
})

var _ = DescribeTable("A note names what the builders take as fixed", func(template, want string) {
	Expect(learned(start+template, "", "{}").Notes).To(ContainElement(MatchRegexp(want)))
},
	Entry("an upgrade", "  a: '{{ .Release.IsUpgrade }}'", "at an upgrade.*: ConfigMap <name> data.a$"),
	Entry("the revision", "  a: '{{ .Release.Revision }}'", "revision.*: templates/all.yaml$"),
	Entry("a lookup", `  a: '{{ lookup "v1" "Secret" "a" "b" }}'`, "looks objects up.*: templates/all.yaml$"),
	Entry("a third party's API", `  a: '{{ .Capabilities.APIVersions.Has "example.com/v1" }}'`, "lacks example.com/v1.*: ConfigMap <name> data.a$"),
)

var _ = It("A chart and its packed subchart find the APIs that a cluster has", func() {
	const asks = `  beta: '{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}'` + "\n"
	subchart := packed(fstest.MapFS{
		"db/Chart.yaml":         {Data: []byte("{apiVersion: v2, name: db, version: 1.0.0}"), Mode: 0o644},
		"db/templates/all.yaml": {Data: []byte(start + asks + `  other: '{{ .Capabilities.APIVersions.Has "example.com/v1" }}'`), Mode: 0o644},
	})
	result := learned(start+asks, "", "{}", "charts/db-1.0.0.tgz", subchart)
	Expect(result.Objects).To(ConsistOf(
		HaveField("Content", HaveKeyWithValue("data", manifests.Map{"beta": "false"})),
		HaveField("Content", HaveKeyWithValue("data", manifests.Map{"beta": "false", "other": "true"}))))
})
