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

// passwordSpec is what a user would add to the scaffolded tests.
const passwordSpec = `	It("keeps its password, and reports on its pods", func() {
		before, after, set := &corev1.Secret{}, &corev1.Secret{}, &appsv1.StatefulSet{}
		Expect(k8sClient.Get(ctx, childKey(), before)).To(Succeed())
		Expect(k8sClient.Get(ctx, childKey(), set)).To(Succeed())
		set.Status = appsv1.StatefulSetStatus{Replicas: 1, ReadyReplicas: 1}
		Expect(k8sClient.Status().Update(ctx, set)).To(Succeed())
		reconcile()
		Expect(k8sClient.Get(ctx, childKey(), after)).To(Succeed())
		Expect(after.Data).To(And(HaveKeyWithValue("password", Not(BeEmpty())), Equal(before.Data)))
		Expect(database.Status.ReadyReplicas).To(BeEquivalentTo(1))
		Expect(database.Finalizers).To(ConsistOf(databaseFinalizer))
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

	It("gets a password, a status field and a finalizer", func() {
		const page = "docs/common-changes.md"
		f = initialized()
		runCommands(page)
		code := blocks(page, "go")

		f.write(databaseController, f.read(databaseController)+code[0])
		f.replace(databaseController, "\tvar err error\n", code[1])
		f.replace(databaseController, "databaseChildren(database)", "databaseChildren(database, password)")
		f.replace(databaseTest, "databaseChildren(database)", "databaseChildren(database, nil)")
		f.replace(databaseChildren, "databaseSecret(database)", "databaseSecret(database, password)")
		for _, builder := range []string{"databaseChildren", "databaseSecret"} {
			f.replace(databaseChildren, builder+"(database *datav1.Database", builder+"(database *datav1.Database, password []byte")
		}
		f.replace(databaseChildren, "WithType(corev1.SecretTypeOpaque)", `WithData(map[string][]byte{"password": password})`)

		addStatusField("v1")
		f.replace(databaseController, "\t// Apply the status once", code[2]+"\t// Apply the status once")
		f.replace(databaseController, "WithConditions(", "WithReadyReplicas(set.Status.ReadyReplicas).WithConditions(")

		f.replace(databaseController, "\tif !database.DeletionTimestamp.IsZero() {\n\t\treturn apply.Requeue(writer.Finalize(ctx))\n\t}\n", code[3])
		f.write(databaseController, f.read(databaseController)+`
const databaseFinalizer = "data.example.com/database"

func (r *DatabaseReconciler) cleanUp(context.Context, *datav1.Database) error { return nil }
`)
		addImports(databaseController, `"crypto/rand"`, `"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"`)

		f.replace(databaseTest, "\tIt(\"builds the same", passwordSpec+"\tIt(\"builds the same")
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
		for _, path := range []string{databaseController, databaseChildren, databaseTest} {
			f.write(path, toV2.Replace(f.read(path)))
		}
		f.replace(suite, "\t// +kubebuilder:scaffold:scheme", "Expect(datav2.AddToScheme(scheme.Scheme)).To(Succeed())")
		f.replace(suite, "\tk8sClient, err = ", blocks(page, "go")[0]+"\tk8sClient, err = ")
		addImports(suite, `datav2 "example.com/demo/api/v2"`,
			`"sigs.k8s.io/controller-runtime/pkg/webhook"`, `"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"`)
		passesItsTests()
	})
})
