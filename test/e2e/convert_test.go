package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/convert"
)

const (
	convertCommand      = "kubebuilder-ssa convert"
	memcachedController = "internal/controller/memcached_controller.go"
)

var deployImage = template(initialized, "kubebuilder create api --group cache --version v1 --kind Memcached "+
	"--image=memcached:1.6-alpine --image-container-port=11211 --plugins=deploy-image/v1-alpha --make=false --manifests=false", "make manifests generate")

var _ = Describe("convert", func() {
	It("takes the deploy-image scaffold, whose builds then share a cluster in either order", func() {
		f := deployImage()
		f.Env = []string{"MEMCACHED_IMAGE=memcached:1.6-alpine"}
		w := f.deploy()
		f.run("cp bin/manager bin/old")
		Expect(w.operator.Start()).To(Succeed())
		older := w.createFrom("config/samples/cache_v1_memcached.yaml", "older")
		Eventually(child[appsv1.Deployment](w, older)).ShouldNot(BeNil())
		before := must(child[appsv1.Deployment](w, older)()).Spec.Template
		w.operator.Kill()

		f.write("build/Dockerfile.controller", "FROM golang\nCOPY --chown=1 internal/controller/ internal/controller/\n")
		var report convert.Report
		Expect(json.Unmarshal(must(f.Command("kubebuilder-ssa", "convert", "--format=json").Output()), &report)).To(Succeed())
		Expect(report.Converted).To(HaveExactElements(HaveField("Call", "mutator.PatchFinalizers"), HaveField("Call", "mutator.PatchFinalizers"),
			HaveField("Call", "mutator.Create"), HaveField("Call", "mutator.Update")))
		Expect(report.Left).To(HaveEach(HaveField("Reason", ContainSubstring("status"))))
		once := f.files()
		Expect(f.run(convertCommand)).To(ContainSubstring("Converted 0 writes"))
		Expect(differences(once, f.files())).To(BeEmpty())
		Expect(once).NotTo(HaveKey(MatchRegexp("applygen|applyconfiguration|apply/diff|apply/writer.go")))
		Expect(once["build/Dockerfile.controller"]).To(ContainSubstring("COPY internal/apply/ internal/apply/"))
		Expect(f.run("make test")).To(MatchRegexp(`ok\s+example.com/demo/internal/controller`))
		Expect(f.run("gofmt -l internal")).To(BeEmpty())

		resize := func(parent client.Object, size string) {
			GinkgoHelper()
			w.patch(parent, "spec: {size: "+size+"}")
			Eventually(func() (string, error) {
				d, err := child[appsv1.Deployment](w, parent)()
				return string(must(json.Marshal(d.Spec.Replicas))), err
			}).Should(Equal(size))
		}
		f.run("go build -o bin/manager cmd/main.go")
		w.operator.Reset()
		Expect(w.operator.Start()).To(Succeed())
		newer := w.createFrom("config/samples/cache_v1_memcached.yaml", "newer")
		resize(older, "2")
		resize(newer, "2")
		made := must(child[appsv1.Deployment](w, newer)())
		Expect(made.ManagedFields).To(ConsistOf(And(HaveField("Manager", "demo-controller"), HaveField("Operation", BeEquivalentTo("Apply")))))
		Expect(made.Spec.Template).To(Equal(before))
		Expect(w.operator.Writes()).To(HaveEach(Or(HaveField("Method", http.MethodPatch), HaveField("Path", HaveSuffix("/status")),
			HaveField("Status", http.StatusConflict))), "an Update is sent only for the error that a stale object gives")

		w.operator.Kill()
		w.operator.Reset()
		Expect(w.operator.Start()).To(Succeed())
		Eventually(w.operator.Writes).ShouldNot(BeEmpty(), "the status is updated as before")
		Consistently(w.operator.Writes, 2*time.Second).Should(HaveEach(HaveField("Path", HaveSuffix("/status"))))

		w.operator.Kill()
		f.run("cp bin/old bin/manager")
		Expect(w.operator.Start()).To(Succeed())
		for _, parent := range []client.Object{older, newer} {
			resize(parent, "3")
			Expect(child[appsv1.Deployment](w, parent)()).To(HaveField("Spec.Template", before))
		}

		By("having check report a write that is added later")
		Expect(f.run("kubebuilder-ssa check")).NotTo(ContainSubstring("unconverted-write"))
		f.replace(memcachedController, "mutator.Create(ctx, r.Client, dep)", "r.Create(ctx, dep)")
		Expect(f.run("kubebuilder-ssa check")).To(ContainSubstring("unconverted-write"))
		f.replace(memcachedController, "update;patch;delete", "update;delete")
		output, _ := f.Run("kubebuilder-ssa check")
		Expect(output).To(ContainSubstring("no RBAC marker grants patch on deployments"))
	})

	It("copies the Mutator in for code that calls it by hand", func() {
		f := stock()
		f.write("internal/controller/mutator.go", `package controller

import "example.com/demo/internal/apply/mutate"

var Mutator = mutate.Mutator{FieldOwner: "demo"}
`)
		Expect(f.refuse(convertCommand + " --dry-run")).To(ContainSubstring("without --dry-run"))
		Expect(f.run(convertCommand)).To(ContainSubstring("Converted 0 writes"))
		f.run("go vet ./internal/controller")
	})

	It("prints a diff in a dry run, and changes nothing if the result does not compile", func() {
		f := deployImage()
		before := f.files()
		diff := f.run(convertCommand + " --dry-run --field-owner chosen")
		Expect(diff).To(And(ContainSubstring("+\t\tif err = mutator.Create(ctx, r.Client, dep)"), ContainSubstring(`FieldOwner: "chosen"`)))
		Expect(differences(before, f.files())).To(BeEmpty())

		Expect(f.refuse(convertCommand, "--field-owner", strings.Repeat("x", 129))).To(ContainSubstring("--field-owner"))
		Expect(f.refuse(convertCommand + " ./nowhere")).To(ContainSubstring("nowhere"))
		f.write("internal/apply/mutate/mine.go", "package mutate\n\ntype Mutator int\n")
		Expect(f.refuse(convertCommand)).To(ContainSubstring("Mutator redeclared"))
	})
})
