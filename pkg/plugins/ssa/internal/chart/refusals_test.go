package chart_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

func excluding(text string, at manifests.Position) manifests.Limits {
	return manifests.Limits{Exclusions: []manifests.Exclusion{{Text: text, At: at}}}
}

var _ = DescribeTable("A key has limits", func(template, defaults, values string, want manifests.Limits, more ...string) {
	Expect(learned(start+template, defaults, values, more...).Keys).To(ContainElement(And(HaveField("Path", manifests.Path{"x"}), HaveField("Limits", want))))
},
	Entry("if it is run as a template", "  a: {{ tpl .Values.x . | quote }}", "x: a", "x: b", manifests.Limits{IsTemplate: true}),
	Entry("unless only something else is", `  a: {{ .Values.x }}{{ tpl "" . }}`, "x: a", "x: b", manifests.Limits{}),
	Entry("if it is compared as a version", `  a: "{{ .Values.x }} {{ semverCompare ">1.2.3" .Values.x }}"`, "x: 1.3.0", "x: 2.0.0",
		manifests.Limits{Version: &manifests.Version{Numbers: [3]int{1, 2, 4}}}),
	Entry("if it is counted up to", `  a: "x{{ range until (int .Values.x) }} {{ . }}{{ end }}"`, "x: 1", "x: 2",
		manifests.Limits{Minimum: new(int64(0)), Maximum: new(int64(1000))}),
	Entry("if it is a template only while a switch is off", "  a: b\n{{ if not .Values.off }}  c: {{ tpl .Values.x . }}{{ end }}", "{x: a, 'off': false}",
		"{x: b, 'off': true}", manifests.Limits{IsTemplate: true}),
	Entry("if some of its characters are changed", `  a: {{ lower .Values.x | replace "+" "_" }}`, "x: a", "x: b", manifests.Limits{Forbidden: "A+"}),
	Entry("if it is cut short", "  a: {{ trunc 20 .Values.x }}", "x: a", "x: b", manifests.Limits{MaxLength: new(int64(20))}),
	Entry("if it is compared with a large number", `  a: "{{ .Values.x }} {{ gt (int .Values.x) 2048 }}"`, "x: 1", "x: 2", manifests.Limits{Maximum: new(int64(2048))}),
	Entry("if a helper compares it with a word", `  a: {{ include "class" .Values.x }}{{ define "class" }}{{ if eq "-" . }}none{{ else }}{{ . }}{{ end }}{{ end }}`,
		"x: a", "x: b", excluding("-", manifests.Whole)),
	Entry("if it is looked for among some words", `  a: "{{ .Values.x }} {{ has .Values.x (list "ring") }}"`, "x: a", "x: b", excluding("ring", manifests.Whole)),
	Entry("if its end is cut off", `  a: {{ .Values.x | trimSuffix "/" }}`, "x: /a", "x: /b", excluding("/", manifests.End)),
	Entry("if its start is tested", `  a: "{{ .Values.x }} {{ hasPrefix "s3:" .Values.x }}"`, "x: a", "x: b", excluding("s3:", manifests.Start)),
	Entry("if a text is looked for in its lines", `  a: {{ quote .Values.x }}{{ if contains "cluster" .Values.x }}{{ "\n  b: c" }}{{ end }}`,
		"x: ''", `x: "one\ntwo\n"`, excluding("cluster", manifests.Inside)),
	Entry("if a regular expression starts with a text", `  a: {{ regexReplaceAll "@sha.*" .Values.x "" }}`, "x: a", "x: b", excluding("@sha", manifests.Inside)),
	Entry("if that is anchored, and has an escape", `  a: '{{ .Values.x }} {{ regexMatch "^s3\\." .Values.x }}'`, "x: a", "x: b", excluding("s3.", manifests.Start)),
	Entry("if the chart refuses a negative number", `  a: '{{ .Values.x }}'{{ if lt (int .Values.x) 0 }}{{ fail "negative" }}{{ end }}`, "x: 1", "x: 2",
		manifests.Limits{Minimum: new(int64(0))}),
	Entry("unless its own entry wins, which its default has too", `  {{- toYaml (merge (dict) .Values.x (dict "tier" "db")) | nindent 2 }}`, "x: {tier: web}", "x: {d: e}",
		manifests.Limits{}),
	Entry("if a loop skips one name", "  a: b\n{{- range $k, $v := .Values.x }}{{ if ne $k \"port\" }}\n  {{ $k }}: {{ $v }}{{ end }}{{ end }}", "x: {}", "x: {c: d}",
		excluding("port", manifests.Whole)),
	Entry("if it is a percentage, or a number of which zero is none", `  a: "{{ .Values.x | default "all" }}"`, "x: 51%", "x: 2", excluding("0", manifests.Whole)),
	Entry("if repeated items are dropped", `  a: "{{ uniq .Values.x | join "," }}"`, "x: [a]", "x: [b, c]", manifests.Limits{HasUniqueItems: true}),
	Entry("if it is compared with a small number", `  a: "{{ .Values.x }} {{ mod .Values.x 5 | eq 0 }}"`, "x: 1", "x: 2", manifests.Limits{Maximum: new(int64(4))}),
	Entry("but no maximum, if the chart only asks for more than a small number", `  a: "{{ .Values.x }}"{{ if le (int .Values.x) 3 }}{{ fail "too few" }}{{ end }}`,
		"x: 5", "x: 7", manifests.Limits{Minimum: new(int64(0))}),
	Entry("if a negative number counts as none", "  a: b\n{{ if gt (int .Values.x) 0 }}  c: '{{ .Values.x }}'{{ end }}", "x: 0", "x: 2", manifests.Limits{Minimum: new(int64(0))}),
	Entry("if an empty text is not the same as none", `  a: b{{ if hasKey .Values "x" }}{{ "\n" }}  c: {{ quote .Values.x }}{{ end }}`, "", "x: b",
		manifests.Limits{MinLength: new(int64(1))}),
	Entry("if one name is picked from it", "  {{- toYaml .Values.x | nindent 2 }}\nbinaryData: {{ toJson (pick .Values.x \"tier\") }}", "x: {a: b}", "x: {d: e}",
		excluding("tier", manifests.Whole)),
	Entry("if the chart's own entry wins over one of the same name", `  {{- toYaml (merge (dict "tier" "db") .Values.x) | nindent 2 }}`, "x: {}", "x: {d: e}",
		excluding("tier", manifests.Whole)),
	Entry("from the schema", "  a: {{ .Values.x }}", "x: a", "x: b", manifests.Limits{Pattern: "^.$", MaxLength: new(int64(3))},
		"values.schema.json", `{"properties": {"x": {"pattern": "^.$", "maxLength": 3}}}`),
)

