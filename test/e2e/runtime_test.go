package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

var _ = Describe("The runtime as a module", Ordered, func() {
	const createWithChildren = "kubebuilder-ssa" + application + " --ssa --owns Deployment,Service"
	var (
		exported, proxy folder
		modulePath      string
	)
	export := func(f folder, path string) { f.run("kubebuilder-ssa runtime export . --module " + path) }
	publish := func(f folder, version string) {
		GinkgoHelper()
		var archive strings.Builder
		Expect(zip.CreateFromDir(&archive, module.Version{Path: modulePath, Version: version}, f.Dir)).To(Succeed())
		stem := path.Join(modulePath, "@v", version)
		proxy.write(stem+".zip", archive.String())
		proxy.write(stem+".mod", f.read("go.mod"))
		proxy.write(stem+".info", fmt.Sprintf(`{"Version": %q}`, version))
	}
	withProxy := func(f folder) folder {
		f.Env = []string{"GOPROXY=file://" + proxy.Dir + "," + strings.TrimSpace(f.run("go env GOPROXY")), "GONOSUMDB=" + modulePath}
		return f
	}

	BeforeAll(func() {
		exported, proxy = emptyFolder(), emptyFolder()
		// The module cache outlives the test, and holds one content for each path and version.
		export(exported, "example.com/ssa")
		modulePath = fmt.Sprintf("example.com/ssa-%.6x", sha256.Sum256(fmt.Append(nil, exported.files())))
		export(exported, modulePath)
		publish(exported, "v0.4.0")
	})

	It("is exported whole, again with no change, and over nothing of someone else's", func() {
		exported.run("go mod tidy -diff")
		Expect(exported.read("go.mod")).To(And(ContainSubstring("controller-runtime v0.23.0"), Not(ContainSubstring("kubebuilder"))))
		Expect(exported.files()).To(And(HaveKey("LICENSE"), HaveKey("docs/reconciler.md"), HaveKey("apply/mutate/mutator.go")))

		again := exported.clone()
		again.write(".gitignore", "bin\n")
		before := again.files()
		again.write("apply/gone.go", "package apply\n")
		Expect(again.refuse("kubebuilder-ssa runtime export . --module " + modulePath)).To(ContainSubstring("holds apply/gone.go"))
		again.write("EXPORTED", again.read("EXPORTED")+"apply/gone.go\n")
		export(again, modulePath)
		Expect(differences(before, again.files())).To(BeEmpty())
		Expect(again.refuse("bash -c", "ulimit -f 8; "+repository.Path("bin/kubebuilder-ssa")+" runtime export . --module example.com/other")).
			To(ContainSubstring("file too large"))
		Expect(again.refuse("kubebuilder-ssa runtime export new/deep --module", "no path")).To(ContainSubstring("--module"))
	})

	It("builds on the oldest versions that it requires", slow, func() { exported.run("go vet ./...") })

	It("keeps a new kind small, and is named in the manager that the Dockerfile's steps build", func() {
		f := withProxy(initialized())
		before := f.files()
		f.run(createWithChildren + " --runtime " + modulePath + "@v0.4.0")
		f.run("make test")
		f.remove("cover.out")
		added := 0
		for path, text := range f.files() {
			added += strings.Count(text, "\n") - strings.Count(before[path], "\n")
		}
		AddReportEntry("lines added", added)
		Expect(added).To(BeNumerically("<=", 2000))
		Expect(f.read("PROJECT")).To(ContainSubstring("runtime: " + modulePath + "@v0.4.0"))

		f.run(createChild + "Application --owns ConfigMap")
		Expect(f.run(editSSA)).To(ContainSubstring("Nothing to change"))
		Expect(f.files()).NotTo(HaveKey(Or(HavePrefix("internal/apply"), HavePrefix("hack/applygen"))))

		image := withProxy(emptyFolder())
		for file, text := range f.files() {
			if path.Ext(file) == ".go" && !strings.HasSuffix(file, "_test.go") || file == "go.mod" || file == "go.sum" {
				image.write(file, text)
			}
		}
		image.run("go build -o manager cmd/main.go")
		Expect(image.run("go version -m manager")).To(ContainSubstring(modulePath + "\tv0.4.0"))
	})

	It("takes the place of a copy and gives it back, and only imports change in the user's code", func() {
		f := withProxy(golden.clone())
		before := f.files()
		f.run(editSSA + " --runtime " + modulePath + "@v0.4.0")
		Expect(f.Path("internal/apply")).NotTo(BeADirectory())
		for _, file := range []string{"cmd/main.go", "internal/controller/application_controller.go"} {
			_, oldCode, _ := strings.Cut(before[file], "\n)\n")
			Expect(f.read(file)).To(And(HaveSuffix(oldCode), ContainSubstring(modulePath+"/apply")))
		}
		f.run("go vet ./cmd/... ./internal/...")

		f.run(editSSA + " --runtime copy")
		f.run("go mod tidy -diff")
		Expect(differences(before, f.files())).To(HaveEach(BeElementOf("go.mod", "go.sum")), "go mod tidy may keep an order of its own")
		Expect(f.read("go.mod")).NotTo(ContainSubstring(modulePath))
	})

	It("serves convert and the diff alone", func() {
		f := withProxy(deployImage())
		f.run(convertCommand)
		f.run(convertCommand + " --runtime " + modulePath + "@v0.4.0")
		f.run("kubebuilder-ssa edit --diff")
		Expect(f.read("cmd/main.go")).To(ContainSubstring(modulePath + "/apply/diff"))
		Expect(f.read("internal/controller/ssa_mutator.go")).To(ContainSubstring(modulePath + "/apply/mutate"))
		Expect(f.files()).NotTo(HaveKey(MatchRegexp("^internal/apply|applygen|applyconfiguration")))
		f.run("go vet ./cmd/... ./internal/...")
	})

	It("is refused if it cannot be used, or if work would be lost", func() {
		old := exported.clone()
		old.write("apply/VERSION", "v0.3.0\n")
		publish(old, "v0.3.0")
		old.remove("apply/VERSION")
		publish(old, "v0.2.0")
		f := golden.clone()
		f.Env = []string{"GOPROXY=file://" + proxy.Dir, "GONOSUMDB=" + modulePath}
		for version, cause := range map[string]string{"@v0.3.0": "too old", "@v0.2.0": "is not a module that", "@v0.9.0": "cannot fetch", "": "PATH@VERSION"} {
			Expect(f.refuse(editSSA + " --runtime " + modulePath + version)).To(ContainSubstring(cause))
		}
		Expect(f.refuse(secondKind + " --ssa --runtime " + modulePath + "@v0.9.0")).To(ContainSubstring("cannot fetch"))

		f.write("internal/apply/sync.go", f.read("internal/apply/sync.go")+"// mine\n")
		Expect(f.refuse(editSSA + " --runtime " + modulePath + "@v0.4.0")).To(ContainSubstring("internal/apply/sync.go has code of yours"))
	})
})

