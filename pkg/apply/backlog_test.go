package apply_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var _ = Describe("A backlog of new parents", func() {
	var first *parent.Parent

	// create runs the first reconcile of a parent, and returns how many children it read.
	create := func(p *parent.Parent) (reads int) {
		wire.Reset()
		children := []runtime.ApplyConfiguration{service(80).WithName(p.Name), configMap(aAndB).WithName(p.Name)}
		_ = applier.For(operator, p, us).Sync(ctx, children, force) // The children show what came of it.
		for _, request := range wire.Requests() {
			if !request.IsWrite() && !request.DryRun && strings.HasPrefix(request.Path, "/api/v1/") && strings.HasSuffix(request.Path, "/"+p.Name) {
				reads++
			}
		}
		return reads
	}
	offerConfigMap := func() {
		GinkgoHelper()
		Expect(admin.Create(ctx, manifest("v1", "ConfigMap", "{metadata: {annotations: {kubebuilder-ssa/adopt: Parent/app}}, data: {a: other}}"))).To(Succeed())
	}

	BeforeEach(func() {
		for i := range 60 {
			first = newParent(fmt.Sprint("waiting-", i))
			queued.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(first)})
		}
		Eventually(func() error {
			return theManager.GetCache().Get(ctx, client.ObjectKeyFromObject(first), &parent.Parent{})
		}).Should(Succeed())
	})

	It("shares one list of each kind, in place of a read of each child", func() {
		create(first)
		Expect(create(owner)).To(BeZero())
		Expect(wire.Requests()).To(HaveLen(2))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(aAndB))
	})

	It("writes nothing of a takeover that is blocked", func() {
		offerConfigMap()
		create(first)
		Expect(create(owner)).To(Equal(1))
		Expect(exists[corev1.Service]()).To(BeFalse())
	})

	It("does not use a list that is older than the parent's last change", func() {
		create(first)
		offerConfigMap()
		setImage("web:2")
		create(get[parent.Parent]())
		Expect(exists[corev1.Service]()).To(BeFalse())
	})

	It("leaves an object alone that someone has made since the list", func() {
		create(first)
		Expect(admin.Create(ctx, manifest("v1", "ConfigMap", "data: {a: other}"))).To(Succeed())
		create(owner)
		Expect(refused(configMap(aAndB), apply.ReasonNotOwned)).To(MatchError(ContainSubstring("already exists")))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(map[string]string{"a": "other"}))
	})
})