var _ = It("A key for which the chart takes only some words is an enum", func() {
	const check = `{{ if and (ne .Values.x "one") (ne .Values.x "many") }}{{ fail "x is one or many" }}{{ end }}`
	result := learned(start+`  a: "{{ eq .Values.x "many" }}"`+check, "x: many", "x: one")
	Expect(result.Keys).To(ConsistOf(HaveField("Enum", ConsistOf("one", "many"))))
})

var _ = It("A check of the chart becomes a condition", func() {
	result := learned(start+`  a: {{ if .Values.auth }}{{ or .Values.file (required "give a user" .Values.user) }}{{ else }}none{{ end }}`,
		"{auth: false, file: '', user: ''}", "{auth: true, file: f, user: u}")
	auth, file, user := result.Keys[0], result.Keys[1], result.Keys[2]
	Expect(result.Refusals).To(ConsistOf(And(HaveField("Message", "give a user"), HaveField("When", ConsistOf(ConsistOf(
		manifests.Test{Key: auth}, manifests.Test{Key: file, IsNegated: true}, manifests.Test{Key: user, IsNegated: true}))))))
})

var _ = DescribeTable("A check that the CRD cannot make is named", func(template, want string, more ...string) {
	Expect(learned(start+"  a: '{{ .Values.p }} {{ .Values.q }}'\n"+template, "{p: 1, q: 2}", "{p: 2, q: 3}", more...).Notes).To(ContainElement(ContainSubstring(want)))
},
	Entry("in a template", `{{ if eq (int .Values.p) (int .Values.q) }}{{ fail "p must not be q" }}{{ end }}`, `lacks a check that the chart has: "p must not be q"`),
	Entry("in the schema", "", "values.schema.json: q not", "values.schema.json", `{"properties": {"q": {"not": {"const": 9}}}}`),
)

