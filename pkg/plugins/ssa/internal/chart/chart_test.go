package chart_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/chart"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

func TestChart(t *testing.T) {
	RegisterFailHandler(Fail)
	t.Setenv("PATH", filepath.Join(project.Root, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	RunSpecs(t, "chart")
}

const start = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata:\n"

// learn takes a chart's one template, its defaults, a values file, and pairs of more files' names and texts.
func learn(template, defaults, values string, more ...string) (*chart.Result, error) {
	dir := GinkgoT().TempDir()
	files := fstest.MapFS{}
	for pair := range slices.Chunk(append([]string{"Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/all.yaml", template, "values.yaml", defaults, "ci.yaml", values}, more...), 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	Expect(os.CopyFS(dir, files)).To(Succeed())
	return chart.Learn(chart.Options{
		Dir: dir, Files: []string{filepath.Join(dir, "ci.yaml")}, APIs: []string{"v1"},
		Scope:     func(schema.GroupVersionKind) (bool, bool) { return true, true },
		CheckKind: func(schema.GroupVersionKind) error { return nil },
		CheckCode: func(*manifests.Set) error { return nil },
	})
}

func verdicts(result *chart.Result) (lines []string) {
	for _, row := range result.Rows {
		lines = append(lines, strings.TrimSpace(row.Name+" "+strings.Join(row.Places, ", ")))
	}
	return lines
}

var _ = DescribeTable("A key is exact", func(template, defaults, values string, unseen, want manifests.Map) {
	result, err := learn(start+template, defaults, values)
	Expect(err).NotTo(HaveOccurred())
	Expect(verdicts(result)).To(Equal(slices.Sorted(maps.Keys(unseen))))
	inputs := &manifests.Inputs{Terms: result.Terms, Values: map[*manifests.Key]manifests.Value{}}
	for _, key := range result.Keys {
		inputs.Values[key] = unseen[key.String()]
		for _, entry := range key.Entries {
			inputs.Values[entry] = manifests.At(inputs.Values[key], entry.Path[len(key.Path):]...)
		}
	}
	Expect(inputs.Evaluate(result.Objects[0].Content["data"])).To(Equal(want))
},
	Entry("in a text with a default", `  a: "{{ .Values.x.name }}:{{ .Values.x.tag | default "v1" }}"`, "x: {name: a, tag: ''}", "x: {name: b, tag: c}",
		manifests.Map{"x.name": "n", "x.tag": ""}, manifests.Map{"a": "n:v1"}),
	Entry("if it matters only under two switches", "  a: b\n{{ if and .Values.p (not .Values.q) }}  c: {{ .Values.r }}{{ end }}", "{p: false, q: true, r: x}",
		"{p: false, q: true, r: z}", manifests.Map{"p": true, "q": false, "r": "s"}, manifests.Map{"a": "b", "c": "s"}),
	Entry("with a word that only the template has", `  a: {{ if eq .Values.mode "fast" }}quick{{ else }}{{ .Values.mode }}{{ end }}`, "mode: slow", "mode: safe",
		manifests.Map{"mode": "fast"}, manifests.Map{"a": "quick"}),
	Entry("with a count that is compared with one", `  a: "{{ gt (int .Values.count) 1 }}"`, "count: 1", "count: 3",
		manifests.Map{"count": int64(5)}, manifests.Map{"a": "true"}),
	Entry("in a loop over a map", "{{- range $k, $v := .Values.m }}\n  {{ $k }}.txt: x{{ $v }}\n{{- end }}", "m: {}", "m: {a: b}",
		manifests.Map{"m": manifests.Map{"c": "d", "e": "f"}}, manifests.Map{"c.txt": "xd", "e.txt": "xf"}),
	Entry("joined", `  a: {{ join "," .Values.l | quote }}`, "l: [a]", "l: [b, c]", manifests.Map{"l": manifests.List{"d", "e", "f"}}, manifests.Map{"a": "d,e,f"}),
	Entry("with lines, indented", "  a: |\n    top:\n      {{- .Values.t | nindent 6 }}", "t: ''", "t: \"a\\nb\"",
		manifests.Map{"t": "c\nd\ne"}, manifests.Map{"a": "top:\n  c\n  d\n  e\n"}),
	Entry("with one added, and as a majority", `  a: "{{ add .Values.n1 1 }} {{ sub .Values.n1 1 }} {{ add (div .Values.n1 2) 1 }}"`, "n1: 2", "n1: 4",
		manifests.Map{"n1": int64(9)}, manifests.Map{"a": "10 8 5"}),
	Entry("if it is counted up to", `  a: "[{{ range $i := until (int .Values.count) }}{{ if $i }}, {{ end }}{{ $i }}@p-{{ $i }}:1{{ end }}]"`, "count: 1", "count: 2",
		manifests.Map{"count": int64(3)}, manifests.Map{"a": "[0@p-0:1, 1@p-1:1, 2@p-2:1]"}),
	Entry("if it is counted up to from one", `  a: "x{{ range untilStep 1 (int .Values.count) 1 }} p{{ . }}{{ end }}"`, "count: 1", "count: 2",
		manifests.Map{"count": int64(4)}, manifests.Map{"a": "x p1 p2 p3"}),
	Entry("with lines that may end in a newline, before other lines", "  a: |\n    top\n    {{- .Values.t | nindent 4 }}\n    end", `t: "a\nb"`, `t: "c\nd\n"`,
		manifests.Map{"t": "e\nf\n"}, manifests.Map{"a": "top\ne\nf\n\nend\n"}),
	Entry("with such lines, indented", "  a: |\n    top:\n    {{- .Values.t | nindent 6 }}\n    end", `t: "a\nb"`, `t: "c\nd\n"`,
		manifests.Map{"t": "e\nf"}, manifests.Map{"a": "top:\n  e\n  f\nend\n"}),
	Entry("with a last newline that no file has", "  a: |\n    top\n    {{- .Values.t | nindent 4 }}\n    end", "t: ''", `t: "c\nd"`,
		manifests.Map{"t": "e\nf\n"}, manifests.Map{"a": "top\ne\nf\n\nend\n"}),
	Entry("without the last newline that each file has", "  a: |\n    {{- .Values.t | nindent 4 }}\n  b: c", `t: "a\nb\n"`, `t: "c\nd\n"`,
		manifests.Map{"t": "e"}, manifests.Map{"a": "e\n", "b": "c"}),
	Entry("without it, in the values of a map", "{{- range $k, $v := .Values.m }}\n  {{ $k }}: |\n    {{- $v | nindent 4 }}\n{{- end }}", "m: {}", `m: {a: "b\nc\n"}`,
		manifests.Map{"m": manifests.Map{"d": "e", "f": "g\nh\n"}}, manifests.Map{"d": "e\n", "f": "g\nh\n"}),
	Entry("with a last newline that the chart drops", "  a: |-\n    {{- .Values.t | nindent 4 }}", `t: "a\nb"`, `t: "c\nd"`,
		manifests.Map{"t": "e\nf\n"}, manifests.Map{"a": "e\nf"}),
	Entry("with a line for each entry", "  a: |\n    top\n{{- range $k, $v := .Values.m }}\n    {{ $k }} {{ $v }}\n{{- end }}\n    end", "m: {}", "m: {a: b}",
		manifests.Map{"m": manifests.Map{"c": "d", "e": "f", "g": "h"}}, manifests.Map{"a": "top\nc d\ne f\ng h\nend\n"}),
	Entry("with an item that is looked for", `  a: "{{ range .Values.l }}{{ . }},{{ end }}"`+"\n  b: '{{ has \"boss\" .Values.l }}'", "l: [a]", "l: [b, c]",
		manifests.Map{"l": manifests.List{"x", "boss", "y"}}, manifests.Map{"a": "x,boss,y,", "b": "true"}),
	Entry("as a version", `  a: "{{ .Values.tag }} {{ (semver .Values.tag).Major }} {{ semverCompare ">=1.2" .Values.tag }}"`, "tag: v1.3.0", "tag: v1.4.0",
		manifests.Map{"tag": "v7.0.1"}, manifests.Map{"a": "v7.0.1 7 true"}),
	Entry("in brackets that the chart takes off", `  a: {{ regexReplaceAll "\"<< (.*) >>\"" (toRawJson (dict "t" .Values.token)) "${1}" | quote }}`,
		"token: ''", "token: << $TOKEN >>", manifests.Map{"token": "<< $OTHER >>"}, manifests.Map{"a": `{"t":$OTHER}`}),
	Entry("as a map that is also read by name", `  a: {{ toJson .Values.m | quote }}`+"\n  b: '{{ .Values.m.net.port }}'", "m: {net: {port: 1}}", "m: {log: x}",
		manifests.Map{"m": manifests.Map{"new": "y", "net": manifests.Map{"port": int64(8)}}}, manifests.Map{"a": `{"net":{"port":8},"new":"y"}`, "b": "8"}),
	Entry("as a text that looks like a number", "  a: |\n    {{ toYaml (dict \"v\" .Values.v) }}\n    w: 1", "v: a", "v: b",
		manifests.Map{"v": "1.10"}, manifests.Map{"a": "v: \"1.10\"\nw: 1\n"}),
	Entry("as a number that Helm prints with an exponent", `  a: "n={{ .Values.size }}"`, "size: 1", "size: 1800000",
		manifests.Map{"size": int64(5000000000)}, manifests.Map{"a": "n=5000000000"}),
	Entry("as a fraction, which a spec has as a text", "  a: |\n    {{ toYaml (dict \"v\" .Values.v) }}\n    w: 1", "v: 0.5", "v: 1.1",
		manifests.Map{"v": "2.5"}, manifests.Map{"a": "v: 2.5\nw: 1\n"}),
	Entry("in a file with a byte-order mark, CRLF and empty documents", "  a: {{ .Values.x }}", "x: a", "\uFEFF---\r\n---\r\nx: b\r\n---\r\n",
		manifests.Map{"x": "c"}, manifests.Map{"a": "c"}),
)

var _ = DescribeTable("A key is left out, with its places, and the others stay", func(template, defaults, values, want string) {
	result, err := learn(start+"  ok: {{ .Values.ok }}\n"+template, "ok: a\n"+defaults, "ok: b\n"+values)
	Expect(err).NotTo(HaveOccurred())
	Expect(verdicts(result)).To(Equal([]string{"ok", want}))
	Expect(result.Samples[1].Refused).To(Equal(result.LeftOut))
	Expect(result.Samples[1].Values).To(HaveKey(result.LeftOut[0]))
	Expect(result.Samples[1].Render("a")).NotTo(Equal(result.Samples[0].Render("a")))
	Expect(result.Objects[0].TODOs).To(ConsistOf(ContainSubstring("data.a")))
},
	Entry("if it is changed", "  a: {{ upper .Values.x }}", "x: a", "x: b", "x ConfigMap <name> data.a"),
	Entry("if it is multiplied", "  a: '{{ mul .Values.x 3 }}'", "x: 1", "x: 2", "x ConfigMap <name> data.a"),
	Entry("if it turns on a hash of the release's name", "  a: {{ if .Values.x }}h{{ sha1sum .Release.Name }}{{ else }}b{{ end }}", "x: false", "x: true", "x ConfigMap <name> data.a"),
	Entry("if it is a template", "  a: {{ tpl .Values.x . }}", "x: a", "x: '{{ .Release.Name }}'", "x ConfigMap <name> data.a"),
	Entry("if a secret is also written elsewhere", "  a: {{ .Values.password | quote }}\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {p: {{ .Values.password | quote }}}",
		"password: ''", "password: hunter2", "password ConfigMap <name> data.a, Secret s stringData.p"),
	Entry("if null unsets a default", "  a: {{ toJson .Values.x | quote }}", "x: {a: b}", "x: null", "x: null ConfigMap <name> data.a"),
)

var _ = It("A line that no condition explains costs only the key that gives it", func() {
	const template = "{{ if not .Values.absent }}" + start + "  a: |\n    {{ .Values.name }}\n" +
		"{{- if and (hasKey .Values \"jobs\") (not .Values.jobs) }}\n    none\n{{- end }}\n    jobs:\n" +
		"{{- with .Values.jobs }}{{ toYaml . | nindent 4 }}{{ end }}\n{{ end }}\n---\n" +
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ .Values.account }}}}"
	result := learned(template, "{absent: false, name: a, account: a}", "{absent: true, name: b, account: b, jobs: [x]}")
	Expect(result.LeftOut).To(ConsistOf(HaveField("Path", manifests.Path{"jobs"})))
})

