package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

var _ = Describe("An operator from a chart that computes with its values", Ordered, func() {
	var w *world
	var output string
	chart := repository.Path("test/e2e/testdata/ring")
	kubectl := func(line string) string { return w.run(cluster.Tool("kubectl") + " " + line) }
	refusalOf := func(file string) string {
		GinkgoHelper()
		message, err := w.Run(cluster.Tool("kubectl") + " create --dry-run=server -f " + file)
		Expect(err).To(HaveOccurred())
		return message
	}
	writeParent := func(spec string) {
		w.write("bin/web.yaml", "apiVersion: apps.example.com/v1\nkind: Web\nmetadata: {name: db}\nspec: {"+spec+"}")
	}

	BeforeAll(func() {
		f := initialized()
		f.Env = []string{withTools()}
		output = f.run(strings.TrimSuffix(createWeb, " --make=false")+" --chart "+chart, "--values", chart+"/prod.yaml", "--values", chart+"/north.yaml")
		w = f.deploy()
		w.Env = []string{"KUBECONFIG=" + w.server.Kubeconfig, "KUBECACHEDIR=" + emptyFolder().Dir}
	})

	It("is compiled and compared with Helm, and names what it does not cover", func() {
		Expect(output).To(And(
			MatchRegexp(`The compiled builders gave what Helm does in all \d\d comparisons`),
			MatchRegexp(`hosts is left out: no values file has an item`),
			MatchRegexp(`region is left out: .*\n +ConfigMap <name>-ring data.region\n`),
			ContainSubstring("Helm writes maxBytes with an exponent"),
			MatchRegexp(`something else at an upgrade.*: StatefulSet <name>-ring spec.template.spec.containers\[0\].env\[1\].value`),
			ContainSubstring("13 of 15 keys are exact")))
		Expect(w.run("gofmt -l api internal/controller")).To(BeEmpty())
	})

	It("has a CRD that Server-Side Apply takes", func() {
		Expect(kubectl("apply --server-side --force-conflicts --dry-run=server -f config/crd/bases")).To(ContainSubstring("serverside-applied"))
	})

	DescribeTable("has a CRD that refuses", func(spec, message string) {
		writeParent(spec)
		Expect(refusalOf("bin/web.yaml")).To(ContainSubstring(message))
	},
		Entry("a key that is left out", "region: south", "region is not supported yet"),
		Entry("an item of a list that no file fills", "hosts: [a]", "hosts is not supported yet"),
		Entry("a template", `banner: "{{ .Release.Name }}"`, "banner cannot be a template"),
		Entry("a version for which the chart has another branch", "tag: v2.0.9", "tag must be a version of the form v2.1.0, and no older"),
		Entry("a text in the place of a quantity", "memory: plenty", "memory must be a quantity"),
		Entry("a quantity that the operator could not decode", "memory: 5000000000", "a large number must be in quotes"),
		Entry("a tag that is no version", "tag: latest", "tag must be a version"),
		Entry("a count that would exhaust the memory", "followers: 2000000000", "less than or equal to 1000"),
		Entry("what the chart requires", "auth: {enabled: true}", "auth.password is needed"),
		Entry("what the chart's schema does", "maxBytes: 99", "greater than or equal to 100"),
		Entry("the same for a field of a Kubernetes type", "pullPolicy: WheneverItIsNew", "spec.pullPolicy: Too long"),
	)

	It("follows counts, large numbers, any key of a map, and each item of a list", func() {
		Expect(w.operator.Start()).To(Succeed())
		DeferCleanup(w.operator.Kill)
		writeParent("tag: v2.1.0, followers: 1, maxBytes: 5000000000, memory: 1024Mi, hosts: [], shards: [{name: x, weight: 2}], config: {new: '1.10', gossip: {port: 9}}")
		kubectl("create -f bin/web.yaml")
		get := func(object, path string) string {
			return kubectl("get " + object + " --ignore-not-found -o=jsonpath=" + path)
		}
		Eventually(get).WithArguments("statefulset/db-ring", "{.spec.replicas},{..containerPort}").Should(Equal("2,9"))
		Expect(get("configmap/db-ring", "{.data}")).To(And(
			ContainSubstring(`"db-ring-0:9,db-ring-1:9"`), ContainSubstring("--max-bytes=5000000000 --quorum=1"), ContainSubstring(`new: \"1.10\"`)))
		Expect(get("configmap/db-ring", "{.data.heap}")).To(Equal("1024Mi"))
		Expect(get("statefulset/db-ring", "{..limits.memory}")).To(Equal("1Gi"))
		Expect(get("configmap/db-ring-x", "{.data.weight}")).To(Equal("2"))

		By("running the hooks of an install in the order of their names")
		Eventually(get).WithArguments("jobs", "{.items[*].metadata.name}").Should(Equal("db-1-seed"))

		By("running the hook of an upgrade before the pods change")
		kubectl(`patch web db --type=merge -p {"spec":{"tag":"v3.0.0"}}`)
		Eventually(get).WithArguments("jobs", "{.items[*].metadata.name}").Should(ContainSubstring("db-2-migrate-upgrade"))
		Expect(get("statefulset/db-ring", "{..image}")).To(Equal("example.com/ring:v2.1.0"))

		By("refusing what the CRD cannot look for, and leaving the children as they are")
		const ready = `{.status.conditions[?(@.type=="Ready")]}`
		before := get("configmap/db-ring", "{.data}") + get("web/db", "{.status.applyRecords..children}")
		kubectl(`patch web db --type=merge -p {"spec":{"config":{"name":"{{.Release.Name}}","gossip":{"port":"nine"}}}}`)
		Eventually(get).WithArguments("web/db", ready).Should(And(ContainSubstring(`"reason":"Invalid"`),
			ContainSubstring("spec.config cannot have a template"), ContainSubstring("spec.config.gossip.port must be of the type int64")))
		Expect(get("configmap/db-ring", "{.data}") + get("web/db", "{.status.applyRecords..children}")).To(Equal(before))
		difference, _ := w.diff()
		Expect(difference).To(ContainSubstring("spec.config cannot have a template"))

		kubectl(`patch web db --type=merge -p {"spec":{"config":{"name":"db","gossip":{"port":9}}}}`)
		Eventually(get).WithArguments("configmap/db-ring", "{.data}").Should(ContainSubstring("name: db"))
	})

	It("fails its tests until the author has written what is left out, and passes its linter", func() {
		const builders = "internal/controller/web_children.go"
		Expect(refusalOf("config/samples/apps_v1_web_north.yaml")).To(ContainSubstring("region is not supported yet"))
		Expect(w.read(builders)).To(And(
			ContainSubstring("// TODO(user): The CRD refuses spec.region until"),
			ContainSubstring("if web.Spec.Auth.Enabled {\n\t\tstartSh += "), ContainSubstring(`"exec ring-with-backup $ARGS\n"`)))
		failure, err := w.Run("go test ./internal/controller -run Golden")
		Expect(err).To(HaveOccurred())
		Expect(failure).To(And(ContainSubstring("apps_v1_web_north.yaml"), ContainSubstring("data.region would change"), Not(ContainSubstring("prod"))))
		Expect(w.read("internal/controller/testdata/web/apps_v1_web_north.yaml")).To(ContainSubstring("NORTH"))
		w.lint()

		w.replaceEverywhere(`"region":    "",`, `"region":    strings.ToUpper(web.Spec.Region),`)
		w.run("go test ./internal/controller -run Golden")
	})
})