var _ = DescribeTable("A key that no limit makes exact is left out", func(template, defaults, values string) {
	Expect(learned(start+template, defaults, values).LeftOut).To(ConsistOf(HaveField("Path", manifests.Path{"x"})))
},
	Entry("if newer versions take another branch", `  a: "{{ .Values.x }} {{ semverCompare ">=2024.1.0" .Values.x }}"`, "x: 2023.5.0", "x: 2023.6.0"),
	Entry("if it is sorted", `  a: "{{ sortAlpha .Values.x | join "," }}"`, "x: [a]", "x: [b, c]"),
	Entry("if the chart checks what is in it", `  a: "{{ .Values.x }}"{{ if and .Values.x (not (contains "." .Values.x)) }}{{ fail "no dot" }}{{ end }}`, "x: ''", "x: ''"),
)

var _ = DescribeTable("No secret is in a sample, a rule or a note", func(template, values string) {
	const secret = "  a: b\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n"
	result := learned(start+secret+template, "{keys: [], dsn: '', password: '', strict: false}", values)
	written := fmt.Sprint(result.Samples[1].Values, result.Notes, result.Refusals)
	Expect(written).NotTo(Or(ContainSubstring("hunter"), ContainSubstring("6753091")))
},
	Entry("for a key that is left out", `  all: {{ join "," .Values.keys | upper | quote }}`, "keys: [hunter1, hunter2]"),
	Entry("for one that reaches a Secret only without its file's switch", "  a: {{ if .Values.strict }}b{{ else }}{{ upper .Values.dsn | quote }}{{ end }}\n---\n"+
		start+"  b: {{ upper .Values.dsn | quote }}", "{dsn: hunter2, strict: true}"),
	Entry("for a message with a value", `  dsn: {{ .Values.dsn | quote }}{{ if and .Values.strict .Values.dsn }}{{ fail (print "not " .Values.dsn) }}{{ end }}`,
		"{dsn: hunter2, strict: false}"),
	Entry("for a password in SQL", "  a: b\n---\n"+start+"  b: {{ quote .Values.dsn }}", `dsn: "CREATE ROLE a PASSWORD 'hunter 2';"`),
	Entry("for a password that is a number", "  password: {{ .Values.password | quote }}", "password: 86753091"),
)

var _ = DescribeTable("A password that no values file has the chart make up is generated, and only that", func(otherwise, want string) {
	const secret = "  a: b\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n"
	const peer = "  peer: {{ if .Values.ring }}{{ .Values.peerPassword | default (randAlphaNum 10) | quote }}{{ else }}%s{{ end }}"
	result := learned(start+secret+fmt.Sprintf(peer, otherwise), "{ring: false, peerPassword: ''}", "{ring: true, peerPassword: hunter2}")
	Expect(result.LeftOut).To(BeEmpty())
	for isRing, value := range map[bool]string{true: manifests.Generated + "10", false: want} {
		inputs := &manifests.Inputs{Terms: result.Terms, Values: map[*manifests.Key]manifests.Value{result.Keys[1]: isRing}}
		Expect(inputs.Evaluate(result.Objects[1].Content["stringData"])).To(HaveKeyWithValue("peer", value))
	}
},
	Entry("beside a word", "guest", "guest"),
	Entry("beside a word that is computed", `{{ upper "guest" }}`, "GUEST"),
	Entry("beside the release's name", "{{ .Release.Name }}", manifests.ParentName),
)

