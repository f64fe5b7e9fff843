package copies

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/afero"
	"golang.org/x/mod/modfile"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

func TestCopies(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "copies")
}

var _ = Describe("The copied packages", func() {
	const (
		writer       = project.ApplyDir + "/writer.go"
		dropped      = project.ApplyDir + "/dropped.go"
		droppedBelow = project.ApplyDir + "/internal/gone/gone.go"
		oldBody      = "package apply\n"
	)
	var files afero.Fs
	write := func(path, text string) { Expect(afero.WriteFile(files, path, []byte(text), 0o644)).To(Succeed()) }
	ofOldRelease := fmt.Sprintf(stampFormat, checksum(oldBody)) + oldBody
	BeforeEach(func() {
		files = afero.NewMemMapFs()
		write("go.mod", "module example.com/demo\n")
		plan, err := Plan(files, project.ApplyDir)
		Expect(err).NotTo(HaveOccurred())
		Expect(plan.Commit(files)).To(Succeed())
	})

	It("are refreshed where they are old, and files of the user's stay", func() {
		write(writer, ofOldRelease)
		write(dropped, ofOldRelease)
		write(droppedBelow, ofOldRelease)
		write(project.ApplyDir+"/mine.go", oldBody)
		plan, err := Plan(files, project.ApplyDir)
		Expect(err).NotTo(HaveOccurred())
		Expect(plan.Write).To(And(HaveLen(1), HaveKey(writer)))
		Expect(plan.Remove).To(ConsistOf(dropped, droppedBelow))
	})

	It("import each other through the project's module, which may be renamed", func() {
		current, err := afero.ReadFile(files, writer)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(current)).To(ContainSubstring(`"example.com/demo/internal/apply/internal/server"`))

		old := oldBody + "import _ \"example.com/demo/internal/apply/internal/plan\"\n"
		write(writer, strings.ReplaceAll(fmt.Sprintf(stampFormat, checksum(old))+old, "/demo/", "/demo/v2/"))
		write("go.mod", "module example.com/demo/v2\n")
		Expect(Plan(files, project.ApplyDir)).To(WithTransform(func(plan Changes) string { return string(plan.Write[writer]) },
			ContainSubstring(`"example.com/demo/v2/internal/apply/internal/server"`)))
	})

	It("are those that the project imports, also from a test, and go when it no longer does", func() {
		const mutator = project.MutateDir + "/mutator.go"
		Expect(afero.Exists(files, mutator)).To(BeFalse())
		Expect(afero.Exists(files, project.ApplyDir+"/diff"+"/run.go")).To(BeFalse())
		write("own_test.go", "package own\n\nimport _ \"example.com/demo/internal/apply/mutate\"\n")
		plan, err := Plan(files)
		Expect(err).NotTo(HaveOccurred())
		Expect(plan.Write).To(HaveKey(mutator))
		Expect(plan.Remove).To(And(ContainElement(writer), Not(ContainElement(HavePrefix(project.ApplyDir+"/internal/server/")))))
	})

	It("keep an edit while there is nothing newer", func() {
		current, err := afero.ReadFile(files, writer)
		Expect(err).NotTo(HaveOccurred())
		write(writer, string(current)+"// edited\n")
		Expect(Plan(files, project.ApplyDir)).To(Equal(Changes{Write: map[string][]byte{}}))
	})

	DescribeTable("are not written over someone's work", func(text, message string) {
		write(writer, text)
		_, err := Plan(files, project.ApplyDir)
		Expect(err).To(MatchError(HavePrefix(writer + message)))
	}, Entry("an edit", ofOldRelease+"// edited\n", " was edited"), Entry("a file of that name", oldBody, " is in the way"))

	It("are neither mixed into a package of the user's, nor taken for one", func() {
		Expect(files.RemoveAll(project.ApplyDir)).To(Succeed())
		write(project.ApplyDir+"/mine.go", oldBody)
		isRefused := MatchError(HavePrefix(project.ApplyDir + " is a package of yours"))
		_, err := Plan(files, project.ApplyDir)
		Expect(err).To(isRefused)
		_, err = PlanRemoval(files)
		Expect(err).To(isRefused)
	})

	It("are exported with a manual whose links all lead to a file", func() {
		exported, err := exportedFiles("example.com/ssa")
		Expect(err).NotTo(HaveOccurred())
		link := regexp.MustCompile(`\]\(([\w./-]+\.(?:md|go|yaml))[#)]`)
		Expect(link.MatchString(exported["docs/stateful-operator.md"])).To(BeTrue())
		for file, text := range exported {
			for _, match := range link.FindAllStringSubmatch(text, -1) {
				Expect(exported[path.Join(path.Dir(file), match[1])]).NotTo(BeEmpty(), "%s links to %s", file, match[1])
			}
		}
	})

	// Otherwise `create api` and `make generate` could give different bytes.
	It("pin the generator to the versions that the command is built with", func() {
		parse := func(path string) *modfile.File {
			data, err := os.ReadFile("../../../../../" + path)
			Expect(err).NotTo(HaveOccurred())
			mod, err := modfile.Parse(path, data, nil)
			Expect(err).NotTo(HaveOccurred())
			return mod
		}
		ours, pinned := parse("go.mod"), parse("pkg/applygen/gen.mod")
		Expect(pinned.Require).NotTo(BeEmpty())
		for _, requirement := range pinned.Require {
			Expect(project.Required(ours, requirement.Mod.Path)).To(Equal(requirement.Mod.Version), "run `make generate`")
		}
	})
})
