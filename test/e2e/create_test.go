package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

var _ = Describe("The command", func() {
	It("goes by its own name", func() {
		f := emptyFolder()
		Expect(f.run("kubebuilder-ssa version")).To(MatchRegexp(`^kubebuilder-ssa \S+\nkubebuilder v4\.16\.0\n`))
		Expect(f.run("kubebuilder-ssa completion bash")).To(ContainSubstring("__start_kubebuilder-ssa"))
		Expect(f.run("kubebuilder-ssa create api --help")).To(And(
			ContainSubstring("kubebuilder-ssa create api"), MatchRegexp(`--ssa +Use Server-Side Apply`)))
	})

	It("is stock kubebuilder without --ssa", func() {
		scaffold := func(cli string) map[string]string {
			f := emptyFolder()
			for _, command := range []string{initDemo, application, " edit --multigroup",
				" create api --group crew --version v1 --kind Captain --resource --controller --make=false"} {
				f.run(cli + command)
			}
			f.replaceEverywhere("kubebuilder-ssa", "kubebuilder")
			return f.files()
		}
		Expect(differences(scaffold("kubebuilder-ssa"), scaffold("kubebuilder"))).To(BeEmpty())
	})

	It("scaffolds what testdata/project holds", func() {
		f := emptyFolder()
		must(f.Command(filepath.Join(project.Root, "hack", "scaffold-testdata.sh"), f.Dir).Output())
		Expect(differences(golden.files(), f.files())).To(BeEmpty(), "run `make generate`")
	})
})