var _ = DescribeTable("A Secret is left out if a generated password could not stand for what the chart makes up", func(entries string) {
	result := learned(start+"  a: b\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n"+entries, "", "")
	Expect(result.Objects).To(HaveLen(1))
	Expect(result.Notes).To(ContainElement(ContainSubstring("the Secret is left out")))
},
	Entry("at two places", "{{ $p := randAlphaNum 16 }}  server: '{{ $p }}'\n  client: '{{ $p }}'"),
	Entry("before a fixed end", "  dsn: '{{ randAlphaNum 16 }}.local'"),
	Entry("in two parts", "  login: '{{ randAlphaNum 8 }}:{{ randAlphaNum 8 }}'"),
	Entry("as a UUID", "  id: '{{ uuidv4 }}'"),
	Entry("as a number", "  pin: '{{ randNumeric 12 }}'"),
	Entry("as bytes in base64", "  key: '{{ randBytes 32 }}'"),
)

var _ = It("A password is generated though a Secret that is left out has it too", func() {
	const secret = "\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData:\n  password: '{{ $p }}'"
	result := learned(start+"  a: b{{ $p := randAlphaNum 16 }}"+fmt.Sprintf(secret+secret, "main", "binding")+"\n  uri: 'db://:{{ $p }}@host'", "", "")
	Expect(result.Objects).To(HaveLen(2))
	Expect(result.Objects[1].Content).To(HaveKeyWithValue("stringData", manifests.Map{"password": manifests.Generated + "16"}))
})

var _ = It("A key that matters only with one that is left out is left out too", func() {
	result := learned(start+"  a: b\n{{ if .Values.mode }}  c: {{ upper .Values.mode }}-{{ .Values.size }}{{ end }}", "{mode: '', size: 1}", "{mode: ring, size: 3}")
	Expect(result.Keys).To(BeEmpty())
})

var _ = It("A test of the release's name is named", func() {
	result := learned(start+`  a: "{{ hasPrefix "prod-" .Release.Name }}"`, "", "")
	Expect(result.Notes).To(ContainElement(ContainSubstring("looks for a text in the release's name")))
})

var _ = It("The checks refuse what the chart does and no more, though one hides another", func() {
	const checks = `{{ if and .Values.auth (not .Values.users) }}{{ fail "give a user" }}{{ end }}` +
		`{{ range $name, $user := .Values.users }}{{ if and $.Values.auth (not (and $user.role $user.home)) }}{{ fail (print $name " is incomplete") }}{{ end }}{{ end }}`
	result := learned(start+`  a: "{{ with .Values.users.app }}{{ .role }}{{ .home }}{{ end }} {{ with .Values.users.root }}{{ .role }}{{ .home }}{{ end }}"`+checks,
		"{auth: false, users: {}}", "{auth: true, users: {app: {role: r, home: h}, root: {role: s, home: i}}}")
	isRefused := func(given ...string) bool {
		inputs := &manifests.Inputs{Terms: result.Terms, Values: map[*manifests.Key]manifests.Value{result.Keys[0]: true}}
		for _, key := range result.Keys {
			if slices.Contains(given, key.String()) {
				inputs.Values[key] = "x"
			}
		}
		return slices.ContainsFunc(result.Refusals, func(refusal manifests.Refusal) bool { return inputs.Holds(refusal.When) })
	}
	Expect(isRefused()).To(BeTrue())
	for _, user := range []string{"users.app", "users.root"} {
		Expect(isRefused(user+".role", user+".home")).To(BeFalse(), user)
		Expect(isRefused(user+".role")).To(BeTrue(), user)
	}
})

var _ = It("An entry of a map may be absent, though the chart refuses it with only some of its fields", func() {
	const users = `{{ range $name, $user := .Values.users }}{{ $name }}={{ required "role" .role }}{{ required "home" .home }}{{ required "shell" .shell }}` +
		`{{ if eq $name "root" }}!{{ end }} {{ end }}{{ $_ := required "root" .Values.users.root }}.`
	result := learned(start+"  a: '"+users+"'", "users: {}", "users: {app: {role: r, home: h, shell: b}, root: {role: s, home: i, shell: c}}")
	inputs := &manifests.Inputs{Terms: result.Terms, Values: map[*manifests.Key]manifests.Value{}}
	for _, key := range result.Keys {
		if key.Path[1] == "root" {
			inputs.Values[key] = "x"
		}
	}
	Expect(result.LeftOut).To(BeEmpty())
	Expect(inputs.Evaluate(result.Objects[0].Content["data"])).To(Equal(manifests.Map{"a": "root=xxx! ."}))
})

