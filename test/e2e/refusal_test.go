package e2e

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

const secondKind = "kubebuilder-ssa create api --group apps --version v1 --kind Second --resource --controller"

var _ = Describe("A command that cannot finish undoes what it wrote", func() {
	DescribeTable("given bad flags", func(message string, flags ...string) {
		Expect(withSSA().refuse(secondKind, flags...)).To(ContainSubstring(message))
	},
		Entry("a long owner", "128", "--ssa", "--field-owner", strings.Repeat("x", 129)),
		Entry("an owner with a line break", "invalid character", "--ssa", "--field-owner", "a\nb"),
		Entry("another controller's owner", "that of the Application controller", "--ssa", "--field-owner", "demo-application-controller"),
		Entry("a kind that exists", "already exists", "--ssa", "--kind", "Application"),
		Entry("--owns without --ssa", "--owns needs --ssa", "--owns", "Service"),
		Entry("--finalizer without a controller", "needs --controller", "--ssa", "--finalizer", "--controller=false"),
		Entry("--scale with nothing to scale", "needs a child Deployment or StatefulSet", "--ssa", "--scale", "--owns", "Service"),
		Entry("--scale beside an autoscaler", "both would set the count", "--ssa", "--scale", "--owns", "Deployment,HorizontalPodAutoscaler"),
		Entry("--overrides for a kind that lacks the fields", "--overrides needs --resource", "--ssa", "--overrides", "--resource=false",
			"--kind", "Application", "--controller-name", "other"),
		Entry("an unknown child", "nearest: apps/v1/Deployment", "--ssa", "--owns", "Deploymnet"),
		Entry("a space in a list", `unexpected argument "Service"`, "--ssa", "--owns", "Secret,", "Service"),
		Entry("a controller for a second version", "--controller=false", "--ssa", "--kind", "Application", "--version", "v2"),
		Entry("an ambiguous child", "core/v1/Event, events.k8s.io/v1/Event", "--ssa", "--owns", "event"),
		Entry("a child that servers no longer have", "use batch/v1/CronJob", "--ssa", "--owns", "batch/v1beta1/CronJob"),
		Entry("one that has moved to another group", "use networking.k8s.io/v1/Ingress", "--ssa", "--owns", "extensions/v1beta1/Ingress"),
		Entry("a controller's name in capitals", "--controller-name: ", "--ssa", "--controller-name", "MyCtl"),
		Entry("a kind that is named like a keyword", `"type" is a keyword of Go`, "--ssa", "--kind", "Type"),
		Entry("a kind that is nowhere", "--external-api-path", "--ssa", "--resource=false"),
	)

	It("where there is no project", func() {
		Expect(emptyFolder().refuse(secondKind + " --ssa")).To(ContainSubstring("no PROJECT file"))
		Expect(emptyFolder().refuse("kubebuilder-ssa edit --ssa")).To(ContainSubstring("no PROJECT file"))
	})

	DescribeTableSubtree("in a project", func(path, old, replacement, message string) {
		for _, command := range []string{secondKind + " --ssa", "kubebuilder-ssa edit --ssa"} {
			It(command, func() {
				f := stock()
				f.replace(path, old, replacement)
				Expect(f.refuse(command)).To(MatchRegexp(message))
			})
		}
	},
		Entry("whose types do not parse", applicationAPI, "Spec struct {", "Spec struct {{", `application_types.go:\d+`),
		Entry("on an old controller-runtime", "go.mod", "controller-runtime v0.25.0", "controller-runtime v0.22.4",
			"go get sigs.k8s.io/controller-runtime@"),
		Entry("whose PROJECT does not parse", "PROJECT", "layout:", "layout: [", `PROJECT: yaml: line \d+`),
		Entry("in which go mod tidy fails", "cmd/main.go", "\t\"os\"\n", "\t\"os\"\n\t_ \"bad import\"\n", "`go mod tidy` failed"),
	)

	It("when make fails", func() {
		f := stock()
		f.write("Makefile", f.read("Makefile")+"generate: broken\nbroken:\n\tmkdir -p bin; touch bin/controller-gen-0; echo >> go.sum; false\n")
		Expect(f.refuse(secondKind + " --ssa")).To(ContainSubstring("`make generate` failed"))
	})

	It("when make fails, also behind symbolic links", func() {
		f, elsewhere := stock(), emptyFolder()
		for _, path := range []string{"config", "cmd/main.go"} {
			Expect(os.Rename(f.Path(path), elsewhere.Path(filepath.Base(path)))).To(Succeed())
			Expect(os.Symlink(elsewhere.Path(filepath.Base(path)), f.Path(path))).To(Succeed())
		}
		f.write("Makefile", f.read("Makefile")+"generate: broken\nbroken:\n\tfalse\n")
		before := elsewhere.files()
		output, _ := f.Run(secondKind + " --ssa")
		Expect(output).To(HaveSuffix("No file was changed\n"))
		Expect(differences(before, elsewhere.files())).To(BeEmpty())
	})

	DescribeTable("when the disk is full", func(command string) {
		Expect(stock().refuse("bash -c", "ulimit -f 8; "+repository.Path("bin/")+"/"+command)).To(ContainSubstring("file too large"))
	}, Entry(nil, secondKind+" --ssa"), Entry(nil, "kubebuilder-ssa edit --strict-validation"))

	It("on Ctrl-C, and leaves what the user did meanwhile", func() {
		f := stock()
		f.write("Makefile", f.read("Makefile")+"generate: slow\nslow:\n\techo waiting; sleep 600\n")
		before := f.files()
		session := must(gexec.Start(f.Command("kubebuilder-ssa", strings.Fields(secondKind + " --ssa")[1:]...), GinkgoWriter, GinkgoWriter))
		Eventually(session, "5m").Should(gbytes.Say("\nwaiting"))
		f.write(applicationAPI, f.read(applicationAPI)+"// saved\n")
		f.write("notes/new.md", "made")
		f.move("README.md", "notes/README.md")
		Eventually(session.Interrupt()).Should(gexec.Exit(130))
		Expect(differences(before, f.files())).To(ConsistOf(applicationAPI, "README.md", "notes/README.md", "notes/new.md"))
		Expect(f.read(applicationAPI)).To(HaveSuffix("// saved\n"))
		Expect(session.Err).To(gbytes.Say("stay as they are: README.md, "))
	})

	It("when alpha generate would drop our reconcilers", func() {
		f := withSSA()
		f.Env = []string{"PATH=" + os.DevNull} // so that nothing could be started if the guard failed
		Expect(f.refuse("kubebuilder-ssa alpha generate")).To(ContainSubstring("kubebuilder-ssa edit --ssa"))
	})

	It("when main.go cannot be made strict, and says what to add", func() {
		f := stock()
		f.replace("cmd/main.go", "\tflag.Parse()\n", "")
		Expect(f.refuse("kubebuilder-ssa edit --strict-validation")).To(ContainSubstring("client.WithFieldValidation("))
	})
})
