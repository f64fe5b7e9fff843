package node

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

var _ = Describe("The stateful scaffold", Ordered, func() {
	var operator *project.Operator
	ready := conditions("Database", "Ready")
	create := func(name string) {
		kubectl("create -f -", fmt.Sprintf(`{apiVersion: data.example.com/v1, kind: Database, metadata: {name: %s},
  spec: {image: %q, replicas: 2, port: 6379, storage: 1Gi}}`, name, redisImage))
	}
	// deploy starts a build. Its variables are read by the edit that the second spec makes.
	deploy := func(variables ...string) {
		operator.Kill()
		scaffold.Env = append(variables, "SSA_UPGRADES=minReadySeconds=5")
		Expect(operator.Start("--zap-log-level=info")).To(Succeed())
	}
	members := func() []string {
		return strings.Fields(kubectl("get pods -l app.kubernetes.io/name=database -o jsonpath={.items[*].metadata.uid}"))
	}

	BeforeAll(func() {
		operator = must(scaffold.Deploy(server, GinkgoWriter))
		DeferCleanup(func() {
			operator.Close()
			kubectl("delete clusterrole/manager-role clusterrolebinding/manager-role")
			kubectl("delete databases --all")
		})
		deploy()
	})

	It("stores a key, which outlives the parent's deletion", func() {
		create("orders")
		awaitRest("Database")
		Expect(redis("orders", "SET key value")).To(Equal("OK"))

		kubectl("delete database orders")
		Eventually(members).Should(BeEmpty())
		create("orders")
		awaitRest("Database")
		Expect(redis("orders", "GET key")).To(Equal("value"))
	})

	It("is edited so that a build can change its pods, and gets more parents", func() {
		const children = "internal/controller/database_children.go"
		Expect(scaffold.Replace(children, `import \(`, "${0}\n\"cmp\"\n\"os\"")).To(Succeed())
		Expect(scaffold.Replace(children, `WithImage\((.*)\)`, `WithImage(cmp.Or(os.Getenv("IMAGE"), $1))`)).To(Succeed())
		Expect(scaffold.Replace(children, `\tspec := appsv1ac`, `if name := os.Getenv("CONFIGMAP"); name != "" {
			template.Spec.WithVolumes(corev1ac.Volume().WithName("more").WithConfigMap(corev1ac.ConfigMapVolumeSource().WithName(name)))
			template.Spec.Containers[0].WithVolumeMounts(corev1ac.VolumeMount().WithName("more").WithMountPath("/more"))
		}
		${0}`)).To(Succeed())
		operator.Kill()
		must(scaffold.Run("go build -o bin/manager cmd/main.go"))
		deploy()
		create("stock")
		create("users")
		awaitRest("Database")
	})

	DescribeTable("stops a bad build at one member of one parent, and recovers when the old build is back", func(variable, cause string) {
		before := members()
		deploy(variable)
		stopped := ConsistOf(MatchRegexp(cause), HavePrefix("Reconciled"), HavePrefix("Reconciled"))
		Eventually(ready).Should(stopped)
		Consistently(ready, 45*time.Second).Should(stopped)

		deploy()
		awaitRest("Database")
		Expect(slices.DeleteFunc(members(), func(uid string) bool { return slices.Contains(before, uid) })).To(HaveLen(1))
		Expect(redis("orders", "GET key")).To(Equal("value"))
	},
		Entry("that crashes", "IMAGE="+crashingImage, `^CrashLoopBackOff: .* keeps exiting with code 1`),
		Entry("that never listens", "IMAGE="+deafImage, `^Progressing: StatefulSet .* is not available yet$`),
		Entry("whose volume cannot be mounted", "CONFIGMAP=absent", `^FailedMount: .*configmap "absent" not found`),
	)
})
