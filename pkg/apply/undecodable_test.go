package apply_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/diff"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var _ = Describe("A value that the Go type cannot hold", func() {
	named := func(name string) *unstructured.Unstructured {
		obj := manifest("test.example.com/v1", "Parent", "{}")
		obj.SetName(name)
		return obj
	}
	setCount := func(name, count string) {
		GinkgoHelper()
		Expect(admin.Status().Patch(ctx, named(name), mergePatch("status: {count: "+count+"}"))).To(Succeed())
	}

	It("stops only the parent that has it, whether a list or a watch brings it", func() {
		newParent("listed")
		newParent("watched")
		setCount("listed", "5000000000")
		mgr := must(diff.NewManager(server.Admin, manager.Options{
			Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"},
			Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{ns: {}}},
		}))
		run(mgr)
		count := func(name string) (int32, error) {
			limited, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			p := &parent.Parent{}
			err := mgr.GetClient().Get(limited, client.ObjectKey{Namespace: ns, Name: name}, p)
			return p.Status.Count, err
		}
		Eventually(count).WithArguments(name).Should(BeZero())
		Expect(count("listed")).Error().To(MatchError(MatchRegexp("Parent " + ns + "/listed .*5000000000")))

		setCount("watched", "5000000000")
		setCount(name, "1")
		Eventually(count).WithArguments(name).Should(BeEquivalentTo(1))
		Expect(count("watched")).Error().To(MatchError(ContainSubstring("5000000000")), "the last value that fitted is out of date")

		setCount("listed", "2")
		Eventually(count).WithArguments("listed").Should(BeEquivalentTo(2))
		Expect(admin.Delete(ctx, named("watched"))).To(Succeed())
		Eventually(func() ([]parent.Parent, error) {
			list := &parent.List{}
			err := mgr.GetClient().List(ctx, list)
			return list.Items, err
		}).Should(HaveLen(2))
	})

	It("stops only the child that has it", func() {
		child := func(name string) *unstructured.Unstructured {
			obj := named(name)
			obj.Object["spec"] = map[string]any{"image": "a"}
			return obj
		}
		Expect(applyAll(reconcile(), client.ApplyConfigurationFromUnstructured(child("broken")))).To(Succeed())
		setCount("broken", "5000000000")
		restart()
		limited, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		writer := reconcile()
		Expect(writer.Apply(limited, client.ApplyConfigurationFromUnstructured(child("sound")))).To(HaveField("Action", apply.Created))
		Expect(writer.Apply(limited, client.ApplyConfigurationFromUnstructured(child("broken")))).Error().To(MatchError(ContainSubstring("5000000000")))
	})
})
