package convert_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/convert"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

var update = flag.Bool("update", false, "write each after.go.golden anew")

func TestConvert(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "convert")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func fixture(rewrite, file string) string {
	return filepath.Join(project.Root, "pkg/convert/testdata", rewrite, file)
}

// run converts a new module of some files, and leaves it as the working directory.
func run(files map[string]string) (*convert.Report, error) {
	p := &project.Project{Dir: must(filepath.EvalSymlinks(GinkgoT().TempDir()))}
	Expect(p.WriteModule("example.com/fixture")).To(Succeed())
	GinkgoT().Chdir(p.Dir)
	for path, text := range files {
		Expect(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))).To(Succeed())
	}
	return convert.Run(afero.NewOsFs(), convert.Options{Packages: []string{"./..."}, FieldOwner: `an "owner"`})
}

// copyApply gives the module in the working directory the package that converted code calls.
func copyApply() {
	const ours = "github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	source := &project.Project{Dir: filepath.Join(project.Root, "pkg/apply")}
	for path, text := range must(source.Files()) {
		path = filepath.Join("internal/apply", path)
		Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		Expect(os.WriteFile(path, []byte(strings.ReplaceAll(text, ours, "example.com/fixture/internal/apply")), 0o644)).To(Succeed())
	}
}

var _ = DescribeTable("A rewrite gives its after file, and names each write that it leaves", func(rewrite string) {
	before, golden := read(fixture(rewrite, "before.go")), fixture(rewrite, "after.go.golden")
	report := must(run(map[string]string{"code.go": before}))
	if *update {
		Expect(os.WriteFile(golden, []byte(read("code.go")), 0o644)).To(Succeed())
	}
	Expect(read("code.go")).To(And(Equal(read(golden)), Not(Equal(before))))

	var left []string
	var marked []types.GomegaMatcher
	for _, write := range report.Left {
		left = append(left, fmt.Sprintf("%d: %s", write.Line, write.Reason))
	}
	for i, line := range strings.Split(before, "\n") {
		if _, reason, ok := strings.Cut(line, "// left: "); ok {
			marked = append(marked, HavePrefix("%d: %s", i+1, reason))
		}
	}
	Expect(left).To(ConsistOf(marked))

	By("changing nothing in a second run")
	copyApply()
	Expect(must(convert.Run(afero.NewOsFs(), convert.Options{Packages: []string{"."}})).Converted).To(BeEmpty())
}, Entry(nil, "steps"), Entry(nil, "createorupdate"), Entry(nil, "createthenupdate"), Entry(nil, "finalizer"), Entry(nil, "applypatch"))

var _ = Describe("Run", func() {
	It("keeps CRLF and a byte-order mark, and writes the field owner as text", func() {
		saved := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
		must(run(map[string]string{"code.go": saved(read(fixture("createorupdate", "before.go")))}))
		Expect(read("code.go")).To(Equal(saved(read(fixture("createorupdate", "after.go.golden")))))
		Expect(read("ssa_mutator.go")).To(ContainSubstring(`var mutator = mutate.Mutator{FieldOwner: "an \"owner\""}`))
	})

	It("names the roles that are kept by hand, and the tests that intercept a write", func() {
		role := func(verbs string) string {
			return "apiVersion: rbac.authorization.k8s.io/v1\nmetadata:\n  name: {{ .Release.Name }}\nrules:\n- apiGroups: [apps]\n  resources: [deployments]\n  verbs: " + verbs
		}
		report := must(run(map[string]string{
			"code.go": read(fixture("createthenupdate", "before.go")), "lacking.yaml": role("[get, update]"), "whole.yaml": role("[update, patch]"),
			"code_test.go": `package createthenupdate; import "sigs.k8s.io/controller-runtime/pkg/client"; var _ = interceptor.Funcs{Create: func() {}}`,
		}))
		Expect(report.Notes).To(HaveExactElements(
			convert.Note{File: "lacking.yaml", Message: "if this role is the operator's, add the verb patch for deployments"},
			HaveField("File", "code_test.go")))
	})

	It("judges the module by what its manager reaches", func() {
		file := func(name, body string, imports ...string) string {
			return "package " + name + `; import ("context"; corev1 "k8s.io/api/core/v1"; ctrl "sigs.k8s.io/controller-runtime";
"sigs.k8s.io/controller-runtime/pkg/client"; ` + strings.Join(imports, "; ") + `)
var ctx, c, _, _ = context.TODO(), client.Client(nil), corev1.Pod{}, ctrl.Log
` + body
		}
		report := must(run(map[string]string{
			"main.go": file("main", `func main() {
mgr, _ := ctrl.NewManager(nil, ctrl.Options{})
ctrl.NewControllerManagedBy(mgr).For(&corev1.Namespace{}).Owns(&corev1.Service{})
helper.Save(&corev1.Namespace{}) }`, `"example.com/fixture/helper"`),
			"helper/helper.go": file("helper", `var _ testing.TB
func Save(obj client.Object) { ctrl.CreateOrUpdate(ctx, c, obj, nil) }
func Expose() { c.Create(ctx, &corev1.Service{}) }`, `"testing"`),
			"fake/fake.go": file("fake", "func Reconcile() { ctrl.CreateOrUpdate(ctx, c, &corev1.Service{}, nil) }"),
		}))
		Expect(report.Converted).To(ConsistOf(And(HaveField("File", "helper/helper.go"), HaveField("Kind", "Service"))))
		Expect(report.Left).To(ConsistOf(HaveField("Reason", ContainSubstring("may be a parent")), HaveField("Reason", ContainSubstring("does not import"))))
		Expect(report.FieldOwner).To(Equal(`an "owner"`))
	})

	It("leaves a function that resets a custom kind's flag by name", func() {
		Expect(must(run(map[string]string{"code.go": `package code
import ctrl "sigs.k8s.io/controller-runtime"
import "sigs.k8s.io/controller-runtime/pkg/client"
type Job struct { client.Object; Spec struct{ Paused bool } }
func f(job *Job, paused bool) { ctrl.SetControllerReference(nil, job, nil); ctrl.CreateOrUpdate(nil, nil, job, func() error { job.Spec.Paused = paused; return nil }) }
`})).Left).To(ConsistOf(HaveField("Reason", ContainSubstring("assigns a bool"))))
	})

	It("refuses code that does not compile", func() {
		_, err := run(map[string]string{"code.go": "package code\n\nvar a int = \"\"\n"})
		Expect(err).To(MatchError(ContainSubstring("code.go:3")))
	})
})
