package e2e

import (
	"encoding/json"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/check"
)

var _ = Describe("check", func() {
	const (
		warning = "{apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}"
		fault   = "{apiVersion: v1, kind: Pod, spec: {containers: [{name: a}, {name: a}]}}"
	)
	run := func(f folder, stdin, flags string) (stdout string, code int) {
		cmd := f.Command("kubebuilder-ssa", strings.Fields("check "+flags)...)
		cmd.Stdin = strings.NewReader(stdin)
		output, _ := cmd.Output()
		return string(output), cmd.ProcessState.ExitCode()
	}

	DescribeTable("exits", func(code int, stdin, flags string) {
		_, got := run(emptyFolder(), stdin, flags)
		Expect(got).To(Equal(code))
	},
		Entry(nil, 0, "", "-"), Entry(nil, 0, warning, "-"),
		Entry(nil, 1, warning, "- --strict"), Entry(nil, 1, fault, "-"),
		Entry(nil, 2, "a: [", "-"), Entry(nil, 2, "", ""), Entry(nil, 2, "", "absent.yaml"),
		Entry(nil, 2, "", "- --format xml"), Entry(nil, 2, "", "--unknown"), Entry(nil, 2, warning, "- --fix"),
	)

	It("prints text, JSON and valid SARIF", func() {
		text, _ := run(emptyFolder(), fault, "-")
		Expect(text).To(MatchRegexp(`^<stdin>:1:60: error: duplicate-key: .*\. Fix: .*\n1 error and 0 warnings in 1 object`))

		asJSON, _ := run(emptyFolder(), fault, "- --format json")
		var report check.Report
		Expect(json.Unmarshal([]byte(asJSON), &report)).To(Succeed())
		Expect(report.Findings).To(ConsistOf(HaveField("Rule", "duplicate-key")))

		for _, input := range []string{"", fault + "\n---\n" + warning} {
			asSARIF, _ := run(emptyFolder(), input, "- --format sarif")
			var log sarif.Report
			Expect(json.Unmarshal([]byte(asSARIF), &log)).To(Succeed())
			Expect(log.Validate()).To(Succeed())
			Expect(json.Marshal(log)).To(MatchJSON(asSARIF), "what is validated should be what was printed")
			Expect(log.Runs[0].Results).To(HaveLen(strings.Count(input, "apiVersion")))
		}
	})

	It("names each file that it fixes, and checks the project from a subfolder", func() {
		f := emptyFolder()
		Expect(os.MkdirAll(f.Path("api/v1"), 0o755)).To(Succeed())
		Expect(os.WriteFile(f.Path("go.mod"), []byte("module m\n"), 0o644)).To(Succeed())
		Expect(os.WriteFile(f.Path("service.yaml"), []byte(warning), 0o644)).To(Succeed())
		cmd := f.Command("kubebuilder-ssa", "check", "--fix")
		cmd.Dir = f.Path("api/v1")
		Expect(cmd.Output()).To(HavePrefix("../../service.yaml: fixed\n"))
	})

	It("finds nothing in testdata/project", func() {
		golden.run("kubebuilder-ssa check --strict")
	})

	It("finds what a scaffold's owner breaks", func() {
		f := golden.clone()
		f.replace(applicationAPI, "\tImage string", "\tImage string `json:\"new\"`\n\tOld string")
		f.replace("internal/controller/application_controller.go", "services,verbs=get;list;watch;create", "services,verbs=get")
		output, code := run(f, "", "")
		Expect(code).To(Equal(1))
		Expect(output).To(And(MatchRegexp(`(?m)^api/v1/application_types.go:\d+:2: error: stale-configuration`),
			MatchRegexp(`(?m)^internal/controller/application_children.go:.* create on services`)))

		f.remove("api/v1/applyconfiguration")
		output, code = run(f, "", "")
		Expect(code).To(Equal(1))
		Expect(output).To(ContainSubstring("Application is marked for an apply configuration, and has none"))
	})
})
