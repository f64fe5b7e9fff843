package e2e

import (
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/imports"
)

const (
	databaseController = "internal/controller/database_controller.go"
	databaseChildren   = "internal/controller/database_children.go"
	databaseTest       = "internal/controller/database_controller_test.go"
)

// statusSpec is what a user would add to the scaffolded tests.
const statusSpec = `	It("reports on its pods", func() {
		database := start(samples[0])
		Expect(database.Status.ReadyReplicas).To(BeEquivalentTo(1))
		Expect(meta.IsStatusConditionTrue(database.Status.Conditions, "StatefulSetReady")).To(BeTrue())
		Expect(database.Finalizers).To(ContainElement(databaseFinalizer))
	})

`

var _ = Describe("An operator that is changed as the manual says", Ordered, slow, func() {
	var f folder
	runCommands := func(page string) {
		for line := range strings.Lines(strings.ReplaceAll(blocks(page, "sh")[0], "\\\n", "")) {
			f.run(line)
		}
	}
	addImports := func(path string, specs ...string) {
		f.replace(path, "import (\n", "import (\n"+strings.Join(specs, "\n")+"\n")
		f.write(path, string(must(imports.Process(path, []byte(f.read(path)), &imports.Options{Comments: true, FormatOnly: true}))))
	}
	passesItsTests := func() {
		Expect(f.run("make test")).To(MatchRegexp(`ok\s+example.com/demo/internal/controller`))
		f.run("kubebuilder-ssa check --strict")
	}
	addStatusField := func(version string) {
		f.replace(filepath.Join("api", version, "database_types.go"), "type DatabaseStatus struct {\n",
			"type DatabaseStatus struct {\n\tReadyReplicas int32 `json:\"readyReplicas,omitempty\"`\n")
	}

	It("gets a status field, more conditions, a finalizer and a test", func() {
		const page = "docs/common-changes.md"
		f = initialized()
		runCommands(page)
		code := blocks(page, "go")

		addStatusField("v1")
		f.replace(databaseController, "\t// Apply the status once", code[0]+"\t// Apply the status once")
		f.replace(databaseController, "WithConditions(", "WithReadyReplicas(set.Status.ReadyReplicas).WithConditions(")

		f.replace(databaseController, "\tif !database.DeletionTimestamp.IsZero() {\n\t\treturn apply.Requeue(writer.Finalize(ctx))\n\t}\n", code[2])
		f.replace(databaseController, "\t_, statusErr :=", code[1]+"\t_, statusErr :=")
		f.write(databaseController, f.read(databaseController)+`
const databaseFinalizer = "data.example.com/database"

func (r *DatabaseReconciler) cleanUp(context.Context, *datav1.Database) error { return nil }
`)
		addImports(databaseController, code[3])

		f.replace(databaseTest, "\tIt(\"runs in a", statusSpec+blocks("docs/testing.md", "go")[0]+"\tIt(\"runs in a")
		addImports(databaseTest, `appsv1 "k8s.io/api/apps/v1"`)
		passesItsTests()
	})

	It("gets a second version, and its controller moves to it", func() {
		const page, conversion, suite = "docs/api-versions.md", "api/v2/database_conversion.go", "internal/controller/suite_test.go"
		runCommands(page)
		addStatusField("v2")
		f.write(conversion, regexp.MustCompile(`(?s)(dst := dstRaw.*?\n)(.*src := srcRaw.*?\n)`).ReplaceAllString(f.read(conversion),
			"${1}dst.Spec, dst.Status = datav1.DatabaseSpec(src.Spec), datav1.DatabaseStatus(src.Status)\n"+
				"${2}dst.Spec, dst.Status = DatabaseSpec(src.Spec), DatabaseStatus(src.Status)\n"))

		toV2 := strings.NewReplacer("datav1", "datav2", "demo/api/v1\"", "demo/api/v2\"",
			"api/v1/applyconfiguration/api/v1", "api/v2/applyconfiguration/api/v2")
		for _, path := range []string{databaseController, databaseChildren, databaseTest, "internal/controller/database_golden_test.go"} {
			f.write(path, toV2.Replace(f.read(path)))
		}
		f.replace(suite, "\t// +kubebuilder:scaffold:scheme", "Expect(datav2.AddToScheme(scheme.Scheme)).To(Succeed())")
		f.replace(suite, "\tk8sClient, err = ", blocks(page, "go")[0]+"\tk8sClient, err = ")
		addImports(suite, `datav2 "example.com/demo/api/v2"`,
			`"sigs.k8s.io/controller-runtime/pkg/webhook"`, `"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"`)
		passesItsTests()
	})
})