var _ = It("A key is exact though the chart checks it, if a switch turns only that check off", func() {
	const check = `{{ if and (not (contains .Values.registry "a.example z.example")) (not .Values.anyImage) }}{{ fail "unknown image" }}{{ end }}`
	result := learned(start+"  a: {{ .Values.registry }}/app"+check, "{registry: a.example, anyImage: false}", "{registry: b.example, anyImage: true}")
	Expect(result.LeftOut).To(BeEmpty())
	inputs := &manifests.Inputs{Terms: result.Terms, Values: map[*manifests.Key]manifests.Value{result.Keys[1]: "c.example"}}
	Expect(inputs.Evaluate(result.Objects[0].Content["data"])).To(Equal(manifests.Map{"a": "c.example/app"}))
	Expect(result.Notes).To(ContainElement(ContainSubstring("anyImage turns off")))
})

var _ = It("A check stays if the switch that turns it off also changes an object", func() {
	const check = `{{ if and .Values.ring (not (has .Values.mode (list "sync" "async"))) }}{{ fail "unknown mode" }}{{ end }}`
	result := learned(start+"  a: b\n{{ if and .Values.ring .Values.big }}  c: {{ .Values.mode }}{{ end }}"+check,
		"{ring: true, big: false, mode: sync}", "{ring: true, big: true, mode: async}")
	Expect(result.Notes).NotTo(ContainElement(ContainSubstring("turns off")))
	Expect(result.Keys).To(ContainElement(HaveField("Enum", ConsistOf("sync", "async"))))
})

var _ = It("A key that is left out has a TODO also above a builder that no file with it reaches", func() {
	const other = "\n---\n{{ if not .Values.ring }}{apiVersion: v1, kind: Service, metadata: {name: s, labels: {a: {{ upper .Values.x }}}}}{{ end }}"
	result := learned(start+"  a: {{ upper .Values.x }}"+other, "{x: a, ring: false}", "{x: b, ring: true}")
	Expect(result.Objects).To(And(HaveLen(2), HaveEach(HaveField("TODOs", HaveLen(1)))))
})

var _ = It("A field of an item cannot be empty if the chart has a default for that", func() {
	result := learned(start+`  a: "{{ range .Values.x }}{{ .host }}:{{ .port | default "http" }},{{ end }}"`, "x: []", "x: [{host: h, port: p}]")
	Expect(result.Keys[0].Item.Fields).To(HaveExactElements(HaveField("Limits", manifests.Limits{}), HaveField("Limits", manifests.Limits{MinLength: new(int64(1))})))
})

var _ = It("A key is named if the chart keeps its last newline at one place, and adds one at another", func() {
	result := learned(start+"  a: |\n    {{- .Values.x | nindent 4 }}\n  b: |\n    {{- .Values.x | nindent 4 }}\n    end", `x: "a\nb\n"`, `x: "c\nd\n"`)
	Expect(result.LeftOut).To(BeEmpty())
	Expect(result.Notes).To(ContainElement(ContainSubstring("If a text in x ends otherwise")))
})

var _ = DescribeTable("A map is not one field if the chart runs a part of it as a template, and a file has braces", func(more string) {
	result := learned(start+"  a: {{ toJson .Values.x | quote }}\n  b: {{ tpl .Values.x.title . | quote }}"+more, "x: {title: a}", "x: {title: b, rule: '{{ $value }}'}")
	Expect(result.Keys).NotTo(ContainElement(HaveField("Path", manifests.Path{"x"})))
},
	Entry("in a part that is only copied", ""),
	Entry("in one that is read by name", "\n  c: {{ .Values.x.rule | quote }}"),
)