var _ = Describe("A scaffolded project", func() {
	It("needs nothing of ours to make the same apply configurations again", func() {
		f := withSSA()
		before := f.files()
		f.remove("api/v1/applyconfiguration", "api/v1/zz_generated.deepcopy.go")
		_, err := f.Run("make verify-applyconfigurations")
		Expect(err).To(MatchError(ContainSubstring(applicationAC)))
		f.run("make generate")
		Expect(differences(before, f.files())).To(BeEmpty())
		f.run("make verify-applyconfigurations")
		f.run("go mod tidy -diff")

		By("adding a setter for a new field, while the controller does not compile")
		f.replace(applicationAPI, "\tFoo *string", "\tSize int32 `json:\"size\"`\n\tFoo *string")
		f.replace("internal/controller/application_controller.go", "writer.Ready()", "undefined()")
		f.run("make generate YEAR=1999")
		Expect(f.read("api/v1/applyconfiguration/api/v1/applicationspec.go")).To(
			And(ContainSubstring("WithSize(value int32)"), ContainSubstring("Copyright 1999")))
	})

	It("takes a plain kind from stock kubebuilder", func() {
		f := withSSA()
		f.run("kubebuilder create api --group apps --version v1 --kind Plain --resource --controller")
		f.run("go vet ./...")
		Expect(f.read("PROJECT")).To(ContainSubstring("fieldOwner: demo-application-controller"))
		Expect(f.files()).NotTo(HaveKey("api/v1/applyconfiguration/api/v1/plain.go"))
		Expect(strings.Count(f.read("Makefile"), "\napplyconfigurations:")).To(Equal(1))
		Expect(f.run(secondKind + " --ssa --make=false")).To(ContainSubstring("`edit --ssa --kinds Plain`"))
	})

	It("passes its tests and its linter with every way in", func() {
		f := emptyFolder()
		f.run("kubebuilder-ssa" + initDemo + " --multigroup --license none")
		f.replace("Dockerfile", "COPY . .\n", "COPY cmd/main.go cmd/main.go\nCOPY api/ api/\nCOPY internal/controller/ internal/controller/\n")
		for _, flags := range []string{
			"--group apps --version v1 --kind Before --controller",
			"--group apps --version v1 --kind Application --controller --ssa --owns Deployment,Service,ConfigMap --finalizer",
			"--group apps --version v1 --kind Database --controller --ssa --owns statefulset,SERVICE,v1/Secret,ServiceAccount,PersistentVolumeClaim " +
				"--migrate-from manager,old --overrides --scale",
			"--group apps --version v1 --kind Client --controller --ssa --namespaced=false " +
				"--owns Deployment,StatefulSet,Service,ConfigMap,ClusterRole --overrides --scale",
			"--group apps --version v1 --kind After --controller",
			"--group apps --version v2 --kind Application --controller=false --ssa",
			"--version v1 --kind Status --controller --ssa --finalizer",
			"--group sea-creatures.zoo --version v1beta1 --kind HTTPKraken --plural krakenses --controller --ssa " +
				"--owns Ingress,batch/v1/Job,HorizontalPodAutoscaler,Database,PersistentVolumeClaim,ClusterRoleBinding",
			"--group apps --version v1 --kind Everything --controller --ssa --owns Deployment,Service,ServiceAccount,Job,CronJob," +
				"PersistentVolumeClaim,Ingress,HorizontalPodAutoscaler,PodDisruptionBudget,Role,RoleBinding",
			"--group apps --version v1 --kind Named --controller --ssa --owns StatefulSet,Service,Service=headless,Deployment=proxy," +
				"Service=proxy,HorizontalPodAutoscaler=proxy,ConfigMap=extra",
		} {
			f.run("kubebuilder-ssa create api --resource --make=false " + flags)
		}
		const oddName = `a "quoted\ $(name) {{ . }}` + "`"
		f.run("kubebuilder-ssa create api --group apps --version v1 --kind Before --resource=false --controller "+
			"--controller-name before-mirror --ssa --owns ConfigMap --field-owner", oddName)
		f.run("kubebuilder-ssa create api --group core --version v1 --kind Namespace --resource=false --controller --ssa --owns ResourceQuota")

		f.run(createChild + "Status --owns Deployment,Service,ClusterRole")
		f.run(createChild + "Named --owns Database")
		f.run(createChild + "Namespace --owns LimitRange")
		Expect(f.read("internal/controller/status_controller.go")).To(ContainSubstring("writer.Ready(childrenErr)"))

		By("answering the prompts")
		prompted := f.Command("kubebuilder-ssa", strings.Fields("create api --group crew --version v1 --kind Captain --ssa")...)
		prompted.Stdin = strings.NewReader("y\ny\n")
		Expect(prompted.CombinedOutput()).To(ContainSubstring("captain_controller.go"))
		f.run("kubebuilder-ssa create webhook --group crew --version v1 --kind Captain --defaulting --make=false")
		f.run("kubebuilder-ssa edit --strict-validation")
		f.replace("api/apps/v1/application_types.go", "// +genclient\n", "// +genclient\n// +kubebuilder:storageversion\n")

		f.run("make test")
		f.lint()
		f.run("kubebuilder-ssa check --strict")
		f.run("go mod tidy -diff")
		Expect(f.read("Dockerfile")).To(ContainSubstring("COPY internal/apply/ internal/apply/"))
		Expect(f.files()).To(And(
			HaveKey("api/apps/v2/applyconfiguration/apps/v2/application.go"),
			HaveKeyWithValue("internal/controller/sea-creatures.zoo/httpkraken_controller.go",
				And(MatchRegexp(`ingresses,verbs=.*delete`), Not(MatchRegexp(`claims,verbs=.*delete`)))),
			HaveKeyWithValue("api/apps/v1/client_types.go", ContainSubstring("// +genclient:nonNamespaced")),
			HaveKeyWithValue("internal/controller/apps/before_mirror_controller.go", ContainSubstring(`"a \"quoted\\ $(name) {{ . }}`)),
			Not(HaveKey("api/apps/v1/applyconfiguration/apps/v1/after.go"))))
	})

	It("builds straight away with --make=false, in a manager of one namespace", func() {
		f := emptyFolder()
		f.run("kubebuilder-ssa" + initDemo + " --namespaced")
		Expect(f.refuse("kubebuilder-ssa" + application + " --ssa --owns ClusterRole")).To(ContainSubstring("for one namespace"))
		f.run("kubebuilder-ssa" + application + " --ssa --owns Secret,Role --make=false")
		Expect(f.files()).To(HaveKey(applicationAC))
		f.run("kubebuilder-ssa edit --strict-validation")
		f.run("make manifests generate vet")
		Expect(f.read("config/rbac/role.yaml")).NotTo(ContainSubstring("ClusterRole"))
	})

	It("gets all the values of a flag that is given twice, and a built-in kind that it has a namesake of", func() {
		f := initialized()
		f.run("kubebuilder-ssa create api --group apps --version v1 --kind Service --resource --controller=false --ssa --make=false")
		f.run("kubebuilder-ssa" + application + " --make=false --ssa --owns core/v1/Service --owns core/v1/Event " +
			"--migrate-from a --migrate-from b")
		Expect(f.read("PROJECT")).To(And(MatchRegexp(`- v1/Service\s+- v1/Event\n`), MatchRegexp(`- a\s+- b\n`)))
		before := f.files()
		f.run("kubebuilder-ssa" + application + " --make=false --force")
		Expect(differences(before, f.files())).To(BeEmpty(), "what PROJECT records should resolve")
	})

	It("gives each workload storage of its own, and is told of a claim that no pod mounts", func() {
		f := initialized()
		Expect(f.run("kubebuilder-ssa" + application + " --make=false --ssa --owns StatefulSet,PersistentVolumeClaim,Secret," +
			"StatefulSet=replica,Deployment=proxy,PersistentVolumeClaim=proxy,PersistentVolumeClaim=spare")).To(
			ContainSubstring("applicationSparePersistentVolumeClaim is used by no pod"))
		builders := f.read("internal/controller/application_children.go")
		Expect(strings.Count(builders, "WithVolumeClaimTemplates(")).To(Equal(2))
		Expect(regexp.MustCompile(`WithClaimName\(.*?\)`).FindAllString(builders, -1)).To(ConsistOf(`WithClaimName(application.Name + "-proxy")`))
		Expect(builders).To(And(ContainSubstring(`apply.GenerateOnce("password")`), Not(ContainSubstring("func applicationPersistentVolumeClaim"))))
	})

	It("says where a child would be a copy of another, in its output and in the code", func() {
		f := initialized()
		output := f.run("kubebuilder-ssa" + application + " --make=false --ssa --owns StatefulSet,Service=headless,Service=rw,Service=ro,Deployment=pooler")
		builders := f.read("internal/controller/application_children.go")
		for builder, advice := range map[string]string{
			"applicationRwService": "narrow the selector", "applicationRoService": "narrow the selector", "applicationPoolerDeployment": "give it an image and a count",
		} {
			Expect(output).To(ContainSubstring(builder + ": " + advice))
			Expect(builders).To(MatchRegexp(`func ` + builder + `\(.*\n(\t.*\n)?\t// TODO\(user\): ` + advice))
		}
		Expect(strings.Count(builders, "TODO(user)")).To(Equal(3))
	})

	It("loses nothing to two commands at once", func() {
		f := withSSA()
		var group sync.WaitGroup
		for _, kind := range []string{"Left", "Right"} {
			group.Go(func() {
				defer GinkgoRecover()
				f.run(secondKind + " --ssa --make=false --kind " + kind)
			})
		}
		group.Wait()
		Expect(f.read("PROJECT")).To(And(ContainSubstring("demo-left-controller"), ContainSubstring("demo-right-controller")))
	})

	It("keeps its markers and PROJECT in agreement under --force", func() {
		f := stock()
		f.run("kubebuilder-ssa" + application + " --force --make=false --ssa --owns Service --field-owner chosen")
		before := f.files()
		Expect(before["PROJECT"]).To(ContainSubstring("ssa: true"))

		Expect(f.run("kubebuilder-ssa" + application + " --force --make=false")).To(ContainSubstring("stays one"))
		Expect(differences(before, f.files())).To(BeEmpty(), "without --ssa, the recorded options hold")

		f.run("kubebuilder-ssa" + application + " --force --ssa")
		Expect(f.read("PROJECT")).To(And(ContainSubstring("fieldOwner: chosen"), Not(ContainSubstring("owns"))))
		f.run("go vet ./...")
	})
})
