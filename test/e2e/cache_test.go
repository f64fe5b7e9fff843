package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

// redisStandIn takes the place of the cache's connection to Redis, since no pod runs here. test/node runs the real one.
const redisStandIn = `package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

var master = "orders-0"

func (m cacheMembers) send(_ context.Context, pod *corev1.Pod, command string) (string, error) {
	if command != "ROLE" {
		master = map[string]string{"orders-0": "orders-2", "orders-2": "orders-1"}[pod.Name]
	}
	return map[bool]string{true: "+OK *3 $6 master :0", false: "+OK *5 $5 slave $6 master"}[pod.Name == master], nil
}
`

var _ = Describe("The stateful operator of the manual", Ordered, func() {
	var (
		f     folder
		w     *world
		cache *unstructured.Unstructured
	)
	// steps returns the evictions, and the pods that the Service was moved to.
	steps := func() (all []string) {
		for _, request := range w.operator.Writes() {
			if path.Base(request.Path) == "eviction" && request.Status == http.StatusCreated {
				all = append(all, "evict "+path.Base(path.Dir(request.Path)))
			}
			if _, selected, isService := strings.Cut(string(request.Body), `pod-name":"`); isService {
				all = append(all, "select "+selected[:len("orders-0")])
			}
		}
		return all
	}
	atRest := MatchRegexp(`^Ready=True .*\nUpToDate=True .*$`)

	BeforeAll(func() {
		f = emptyFolder()
		Expect(f.ScaffoldCache()).To(Succeed())
	})

	It("is the code that the page shows, and passes its tests, its linter and the checker", func() {
		var code string
		for _, part := range []string{"controller", "children", "members"} {
			code += f.read("internal/controller/cache_" + part + ".go")
		}
		for _, block := range blocks(project.CachePage, "go") {
			Expect(code + f.read("api/v1/cache_types.go")).To(ContainSubstring(block))
		}
		f.run("make test")
		f.lint()
		f.run("kubebuilder-ssa check --strict")
	})

	It("restarts its members within the window, and its primary last, once the Service has left that", func() {
		f.write("internal/controller/cache_redis.go", redisStandIn)
		w = f.deploy()
		DeferCleanup(must(w.server.StartWorkloads(io.Discard)))
		Expect(w.operator.Start()).To(Succeed())
		cache = w.createFrom("config/samples/data_v1_cache.yaml", "orders")
		Eventually(w.conditions(cache)).Should(atRest)

		w.operator.Reset()
		w.patch(cache, fmt.Sprintf("spec: {image: 'redis:8', maintenanceHours: [%d]}", time.Now().UTC().Add(12*time.Hour).Hour()))
		Eventually(w.conditions(cache)).Should(MatchRegexp(`^Ready=True .*\nUpToDate=False Rolling: .*the maintenance window is closed`))
		Expect(steps()).To(BeEmpty())
		w.patch(cache, "spec: {maintenanceHours: null}")
		Eventually(w.conditions(cache)).Should(atRest)
		Expect(steps()).To(Equal([]string{"evict orders-2", "evict orders-1", "select orders-2", "evict orders-0"}))

		By("moving the primary before it is removed")
		w.patch(cache, "spec: {replicas: 2}")
		Eventually(w.conditions(cache)).Should(atRest)
		Expect(child[corev1.Service](w, cache)()).To(HaveField("Spec.Selector", ConsistOf("orders-1")))

		By("stopping at a primary that the status does not name")
		Expect(w.admin.Status().Patch(ctx, cache, client.RawPatch(types.MergePatchType, []byte(`{"status": {"primary": "orders-0"}}`)))).To(Succeed())
		w.patch(cache, "spec: {image: 'redis:9'}")
		Eventually(w.conditions(cache)).Should(ContainSubstring("orders-1 acts as the primary"))
		Expect(slices.DeleteFunc(steps(), func(step string) bool { return step != "evict orders-1" })).To(HaveLen(1))
		Expect(w.operator.Requests()).NotTo(ContainElement(HaveField("Status", http.StatusForbidden)))
	})
})
