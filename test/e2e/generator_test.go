package e2e

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

var _ = Describe("The copied generator", func() {
	var (
		f        folder
		applygen string
	)
	BeforeEach(func() {
		host := withSSA()
		host.run("make bin/applygen")
		applygen, f = host.Path("bin/applygen"), emptyFolder()
		Expect(os.CopyFS(f.Dir, os.DirFS(filepath.Join(project.Root, "testdata", "shapes")))).To(Succeed())
		Expect(f.WriteModule("example.com/shapes")).To(Succeed())
		f.run("controller-gen object paths=./api/served/v1;./api/served/v2;./api/compat/v1;./shared")
	})

	It("is right for the shapes that real operators have", func() {
		must(f.Command(applygen).Output())
		f.run("controller-gen crd paths=./api/served/v1 output:dir=crds")
		f.run("go test ./...")
	})

	It("accepts the code that is written against controller-gen's output", func() {
		f.run("controller-gen applyconfiguration paths=./api/compat/v1")
		f.run("go vet ./api/compat/...")
		must(f.Command(applygen).Output())
		Expect(f.read("api/compat/v1/applyconfiguration/utils.go")).To(ContainSubstring("by applygen"))
		f.run("go vet ./api/compat/...")
	})
})
