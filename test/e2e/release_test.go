package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// api loads the packages that others can import.
func (f folder) api() *apidiff.Module {
	GinkgoHelper()
	module := &apidiff.Module{Path: strings.TrimSpace(f.run("go list -m"))}
	for _, pkg := range must(packages.Load(&packages.Config{Dir: f.Dir, Mode: packages.NeedName | packages.NeedTypes}, ".", "./pkg/...")) {
		Expect(pkg.Errors).To(BeEmpty())
		if !strings.Contains(pkg.PkgPath, "/internal/") {
			module.Packages = append(module.Packages, pkg.Types)
		}
	}
	return module
}

// twoCopies has each of two copies of apply count one failure, which takes no request.
const twoCopies = `package main

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"example.com/demo/internal/apply"
	imported "example.com/demo/internal/imported"
)

func main() {
	c, _ := client.New(&rest.Config{Host: "127.0.0.1"}, client.Options{})
	new(apply.Applier).For(c, &corev1.Pod{}, "one").Apply(context.Background(), nil)
	new(imported.Applier).For(c, &corev1.Pod{}, "two").Apply(context.Background(), nil)
	families, _ := metrics.Registry.Gather()
	for _, family := range families {
		if strings.HasPrefix(family.GetName(), "ssa_") {
			fmt.Println(family.GetName(), family.Metric[0].Counter.GetValue())
		}
	}
}
`

var _ = Describe("What was released", func() {
	It("is all still exported, and all that is exported is listed", func() {
		released := emptyFolder()
		released.run("tar -xzf", repository.Path("testdata/released-source.tar.gz"))
		var added []string
		for _, change := range apidiff.ModuleChanges(released.api(), repository.api()).Changes {
			Expect(change.Compatible).To(BeTrue(), change.Message)
			added = append(added, strings.TrimSuffix(change.Message, ": added")+"\n")
		}
		slices.Sort(added)
		if text := strings.Join(added, ""); text != repository.read("testdata/api-added.txt") {
			Fail("if these are to be supported for good, put them in testdata/api-added.txt:\n" + text)
		}
	})

	It("is carried forward by edit --ssa", func() {
		archives := must(filepath.Glob(repository.Path("testdata/releases/*.tar.gz")))
		Expect(archives).NotTo(BeEmpty())
		for _, archive := range archives {
			f := emptyFolder()
			f.run("tar -xzf", archive)
			before := f.files()
			f.run(editSSA)
			Expect(f.read("internal/apply/writer.go")).To(Equal(golden.read("internal/apply/writer.go")))
			Expect(differences(before, f.files())).NotTo(ContainElement(Or(HavePrefix("internal/controller"), Equal("PROJECT"))))
			Expect(strings.Count(f.read("AGENTS.md"), "## Server-Side Apply")).To(Equal(1))
			Expect(f.read(".gitattributes")).To(ContainSubstring("/internal/apply/** linguist-generated"))
			Expect(f.files()).NotTo(HaveKey("internal/apply/obstacles.go"), "a copied file that is gone should be removed")
			f.run("make test")
		}
	})

	It("left children in clusters to which the new copy writes nothing", func() {
		f := emptyFolder()
		f.run("tar -xzf", repository.Path("testdata/releases/second.tar.gz"))
		w := f.deploy()
		Expect(w.operator.Start()).To(Succeed())
		database := w.createFrom("config/samples/data_v1_database.yaml", "orders")
		Eventually(w.conditions(database)).Should(HavePrefix("Ready=False Progressing"))
		w.operator.Kill()

		f.run(editSSA)
		f.run("go build -o bin/manager cmd/main.go")
		w.operator.Reset()
		Expect(w.operator.Start()).To(Succeed())
		Eventually(w.operator.Requests).Should(ContainElement(HaveField("Watch", true)))
		Consistently(w.operator.Writes, 3*time.Second).Should(BeEmpty())
		w.patch(database, "spec: {image: newer}")
		Eventually(w.conditions(database)).Should(HavePrefix("Ready=False Progressing"), "it should be at work")

		By("opting in to a cache of children, as the manual says")
		const controller = "internal/controller/database_controller.go"
		w.operator.Kill()
		f.write(controller, regexp.MustCompile(`(\t\tOwns\(.*\n)+`).ReplaceAllLiteralString(f.read(controller), blocks("docs/reconciler.md", "go")[0]))
		f.run("go build -o bin/manager cmd/main.go")
		w.operator.Reset()
		Expect(w.operator.Start()).To(Succeed())
		Eventually(w.operator.Requests).Should(ContainElement(HaveField("Selector", "kubebuilder-ssa/parent-uid")))
		Consistently(w.operator.Writes, 3*time.Second).Should(BeEmpty())

		By("sharing a program, and its metrics, with that release's copy")
		old := emptyFolder()
		old.run("tar -xzf", repository.Path("testdata/releases/second.tar.gz"))
		old.run("cp -R internal/apply", f.Path("internal/imported"))
		f.write("cmd/both/main.go", twoCopies)
		Expect(f.run("go run ./cmd/both")).To(Equal("ssa_applies_total 2\nssa_apply_failures_total 1\n"))
	})
})
