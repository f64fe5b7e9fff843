package makefile_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
)

func TestMakefile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "makefile")
}

// wire returns what is left of the Makefile, and what is added to it.
func wire(text string) (kept, added string) {
	GinkgoHelper()
	files := afero.NewMemMapFs()
	Expect(afero.WriteFile(files, "hack/header.txt", nil, 0o644)).To(Succeed())
	Expect(afero.WriteFile(files, makefile.Name, []byte(text), 0o644)).To(Succeed())
	Expect(makefile.Wire(files)).To(Succeed())
	once, err := afero.ReadFile(files, makefile.Name)
	Expect(err).NotTo(HaveOccurred())
	Expect(makefile.Wire(files)).To(Succeed())
	Expect(afero.ReadFile(files, makefile.Name)).To(Equal(once))
	kept, added, _ = strings.Cut(string(once), "\n##@ Server-Side Apply")
	return kept, added
}

var _ = Describe("Wire", func() {
	DescribeTable("takes out controller-gen's generator, and nothing else", func(before, after string) {
		kept, _ := wire(before)
		Expect(kept).To(Equal(after))
	},
		Entry("among others", "m:\n\t$(CONTROLLER_GEN) crd applyconfiguration:headerFile=\"a b\" paths=./...\n",
			"m:\n\t$(CONTROLLER_GEN) crd paths=./...\n"),
		Entry("on a line of its own", "m:\n\tgo tool controller-gen crd \\\n\t\tapplyconfiguration \\\n\t\tpaths=./...\n",
			"m:\n\tgo tool controller-gen crd \\\n\t\tpaths=./...\n"),
		Entry("in a variable", "GENERATORS = crd applyconfiguration:headerFile=h\n", "GENERATORS = crd\n"),
		Entry("alone in a target of our name",
			"applyconfigurations: tools\n\tcd apis; $(CONTROLLER_GEN) applyconfiguration paths=./...\n", "applyconfigurations: tools\n"),
		Entry("not from a comment", "# controller-gen applyconfiguration is slow\n", "# controller-gen applyconfiguration is slow\n"),
		Entry("nor another tool", "c:\n\tapplyconfiguration-gen ./...\n", "c:\n\tapplyconfiguration-gen ./...\n"),
	)

	DescribeTable("passes on the header that the deepcopy file gets", func(recipe, flags string) {
		_, added := wire("generate:\n\t" + recipe + "\n")
		Expect(added).To(ContainSubstring("\n\tbin/applygen" + flags + "\n"))
	},
		Entry("none", "controller-gen object paths=./...", ""),
		Entry("with a year", `controller-gen object:headerFile="hack/header.txt",year=$(YEAR) paths=.`,
			" --header=$(wildcard hack/header.txt) --year=$(YEAR)"),
		Entry("from a subfolder", `cd apis; controller-gen object:headerFile="../hack/header.txt" paths=.`,
			" --header=$(wildcard hack/header.txt)"),
		Entry("a missing file", "controller-gen object:headerFile=gone.txt paths=.", ""),
	)

	DescribeTable("installs on the server's side", func(before, after string) {
		kept, _ := wire(before)
		Expect(kept).To(Equal(after))
	},
		Entry("in a continued recipe", "install: a\n\t@x; \\\n  \"$(KUBECTL)\" apply -f -\n",
			"install: a\n\t@x; \\\n  \"$(KUBECTL)\" apply --server-side --force-conflicts -f -\n"),
		Entry("and in no other target", "deploy:\n\tkubectl apply -k .\nsamples:\n\tkubectl apply -k .\n",
			"deploy:\n\tkubectl apply --server-side --force-conflicts -k .\nsamples:\n\tkubectl apply -k .\n"),
		Entry("but not with a flag that needs the client's side", "deploy:\n\tkubectl apply --force -f -\n", "deploy:\n\tkubectl apply --force -f -\n"),
		Entry("unless it does", "deploy:\n\tkubectl apply -k . --server-side\n", "deploy:\n\tkubectl apply -k . --server-side\n"),
	)

	It("follows a double-colon rule", func() {
		_, added := wire("generate:: tools\n")
		Expect(added).To(ContainSubstring("generate:: applyconfigurations\nmanifests: applyconfigurations\n"))
	})

	It("refuses to replace a target of the user's", func() {
		files := afero.NewMemMapFs()
		Expect(afero.WriteFile(files, makefile.Name, []byte("applyconfigurations:\n\t./mine.sh\n"), 0o644)).To(Succeed())
		Expect(makefile.Wire(files)).To(MatchError(HavePrefix("Makefile: there is a target named")))
	})
})