var _ = DescribeTable("The error names the cause", func(template, values, want string, more ...string) {
	_, err := learn(start+template, "", values, more...)
	Expect(err).To(MatchError(MatchRegexp(want)))
},
	Entry("for values that are a list", "", "[a]", "ci.yaml: values must be a map"),
	Entry("for values that are not YAML", "", "a: [", "ci.yaml: not valid YAML"),
	Entry("for a template that fails", `{{ required "give a name" .Values.name }}`, "a: b", `(?s)ci.yaml: helm: .*all.yaml.*give a name`),
	Entry("for a missing dependency", "", "a: b", "dependency db .*helm dependency build",
		"Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db}]}"),
)

var _ = It("The error for no Helm says so", func() {
	GinkgoT().Setenv("PATH", "")
	_, err := learn(start, "", "")
	Expect(err).To(MatchError(ContainSubstring("no helm on PATH")))
})

var _ = It("A dependency's key has its default and its comment", func() {
	result, err := learn("", "", "store: {size: 3}",
		"Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, alias: store, version: 1.0.0}]}",
		"charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/values.yaml", "# -- How much.\nsize: 2",
		"charts/db/templates/all.yaml", start+"  a: '{{ .Values.size }}'")
	Expect(err).NotTo(HaveOccurred())
	Expect(result.Keys).To(ConsistOf(And(HaveField("Default", int64(2)), HaveField("Comment", "How much."))))
})
