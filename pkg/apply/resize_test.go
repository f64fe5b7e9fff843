package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

var _ = Describe("A volume that does not grow", withWorkloads, func() {
	claims := func() []corev1.PersistentVolumeClaim {
		list := &corev1.PersistentVolumeClaimList{}
		Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
		return list.Items
	}
	requests := func() (sizes []string) {
		for _, item := range claims() {
			sizes = append(sizes, item.Spec.Resources.Requests.Storage().String())
		}
		return sizes
	}

	for kind, sized := range map[string]func(size, class string) runtime.ApplyConfiguration{
		"a claim":       func(size, class string) runtime.ApplyConfiguration { return claim(size, class) },
		"a StatefulSet": func(size, class string) runtime.ApplyConfiguration { return database("db", size, class) },
	} {
		state := func(size, class string) func() string {
			return func() string { return readyAfter(sized(size, class)) }
		}
		mistype := func() {
			GinkgoHelper()
			becomes("Reconciled", sized("10Gi", cluster.StuckClass))
			Eventually(state("10Ti", cluster.StuckClass)).Should(MatchRegexp("^Progressing: .* to 10Ti"))
			Expect(requests()).To(HaveEach("10Ti"))
		}

		It("gets a lower request after a mistyped one, for "+kind, func() {
			mistype()
			lower := mergePatch("spec: {resources: {requests: {storage: 20Gi}}}")
			if admin.Patch(ctx, &claims()[0], lower, client.DryRunAll) != nil { // Kubernetes 1.31 never allows it.
				Eventually(state("20Gi", cluster.StuckClass)).Should(ContainSubstring("can not be less than"))
				return
			}
			Eventually(state("20Gi", cluster.StuckClass)).Should(MatchRegexp("^Progressing: .* to 20Gi"))
			Expect(requests()).To(HaveEach("20Gi"))
		})

		It("is reported if its request cannot go back, for "+kind, func() {
			mistype()
			for range 2 {
				Eventually(state("10Gi", cluster.StuckClass)).Should(MatchRegexp("^(Invalid|VolumeResizeFailed): .*cannot lower .* from 10Ti to 10Gi"))
				restart()
			}
		})

		DescribeTable("has the storage driver's error named, for "+kind, func(class, conditions string) {
			becomes("Reconciled", sized("1Gi", class))
			Eventually(func() []string { state("2Gi", class)(); return requests() }).Should(HaveEach("2Gi"))
			Eventually(func() string {
				Expect(admin.Status().Patch(ctx, &claims()[0], mergePatch("status: {conditions: ["+conditions+"]}"))).To(Succeed())
				return state("2Gi", class)()
			}).Should(MatchRegexp("^VolumeResizeFailed: .*ResizeError: no space left"))
		},
			Entry("of the controller", cluster.StuckClass, `{type: ControllerResizeError, status: "True", message: no space left}`),
			Entry("of the node", cluster.OfflineClass, `{type: FileSystemResizePending, status: "True"}, {type: NodeResizeError, status: "True", message: no space left}`),
		)
	}
})
