package e2e

import (
	"os"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Installed outside the checkout", Ordered, slow, func() {
	const tag = "v0.9.9"
	var clone folder

	// The working tree is committed to a repository of its own, so that what is tested is what is being worked on.
	BeforeAll(func() {
		origin := emptyFolder()
		origin.Env = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}
		origin.run("git init --quiet")
		origin.run("git --work-tree", repository.Dir, "add", "--all")
		origin.run("git -c user.name=test -c user.email=test@example.com commit --quiet --message=test")
		origin.run("git tag " + tag)
		clone = emptyFolder()
		clone.run("git clone --quiet", "file://"+origin.Dir, ".")
	})

	doesTheMainJob := func(program string) {
		GinkgoHelper()
		run := func(f folder, args string) string {
			return string(must(f.Command(program, strings.Fields(args)...).Output()))
		}
		kubebuilder := repository.run("go list -m -f {{.Version}} sigs.k8s.io/kubebuilder/v4")
		f := emptyFolder()
		Expect(run(f, "version")).To(HavePrefix("kubebuilder-ssa " + tag + "\nkubebuilder " + kubebuilder))
		run(f, initDemo+" --license none")
		run(f, application+" --ssa --owns Deployment,Service,ConfigMap")
		f.run("make manifests")
		Expect(differences(golden.files(), f.files())).To(BeEmpty())
	}

	It("a build from a git URL does the main job", func() {
		installed := emptyFolder()
		clone.Env = []string{"GOBIN=" + installed.Dir, "GOFLAGS=" + os.Getenv("GOFLAGS") + " -buildvcs=auto"} // Go's default, which a machine may override
		clone.run(strings.TrimSpace(blocks("README.md", "sh")[0]))
		doesTheMainJob(installed.Path("kubebuilder-ssa"))
	})

	It("an archive matches its checksum, and does the main job", func() {
		name := "kubebuilder-ssa_" + tag + "_" + runtime.GOOS + "_" + runtime.GOARCH
		clone.run("make dist PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH)
		unpacked := emptyFolder()
		Expect(os.CopyFS(unpacked.Dir, os.DirFS(clone.Path("dist")))).To(Succeed())
		clone.remove(".")

		Expect(unpacked.run("shasum --check checksums.txt")).To(Equal(name + ".tar.gz: OK\n"))
		unpacked.run("tar -xzf " + name + ".tar.gz")
		Expect(unpacked.paths()).To(ContainElements(unpacked.Path(name+"/LICENSE"), unpacked.Path(name+"/docs/tutorial.md")))
		doesTheMainJob(unpacked.Path(name + "/kubebuilder-ssa"))
	})
})
