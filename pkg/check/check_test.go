package check_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/check"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

func TestCheck(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "check")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

var want = regexp.MustCompile(`(?:#|//) want ([\w -]+)`)

// wanted returns the findings that the fixtures below dir ask for.
func wanted(dir string) (places []string) {
	Expect(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for i, line := range strings.Split(read(path), "\n") {
			if match := want.FindStringSubmatch(line); match != nil {
				for rule := range strings.FieldsSeq(match[1]) {
					places = append(places, fmt.Sprintf("%s:%d %s", path, i+1, rule))
				}
			}
		}
		return nil
	})).To(Succeed())
	return places
}

func found(paths ...string) (places []string) {
	GinkgoHelper()
	for _, f := range must(check.Run(check.Options{Paths: paths})).Findings {
		places = append(places, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Rule))
	}
	return places
}

func checkText(text string) (*check.Report, error) {
	return check.Run(check.Options{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
}

// files is the content of a folder, by path.
type files map[string]string

// enter writes the files into a new repository, and makes that the working directory.
func (f files) enter() {
	GinkgoT().Chdir(GinkgoT().TempDir())
	Expect(os.Mkdir(".git", 0o755)).To(Succeed())
	for path, content := range f {
		Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		Expect(os.WriteFile(path, []byte(content), 0o644)).To(Succeed())
	}
}

func fix(paths ...string) *check.Report {
	GinkgoHelper()
	return must(check.Run(check.Options{Paths: paths, Fix: true}))
}

func module(fixture string) string {
	p := &project.Project{Dir: must(filepath.EvalSymlinks(GinkgoT().TempDir()))}
	Expect(os.CopyFS(p.Dir, os.DirFS(filepath.Join("testdata", fixture)))).To(Succeed())
	Expect(p.WriteModule("example.com/fixture")).To(Succeed())
	return p.Dir
}

var _ = Describe("The rules", func() {
	It("flag what the manifests ask for, and no near miss", func() {
		Expect(found("testdata/manifests")).To(ConsistOf(wanted("testdata/manifests")))
	})

	DescribeTable("flag what the Go code asks for, and no near miss", func(fixture string) {
		dir := module(fixture)
		Expect(found(dir)).To(ConsistOf(wanted(dir)))
	}, Entry(nil, "code"), Entry(nil, "defaultowner"), Entry(nil, "ownrole"), Entry(nil, "converted"))

	It("run under another driver", func() {
		dir := module("code")
		loaded := must(packages.Load(&packages.Config{Dir: dir, Mode: packages.LoadSyntax}, "./applypatch"))
		var places []string
		for action := range must(checker.Analyze(check.Analyzers(), loaded, nil)).All() {
			Expect(action.Err).NotTo(HaveOccurred())
			for _, diagnostic := range action.Diagnostics {
				at := action.Package.Fset.Position(diagnostic.Pos)
				places = append(places, fmt.Sprintf("%s:%d %s", at.Filename, at.Line, diagnostic.Category))
			}
		}
		Expect(places).To(ConsistOf(wanted(filepath.Join(dir, "applypatch"))))
	})

	DescribeTable("know the faulty releases of controller-runtime", func(directives string, count int) {
		path := filepath.Join(GinkgoT().TempDir(), "go.mod")
		Expect(os.WriteFile(path, []byte(strings.ReplaceAll("module m\n"+directives, "CR", "sigs.k8s.io/controller-runtime")), 0o644)).To(Succeed())
		Expect(found(path)).To(HaveLen(count))
	},
		Entry(nil, "require CR v0.22.1", 1), Entry(nil, "require CR v0.24.0", 1), Entry(nil, "require CR v0.24.1", 0),
		Entry(nil, "require CR v0.25.0\nreplace CR => CR v0.24.0", 1), Entry(nil, "require CR v0.24.0\nreplace CR => ./fork", 0),
	)

	It("each have a section in the manual, and a fixture", func() {
		fixtures := strings.Join(wanted("testdata"), "\n") + " runtime-version crd-too-large"
		for _, rule := range check.Rules() {
			Expect(read("../../docs/check.md")).To(ContainSubstring("\n### " + rule.Name + "\n"))
			Expect(fixtures).To(ContainSubstring(" " + rule.Name))
		}
	})

	It("do not pass code that does not compile for clean", func() {
		dir := module("defaultowner")
		Expect(os.WriteFile(filepath.Join(dir, "controller", "broken.go"), []byte("package controller\n\nvar _ = Apply\n"), 0o644)).To(Succeed())
		_, err := check.Run(check.Options{Paths: []string{dir}})
		Expect(err).To(MatchError(ContainSubstring("undefined: Apply")))
	})
})

var _ = Describe("A manifest", func() {
	const ports = "testdata/manifests/port-protocol.yaml"
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }

	It("gives the same findings with CRLF and a byte-order mark, and as JSON", func() {
		clean := must(checkText(read(ports)))
		Expect(checkText(windows(read(ports)))).To(Equal(clean))
		asJSON := must(checkText(string(must(yaml.YAMLToJSON([]byte(read(ports)))))))
		Expect(asJSON.Findings).To(HaveLen(len(clean.Findings)+1), "JSON has no comment to silence one with")
	})

	It("may be a stream of JSON values, with escapes that YAML lacks", func() {
		const pod = `{"apiVersion": "apps\/v1", "kind": "Deployment", "metadata": {"finalizers": ["\ud83d\ude00", "\ud83d\ude00", "\\/"]}}`
		Expect(checkText(pod + "\n" + pod + "\n")).To(HaveField("Findings", HaveExactElements(HaveField("Line", 1), HaveField("Line", 2))))
	})

	It("is not fixed while another input is refused", func() {
		path := filepath.Join(GinkgoT().TempDir(), "ports.yaml")
		Expect(os.WriteFile(path, []byte(read(ports)), 0o644)).To(Succeed())
		_, err := check.Run(check.Options{Paths: []string{path, "absent.yaml"}, Fix: true})
		Expect(err).To(MatchError(fs.ErrNotExist))
		Expect(read(path)).To(Equal(read(ports)))
	})

	DescribeTable("is skipped and counted", func(text string, summary check.Summary) {
		Expect(checkText(text)).To(HaveField("Summary", summary))
	},
		Entry("a template that parses", "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Name }}\n", check.Summary{Templates: 1}),
		Entry("one that does not", "{{- if .On }}\nkind: Pod\n{{- end }}\n", check.Summary{Templates: 1}),
		Entry("other YAML", "a: 1\n---\n- b\n---\n", check.Summary{NotKubernetes: 2}),
	)

	DescribeTable("is refused", func(input io.Reader, message string) {
		_, err := check.Run(check.Options{Paths: []string{"-"}, Stdin: input})
		Expect(err).To(MatchError(And(HavePrefix("<stdin>"), ContainSubstring(message))))
	},
		Entry("if it does not parse", strings.NewReader("kind: Pod\n  a: [\n"), "line 2"),
		Entry("if it has no end", endless{}, "larger than 128 MiB"),
		Entry("if it is too deep", strings.NewReader(strings.Repeat("[", 300)+strings.Repeat("]", 300)), "levels deep"),
		Entry("if it is too deep for the parser", strings.NewReader(strings.Repeat("[", 100_000)), "levels deep"),
		Entry("if an anchor holds itself", strings.NewReader("a: &a {b: *a}"), "levels deep"),
		Entry("if its aliases explode", strings.NewReader(aliasBomb()), "aliases expand"),
	)

	DescribeTable("is fixed, and keeps every other byte", func(form func(string) string) {
		path := filepath.Join(GinkgoT().TempDir(), "ports.yaml")
		Expect(os.WriteFile(path, []byte(form(read(ports))), 0o644)).To(Succeed())
		Expect(check.Run(check.Options{Paths: []string{path}, Fix: true})).To(
			And(HaveField("Findings", BeEmpty()), HaveField("Summary.Fixed", 2)))
		Expect(read(path)).To(Equal(form(strings.NewReplacer(
			"the usual one\n", "the usual one\n      protocol: TCP\n", "port: 81", "protocol: TCP, port: 81").Replace(read(ports)))))
	}, Entry("as it is", strings.Clone), Entry("as Windows saves it", windows))
})

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func aliasBomb() string {
	text := "a0: &a0 x\n"
	for i := range 12 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}
