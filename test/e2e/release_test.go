package e2e

import (
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	It("is all still exported, but for the changes that are listed", func() {
		changesSince := func(archive string) []apidiff.Change {
			released := emptyFolder()
			released.run("tar -xzf", repository.Path(archive))
			return apidiff.ModuleChanges(released.api(), repository.api()).Changes
		}
		Expect(changesSince("testdata/released-source.tar.gz")).To(HaveEach(HaveField("Compatible", true)))
		Expect(changesSince("testdata/releases/999927d/source.tar.gz")).To(HaveEach(Or(
			HaveField("Compatible", true), HaveField("Message", "./pkg/apply.Mutator: removed"), HaveField("Message", HavePrefix("./pkg/apply.Option: ")))))
		var lines []string
		for _, change := range changesSince("testdata/releases/b2d9448/source.tar.gz") {
			lines = append(lines, change.Message+"\n")
		}
		slices.Sort(lines)
		if text := strings.Join(lines, ""); text != repository.read("testdata/api-changes.txt") {
			Fail("if these are meant, put them in testdata/api-changes.txt, and a removal in CHANGELOG.md too:\n" + text)
		}
	})

	It("of format version 2 takes the new copy, whose first reconcile changes no child but those that hold data", func() {
		f := emptyFolder()
		f.run("tar -xzf", repository.Path("testdata/releases/999927d/project.tar.gz"))
		w := f.deploy()
		DeferCleanup(must(w.server.StartWorkloads(io.Discard)))
		Expect(w.operator.Start()).To(Succeed())
		cache, app := w.createFrom("config/samples/data_v1_cache.yaml", "orders"), w.createFrom("config/samples/data_v1_application.yaml", "web")
		for _, parent := range []*unstructured.Unstructured{cache, app} {
			Eventually(w.conditions(parent)).Should(HavePrefix("Ready=True"))
		}
		w.awaitQuiet()
		w.operator.Kill()

		before := f.files()
		Expect(f.run(editSSA)).To(And(ContainSubstring("PersistentVolumeClaims now outlive"), ContainSubstring("resources=pods,verbs=list;delete")))
		Expect(differences(before, f.files())).NotTo(ContainElement(Or(HaveSuffix("_controller.go"), HaveSuffix("_children.go"), Equal("PROJECT"))))
		f.run("go build -o bin/manager cmd/main.go")
		w.operator.Reset()
		Expect(w.operator.Start()).To(Succeed())
		Eventually(w.kubectl).WithArguments("get caches -o yaml").Should(ContainSubstring("kubebuilder-ssa/notes-"))
		w.awaitQuiet()
		Expect(w.operator.Writes()).To(HaveEach(HaveField("Path", MatchRegexp("/(caches|applications)/|/secrets/orders$|/persistentvolumeclaims/web$"))),
			"only data is written to, which loses its owner reference where the role allows that")
		Expect(child[corev1.Secret](w, cache)()).To(HaveField("OwnerReferences", BeEmpty()))
		Expect(w.conditions(app)()).To(MatchRegexp("^Ready=True.*is still deleted with its parent"))
	})

	It("of format version 3 takes the new copy, which writes to no child, and then the record, which costs one status write", func() {
		f := emptyFolder()
		f.run("tar -xzf", repository.Path("testdata/releases/b2d9448/project.tar.gz"))
		w := f.deploy()
		DeferCleanup(must(w.server.StartWorkloads(io.Discard)))
		Expect(w.operator.Start()).To(Succeed())
		database, web := w.createFrom("config/samples/data_v1_database.yaml", "orders"), w.createFrom("config/samples/data_v1_web.yaml", "web")
		for _, parent := range []*unstructured.Unstructured{database, web} {
			Eventually(w.conditions(parent)).Should(HavePrefix("Ready=True"))
		}
		w.awaitQuiet()
		runAgain := func() {
			w.operator.Kill()
			f.run("go build -o bin/manager cmd/main.go")
			w.operator.Reset()
			Expect(w.operator.Start()).To(Succeed())
			Eventually(w.operator.Requests).Should(ContainElement(HaveField("Selector", "kubebuilder-ssa/parent-uid")))
			w.awaitQuiet()
		}

		Expect(f.run(editSSA)).To(ContainSubstring("ApplyRecords map[string]runtime.RawExtension"))
		runAgain()
		Expect(w.operator.Writes()).NotTo(ContainElement(HaveField("Path", Not(MatchRegexp("/(databases|webs)/")))))

		const types = "api/v1/database_types.go"
		f.replace(types, "type DatabaseStatus struct {", "type DatabaseStatus struct {\nApplyRecords map[string]runtime.RawExtension `json:\"applyRecords,omitempty\"`\n")
		f.run("make generate manifests")
		w.kubectl("apply --server-side --force-conflicts -f " + f.Path("config/crd/bases"))
		runAgain()
		Expect(w.operator.Writes()).To(HaveExactElements(HaveField("Path", HaveSuffix("/databases/orders/status"))))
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
