package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/imports"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

// blocks returns the code of a language on a page.
func blocks(page, language string) (code []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(repository.read(page), -1) {
		code = append(code, match[1])
	}
	Expect(code).NotTo(BeEmpty())
	return code
}

// goFile gives code from the manual those of the imports that it needs.
func goFile(pkg, code string) string {
	GinkgoHelper()
	return string(must(imports.Process("", []byte("package "+pkg+`
import (
	"context"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	appsv1 "example.com/demo/api/v1"
	appsv1ac "example.com/demo/api/v1/applyconfiguration/api/v1"
	"example.com/demo/internal/apply"
)
`+code), nil)))
}

var _ = Describe("The manual", func() {
	It("shows the Reconcile that is scaffolded", func() {
		Expect(repository.read("testdata/project/internal/controller/application_controller.go")).To(
			ContainSubstring(blocks("README.md", "go")[0]))
	})

	// Flux takes the fields of each manager whose name starts with kubectl, and so removes them at its next apply.
	It("annotates under a field manager whose fields Flux leaves alone", func() {
		var commands []string
		for _, page := range append(must(filepath.Glob(repository.Path("docs/*.md"))), repository.Path("CHANGELOG.md")) {
			commands = append(commands, regexp.MustCompile(`kubectl annotate .*=.*`).FindAllString(string(must(os.ReadFile(page))), -1)...)
		}
		Expect(commands).To(HaveEach(ContainSubstring(" --field-manager=flux-client-side-apply ")))
	})

	DescribeTable("has a page whose commands work", slow, func(page, chart string) {
		server := must(cluster.Start())
		DeferCleanup(server.Stop)
		f := emptyFolder()
		f.run("cp -R", repository.Path("test/e2e/testdata/"+chart), "chart")
		f.write("manifests.yaml", f.run("helm template web chart"))
		f.run(cluster.Tool("kubectl"), "--kubeconfig", server.Kubeconfig, "--cache-dir=cache", "create", "-f", repository.Path("pkg/apply/testdata/widget.yaml"))
		f.run("mkdir demo")
		f.Dir = f.Path("demo")
		f.Env = []string{"KUBECONFIG=" + server.Kubeconfig, "KUBECACHEDIR=" + emptyFolder().Dir, "HELM_CACHE_HOME=" + emptyFolder().Dir, "PATH=" + strings.Join(
			[]string{filepath.Join(project.Root, "bin"), cluster.Tool(""), os.Getenv("PATH")}, string(os.PathListSeparator))}
		f.run("bash -ec", "trap 'kill $(jobs -p) || true' EXIT\n"+strings.Join(blocks(page, "sh"), ""))
	}, Entry(nil, "docs/tutorial.md", "chart"), Entry(nil, "docs/from-manifests.md", "chart"), Entry(nil, "docs/charts.md", "store"))

	It("converts a controller with code that compiles", func() {
		const controller = "internal/controller/application_controller.go"
		f, code := stock(), blocks("docs/update-to-apply.md", "go")
		f.write(controller, goFile("controller", code[0]))
		f.run("go vet ./internal/...")
		f.run(editSSA)
		f.write(controller, goFile("controller", code[1]))
		f.run("go vet ./internal/...")
		f.run("kubebuilder-ssa check --strict")
	})

	It("applies a project's kind from another module", func() {
		demo := repository.Path("testdata/project")
		server := must(cluster.Start(filepath.Join(demo, "config", "crd", "bases")))
		DeferCleanup(server.Stop)
		f := emptyFolder()
		f.Env = []string{"KUBECONFIG=" + server.Kubeconfig, "KUBECACHEDIR=" + emptyFolder().Dir}
		_, code, _ := strings.Cut(blocks("docs/generator.md", "go")[0], "\n)\n")
		f.write("main.go", goFile("main", code+`
func main() {
	c, err := client.New(ctrl.GetConfigOrDie(), client.Options{})
	if err == nil {
		err = order(context.Background(), c)
	}
	if err != nil {
		panic(err)
	}
}`))
		f.write("go.mod", "module example.com/platform\n\ngo 1.26.0\n\nrequire example.com/demo v0.0.0\n")
		f.run("go mod edit -replace", "example.com/demo="+demo)
		f.run("go mod tidy")
		f.run("go run .")
		Expect(f.Command(cluster.Tool("kubectl"), "get", "application", "shop", "-o=jsonpath={.spec.image}").Output()).To(BeEquivalentTo("shop:1"))
	})
})
