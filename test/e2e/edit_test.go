package e2e

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	editSSA     = "kubebuilder-ssa edit --ssa"
	groupInfo   = "api/v1/groupversion_info.go"
	manifestsOf = `"$(CONTROLLER_GEN)" rbac:roleName=manager-role crd webhook paths="./..." output:crd:artifacts:config=config/crd/bases`
)

func ownAPIModule(f folder) {
	f.write("api/go.mod", "module example.com/demo/api\n\ngo 1.26.0\n\nrequire k8s.io/apimachinery v0.37.0\n")
	f.run("go -C api mod tidy")
}

var _ = Describe("edit --ssa", func() {
	DescribeTable("gives apply configurations to a project", func(change func(folder), generated string) {
		f := stock()
		change(f)
		before := f.files()
		Expect(f.run(editSSA)).To(And(ContainSubstring("Changed:"), ContainSubstring("Next:")))
		after := f.files()
		Expect(after).To(HaveKey(generated))
		Expect(differences(before, after)).NotTo(ContainElement(Or(HavePrefix("internal/controller"), Equal("Dockerfile"))))
		Expect(f.run(editSSA)).To(ContainSubstring("Nothing to change"))

		f.remove(generated)
		f.run("make manifests generate")
		Expect(differences(after, f.files())).NotTo(ContainElement(Or(ContainSubstring("applyconfiguration"), HavePrefix("config/"))))
		if after["vendor/modules.txt"] == "" {
			f.run("go vet ./...")
		} else { // for which the build cache is cold
			f.run("go list -deps -test ./...")
		}
	},
		Entry("with a reworked Makefile, part of it included", func(f folder) {
			f.replace("Makefile", ".PHONY: manifests\n", "")
			f.replace("Makefile", "## Generate WebhookConfiguration", "## No applyconfiguration yet. Make WebhookConfiguration")
			f.replace("Makefile", manifestsOf, strings.Replace(manifestsOf, " crd ", " \\\n\t\t$(CRD_OPTIONS) \\\n\t\t", 1))
			f.move("Makefile", "build/common.mk")
			f.write("Makefile", "CRD_OPTIONS ?= crd\ninclude build/common.mk")
		}, applicationAC),
		Entry("under apis/, with a stale PROJECT, main.go at the root and no Dockerfile", func(f folder) {
			project := f.read("PROJECT")
			f.move("api/v1", "apis/apps/v1")
			f.move("cmd/main.go", "main.go")
			f.remove("Dockerfile")
			f.replaceEverywhere("demo/api/v1", "demo/apis/apps/v1")
			f.write("PROJECT", strings.Replace(project, "example.com/demo/api/v1", "api/v1", 1))
		}, "apis/apps/v1/applyconfiguration/apps/v1/application.go"),
		Entry("in a /v2 module with a vendor folder", slow, func(f folder) {
			f.replaceEverywhere("example.com/demo", "example.com/demo/v2")
			f.run("go mod vendor")
		}, applicationAC),
		Entry("whose API is a module of its own", slow, func(f folder) {
			ownAPIModule(f)
			f.run("go mod edit -require example.com/demo/api@v0.0.0 -replace example.com/demo/api=./api")
		}, applicationAC),
		Entry("in a workspace", slow, func(f folder) {
			ownAPIModule(f)
			f.run("go work init . ./api")
			f.Env = []string{"GOPROXY=off"} // or go mod tidy would ask the network for the API module
		}, applicationAC),
		Entry("with an old-style API that PROJECT does not know", func(f folder) {
			f.write("api/v1/doc.go", "//+groupName=apps.example.com\npackage v1\n")
			f.write(groupInfo, `package v1

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/scheme"
)

//+kubebuilder:object:generate=true

var (
	GroupVersion  = schema.GroupVersion{Group: "apps.example.com", Version: "v1"}
	SchemeBuilder = &scheme.Builder{GroupVersion: GroupVersion}
	AddToScheme   = SchemeBuilder.AddToScheme
)
`)
			types, _, _ := strings.Cut(f.read(applicationAPI), "func init()")
			types = strings.NewReplacer("// +", "//+", "\t\"k8s.io/apimachinery/pkg/runtime\"\n", "").Replace(types)
			f.remove(applicationAPI)
			f.write("api/v1/types.go", types+strings.ReplaceAll(types[strings.Index(types, "//+kubebuilder:object:root"):],
				"type Application", "type Untracked"))
			f.run("make manifests generate")
		}, "api/v1/applyconfiguration/api/v1/untracked.go"),
	)

	DescribeTable("works, as a new reconciler does, in a project", func(project, main string) {
		f := initialized()
		f.run("kubebuilder create api --group apps --version v1 --kind Application --resource --controller=false")
		if f.write("PROJECT", project); project == "" {
			f.remove("PROJECT")
		}
		f.move("cmd/main.go", main)
		f.remove("cmd")
		before := f.files()

		edited := f.clone()
		Expect(edited.run(editSSA)).NotTo(ContainSubstring("alpha generate"))
		Expect(edited.files()).To(HaveKey(applicationAC))
		Expect(f.refuse(secondKind + " --ssa")).To(ContainSubstring("--resource=false"))

		output := f.run("kubebuilder-ssa" + application + " --resource=false --ssa --owns ConfigMap")
		f.run("go vet ./...")
		Expect(f.read("internal/controller/application_controller.go")).To(
			And(ContainSubstring(`"demo-application-controller"`), ContainSubstring("groups=apps.example.com")))
		Expect(f.read(main) + output).To(MatchRegexp(`ApplicationReconciler{|call the new reconciler's SetupWithManager`))
		for _, changed := range []folder{f, edited} {
			Expect(differences(before, changed.files())).NotTo(ContainElement(Or(Equal("PROJECT"), HavePrefix("cmd"))))
		}
	},
		Entry("of the go/v3 layout", "{version: '3', layout: [go.kubebuilder.io/v3], domain: example.com, componentConfig: true}\n", "main.go"),
		Entry("with no PROJECT, and main.go elsewhere", "", "manager/main.go"),
	)

	It("keeps line endings, byte-order marks, modes and comments, in a folder with a space", func() {
		clean, f := stock(), stock()
		Expect(os.Rename(f.Dir, f.Dir+" x")).To(Succeed())
		f.Dir += " x"
		edited := []string{applicationAPI, groupInfo, "PROJECT", "Makefile"}
		for _, path := range edited {
			clean.write(path, clean.read(path)+map[bool]string{true: "\n// mine\n", false: "# mine\n"}[strings.HasSuffix(path, ".go")])
			f.write(path, "\uFEFF"+strings.ReplaceAll(clean.read(path), "\n", "\r\n"))
			Expect(os.Chmod(f.Path(path), 0o600)).To(Succeed())
		}
		clean.run(editSSA)
		f.run(editSSA)
		Expect(differences(clean.files(), f.files())).To(ConsistOf(edited))
		for _, path := range edited {
			Expect(f.read(path)).To(And(ContainSubstring(" mine"), Equal("\uFEFF"+strings.ReplaceAll(clean.read(path), "\n", "\r\n"))))
			Expect(must(os.Stat(f.Path(path))).Mode()).To(BeEquivalentTo(0o600))
		}
		f.write("Makefile", clean.read("Makefile"))
		f.run("make verify-applyconfigurations")
	})

	It("prints as a diff what it would do", func() {
		f := stock()
		before := f.files()
		diff := must(f.Command("kubebuilder-ssa", "edit", "--ssa", "--dry-run").Output())
		Expect(differences(before, f.files())).To(BeEmpty())

		patched := f.clone()
		patched.write("bin/patch", string(diff))
		patched.run("git apply bin/patch")
		f.run(editSSA)
		Expect(differences(patched.files(), f.files())).To(ConsistOf("go.mod"))
	})

	It("takes only the kinds that are named", func() {
		f := stock()
		f.run("kubebuilder create api --group apps --version v1 --kind Other --resource --controller=false --make=false")
		Expect(f.refuse(editSSA + " --kinds Nope")).To(ContainSubstring("apps.example.com/v1/Other"))
		f.run(editSSA + " --kinds other")
		f.run(editSSA)
		Expect(f.files()).NotTo(HaveKey(applicationAC))
		f.run(editSSA + " --kinds Application --kinds Other")
		Expect(f.files()).To(HaveKey(applicationAC))
		Expect(strings.Count(f.read("PROJECT"), "ssa: true")).To(Equal(2))
	})

	It("takes over from kubebuilder's own --ssa, and says what changes for callers", func() {
		f := initialized()
		f.run("kubebuilder" + application + " --ssa")
		f.replace(applicationAPI, "import (\n", "import (\n\tcorev1 \"k8s.io/api/core/v1\"\n")
		f.replace(applicationAPI, "\tFoo *string", "\tEnv []corev1.EnvVar `json:\"env,omitempty\"`\n\tFoo *string")
		f.run("make manifests")
		Expect(f.run(editSSA)).To(MatchRegexp(`WithEnv takes \.\.\.\*\w+\.EnvVarApplyConfiguration, not \.\.\.\w+\.EnvVar\n`))
		after := f.files()
		f.run("make manifests")
		Expect(differences(after, f.files())).To(BeEmpty())
	})

	It("says what a kind lacks for its new reconciler to report a status", func() {
		f := initialized()
		f.run("kubebuilder create api --group apps --version v1 --kind Application --resource --controller=false")
		f.replace(applicationAPI, "Conditions []metav1.Condition", "Conditions []string")
		f.replace(applicationAPI, "\t// +listType=map\n\t// +listMapKey=type\n", "")
		f.write("AGENTS.md", "Our own guide.\n")
		Expect(f.run("kubebuilder-ssa" + application + " --resource=false --ssa --owns Deployment")).To(
			ContainSubstring("Conditions []metav1.Condition"))
		f.run("make generate vet")
		Expect(f.read(applicationAPI)).NotTo(ContainSubstring("Image"))
		Expect(f.read("AGENTS.md")).To(Equal("Our own guide.\n"))

		By("adding a version, which gets no field that the first cannot fill")
		f.run("kubebuilder-ssa create api --group apps --version v2 --kind Application --resource --controller=false --ssa --make=false")
		Expect(f.read("api/v2/application_types.go")).NotTo(ContainSubstring("Image"))
	})
})

var _ = It("Stock kubebuilder scaffolds the same files with the installed plugin", func() {
	ours, theirs := initialized(), initialized()
	plugins := emptyFolder()
	theirs.Env = []string{"EXTERNAL_PLUGINS_PATH=" + plugins.Dir}
	ours.Env = theirs.Env
	ours.run("kubebuilder-ssa plugin install")

	for _, flags := range []string{
		application + " --ssa --owns ConfigMap --owns Deployment --finalizer --field-owner=chosen",
		" create api --group apps --version v1 --kind Plain --resource --controller --make=false",
		" create api --group apps --version v1 --kind Bare --resource --controller=false --ssa --make=false",
	} {
		ours.run("kubebuilder-ssa" + flags)
		theirs.run("kubebuilder" + flags + " --plugins=go/v4,ssa/v1-alpha")
	}
	Expect(differences(ours.files(), theirs.files())).To(ConsistOf("PROJECT"))
	ours.run(secondKind + " --ssa --owns Service --make=false --plugins=go/v4,ssa/v1-alpha")

	ours.run("kubebuilder-ssa plugin uninstall")
	Expect(plugins.paths()).To(HaveLen(1))
})