var _ = Describe("The copy", func() {
	It("names a release that follows those in testdata, and has its licence", func() {
		released := must(os.ReadDir(repository.Path("testdata/releases")))
		count := 1 // The first release has no folder.
		for _, entry := range released {
			if entry.IsDir() {
				count++
			}
		}
		Expect(golden.read("internal/apply/VERSION")).To(HavePrefix("v0.%d.", count+1), "raise pkg/apply/VERSION with each release")
		Expect(golden.read("internal/apply/LICENSE")).To(Equal(repository.read("LICENSE")))
		Expect(golden.read("Makefile")).To(ContainSubstring("/internal/apply(/|$$)') -coverprofile"))
	})

	It("keeps the package apply while nothing imports it yet", func() {
		f := stock()
		f.run(editSSA)
		Expect(f.run("kubebuilder-ssa edit --diff")).To(ContainSubstring("Nothing to change"))
	})

	It("is not downgraded", func() {
		f := golden.clone()
		f.write("internal/apply/VERSION", "v9.0.0\n")
		for _, command := range []string{editSSA, secondKind + " --ssa"} {
			Expect(f.refuse(command)).To(ContainSubstring("upgrade the command"))
		}
	})

	It("is not downgraded by a release that knows no VERSION", slow, func() {
		released := emptyFolder()
		released.run("tar -xzf", repository.Path("testdata/releases/b2d9448/source.tar.gz"))
		released.run("go build -o old ./cmd/kubebuilder-ssa")
		Expect(golden.clone().refuse(released.Path("old") + " edit --ssa")).To(ContainSubstring("is in the way"))
	})

	It("is only that of the diff, if nothing else is asked for, and the command says what a check of licences must leave out", func() {
		f := stock()
		Expect(f.run("kubebuilder-ssa edit --diff")).To(ContainSubstring("If you check licence headers, exclude"))
		Expect(f.files()).To(And(HaveKey("internal/apply/diff/run.go"), Not(HaveKey(MatchRegexp("applygen|applyconfiguration|apply/writer.go")))))
		Expect(f.read("Makefile")).To(ContainSubstring("\ndiff: "))
		f.run("go vet ./cmd/...")
	})
})
