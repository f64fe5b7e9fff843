package apply_test

import (
	"bytes"
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

var _ = It("A count that went ahead of an upgrade is undone, also after an apply that was cut short", func() {
	scaleTo := func(count int32) error {
		scaled := deployment()
		scaled.Spec.WithReplicas(count)
		return synced(scaled)
	}
	Expect(scaleTo(2)).To(Succeed())
	ahead := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 1}}`))
	Expect(admin.Patch(ctx, get[appsv1.Deployment](), ahead, client.FieldOwner("kubebuilder-ssa-interim"))).To(Succeed())

	By("stopping between the change of ownership and the apply")
	wire.SetGate(func(request cluster.Request) error {
		if request.IsWrite() && strings.Contains(request.Path, "/deployments/") && !bytes.Contains(request.Body, []byte("managedFields")) {
			return errors.New("the operator was killed")
		}
		return nil
	})
	Expect(scaleTo(1)).NotTo(Succeed())
	wire.SetGate(nil)
	restart()

	Expect(scaleTo(2)).To(Succeed())
	Expect(get[appsv1.Deployment]().Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
})
