package e2e

import (
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A scaffold beside kubebuilder's other tools", func() {
	// alpha update downloads its two releases, so this replays its steps with the one that we have.
	It("keeps its files through the merge of alpha update", slow, func() {
		f := golden.clone()
		f.Env = []string{withTools()}
		git := func(line string) { f.run("git -c user.name=test -c user.email=test@example.com " + line) }
		commit := func() {
			git("add --all")
			git("commit --quiet --message=step")
		}
		git("init --quiet --initial-branch=main")
		commit()
		before := f.files()

		git("checkout --quiet -b ancestor")
		f.run("sh -c", "find . -mindepth 1 -maxdepth 1 ! -name .git ! -name PROJECT -exec rm -rf {} +")
		f.run("kubebuilder alpha generate")
		commit()
		git("checkout --quiet -b original")
		git("rm -r --quiet .")
		git("checkout main -- .")
		commit()

		By("merging a release that changes three files which we have edited too")
		git("checkout --quiet -b upgrade ancestor")
		const fix = "FixOfUpstream"
		f.replace("cmd/main.go", "var enableHTTP2 bool", "var enableHTTP2 bool // "+fix)
		f.replace("Makefile", "CONTAINER_TOOL ?= docker", "CONTAINER_TOOL ?= docker # "+fix)
		f.replace("PROJECT", "cliVersion: 4.16.0", "cliVersion: 4.17.0")
		commit()
		git("merge --no-edit original")

		changed := slices.DeleteFunc(differences(before, f.files()), func(path string) bool { return strings.HasPrefix(path, ".git/") })
		Expect(changed).To(ConsistOf("cmd/main.go", "Makefile", "PROJECT"))
		Expect(f.read("PROJECT")).To(And(ContainSubstring("4.17.0"), ContainSubstring("fieldOwner: ")))
		Expect(f.read("cmd/main.go")).To(And(ContainSubstring(fix), ContainSubstring("diff.NewManager")))
		f.run("make build")
	})

	It("gets a chart from helm/v2-alpha, with its CRD and its role", slow, func() {
		f := golden.clone()
		f.run("kubebuilder-ssa edit --plugins=helm/v2-alpha")
		Expect(f.run("helm template demo dist/chart")).To(And(
			ContainSubstring("name: applications.apps.example.com"), MatchRegexp(`(?s)- applications/status\s+verbs:\s+- patch`)))
		Expect(f.read("PROJECT")).To(ContainSubstring("fieldOwner: "))
		f.run("kubebuilder-ssa check --strict")
	})

	It("works in the layout of the Operator SDK, after the upgrade that it prints", slow, func() {
		f := stock()
		f.replace("PROJECT", "projectName:", "plugins:\n  manifests.sdk.operatorframework.io/v2: {}\n  scorecard.sdk.operatorframework.io/v2: {}\nprojectName:")
		f.write("config/manifests/kustomization.yaml", "resources:\n- ../default\n- ../samples\n")
		f.write("go.mod", regexp.MustCompile(`(sigs.k8s.io/controller-runtime) v\S+`).ReplaceAllString(f.read("go.mod"), "$1 v0.21.0"))
		upgrade := regexp.MustCompile("`(go get .*)`").FindStringSubmatch(f.refuse(createWeb + " --owns ConfigMap"))
		Expect(upgrade).To(HaveLen(2))
		f.run("sh -c", upgrade[1])
		f.run(createWeb + " --owns ConfigMap")
		Expect(f.read("PROJECT")).To(And(ContainSubstring("scorecard.sdk.operatorframework.io/v2"), ContainSubstring("fieldOwner: ")))
		f.run("make test")
	})
})
