package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("create child", func() {
	It("adds to an edited controller of the first release, and to nothing else", func() {
		const controller, children = "internal/controller/database_controller.go", "internal/controller/database_children.go"
		f := emptyFolder()
		f.run("tar -xzf", repository.Path("testdata/releases/second.tar.gz"))
		f.replaceEverywhere("DatabaseReconciler", "Renamed")
		f.replace(children, "		databaseStatefulSet(database),\n", "		// The pods come last.\n		databaseStatefulSet(database),\n")
		f.write(controller, strings.ReplaceAll(f.read(controller), "\n", "\r\n"))
		f.replace("PROJECT", "repo: ", "# a note\nrepo: ")
		before := f.files()
		const command = createChild + "database --owns Service=headless,ServiceAccount,CronJob=backup"
		Expect(f.run(command + " --dry-run")).To(ContainSubstring("+\t\tOwns(&batchv1.CronJob{})."))
		Expect(differences(before, f.files())).To(BeEmpty())

		f.run(command)
		Expect(differences(before, f.files())).NotTo(ContainElement(Or(HavePrefix("internal/apply"), HavePrefix("cmd"), Equal("Makefile"))))
		Expect(f.read(children)).To(And(ContainSubstring("HeadlessService(database),\n\t\t// The pods come last.\n"),
			ContainSubstring(`if len(database.Spec.Command) > 0 && database.Spec.Schedule != "" {`)))
		Expect(f.read(controller)).To(And(ContainSubstring("&corev1.ServiceAccount{}, &batchv1.CronJob{}))\r\n"),
			ContainSubstring("resources=cronjobs,verbs=get;list;watch;create;patch;delete\r\n")))
		Expect(f.read("PROJECT")).To(And(ContainSubstring("# a note\n"), ContainSubstring("      - v1/Service=headless\n")))
		Expect(f.refuse(command)).To(ContainSubstring("already"))
		Expect(f.refuse(createChild + "Database --owns ClusterRole")).To(ContainSubstring("WatchesRawSource"))
		Expect(f.refuse(createChild + "Other --owns Secret")).To(ContainSubstring("database (of Database)"))
		f.run("make test")

		By("changing nothing if the result does not compile")
		f.write("internal/controller/broken.go", "package controller\n\nvar _ int = \"\"\n")
		Expect(f.refuse(createChild + "Database --owns Secret=tls")).To(ContainSubstring("broken.go"))
	})

	DescribeTable("and create api refuse", func(command, manifest, message string) {
		f := withSSA()
		f.write("in.yaml", manifest)
		Expect(f.refuse(command)).To(ContainSubstring(message))
	},
		Entry("a child twice", createWeb+" --owns Service,Service", "", "is there twice"),
		Entry("a bad name", createChild+"Application --owns Service=Not_A_Name", "", "lower-case"),
		Entry("a misspelt field", createWeb+" --from in.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndate: {}", "in.yaml:4: ConfigMap a date: "),
		Entry("a misspelt kind", createChild+"Application --from in.yaml", "apiVersion: apps/v1\nkind: Deploymnt\nmetadata: {name: a}", "nearest: apps/v1/Deployment"),
		Entry("a chart that is not rendered", createWeb+" --from "+repository.Path("test/e2e/testdata/chart"), "", "helm template"),
		Entry("prompts beside the standard input", "kubebuilder-ssa create api --group a --version v1 --kind B --ssa --from -", "", "needs --resource"),
	)
})
