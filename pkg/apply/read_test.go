package apply_test

import (
	"crypto/rand"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = Describe("A value that is generated once, and read back with Get", func() {
	// keep runs a reconcile. What happens meanwhile comes between its read and its apply.
	keep := func(meanwhile ...func()) error {
		writer, live := reconcile(), &corev1.ConfigMap{}
		if err := writer.Get(ctx, key(), live); apierrors.IsNotFound(err) {
			live.Data = map[string]string{"token": rand.Text()}
		} else {
			Expect(err).NotTo(HaveOccurred())
		}
		for _, event := range meanwhile {
			event()
		}
		_, err := writer.Apply(ctx, configMap(map[string]string{"token": live.Data["token"], "image": owner.Spec.Image}), force)
		return err
	}
	token := func() string { return get[corev1.ConfigMap]().Data["token"] }
	rotate := func() { edit(func(c *corev1.ConfigMap) { c.Data["token"] = "rotated" }) }
	changeParent := func() { Expect(admin.Patch(ctx, owner, mergePatch("spec: {image: newer}"))).To(Succeed()) }
	isStale := WithTransform(apply.ReasonOf, Equal(apply.ReasonStale))

	BeforeEach(func() {
		startManager(cache.Options{ByObject: map[client.Object]cache.ByObject{
			&corev1.ConfigMap{}: {Label: must(labels.Parse(apply.ParentLabel))},
		}})
	})

	It("costs no request while nothing changes", func() {
		Expect(keep()).To(Succeed())
		awaitCache()
		Expect(keep()).To(Succeed())
		Expect(wire.Requests()).To(BeEmpty())
	})

	It("stays when the cache cannot see the child", func() {
		Expect(keep()).To(Succeed())
		first := token()
		edit(func(c *corev1.ConfigMap) { c.Labels = nil })
		Eventually(func() error { return operator.Get(ctx, key(), &corev1.ConfigMap{}) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(keep()).To(Succeed())
		Expect(get[corev1.ConfigMap]()).To(And(
			HaveField("Data", HaveKeyWithValue("token", first)), HaveField("Labels", HaveKey(apply.ParentLabel))))
	})

	It("is read from the server where the cache is behind, and leaves nothing of the cached one", func() {
		Expect(keep()).To(Succeed())
		cached := frozen{operator, get[corev1.ConfigMap]()}
		changeParent()
		awaitCache()
		Expect(keep()).To(Succeed())
		Expect(admin.Delete(ctx, cached.at.DeepCopy())).To(Succeed())

		operator = cached
		live := &corev1.ConfigMap{}
		Expect(reconcile().Get(ctx, key(), live)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(live.Data).To(BeEmpty())
	})

	It("is not put back from a cache that has missed its rotation", func() {
		Expect(keep()).To(Succeed())
		cached := operator
		operator = frozen{operator, get[corev1.ConfigMap]()}
		rotate()
		changeParent()
		Expect(keep()).To(isStale)

		operator = cached
		awaitCache()
		Expect(keep()).To(Succeed())
		Expect(get[corev1.ConfigMap]().Data).To(Equal(map[string]string{"token": "rotated", "image": "newer"}))
	})

	It("does not undo a rotation that follows the read", func() {
		Expect(keep()).To(Succeed())
		Expect(keep(rotate, awaitCache)).To(isStale)
		Expect(token()).To(Equal("rotated"))
	})

	It("does not replace that of an operator that came first", func() {
		Expect(keep(func() {
			must((&apply.Applier{}).For(admin, owner, us).Apply(ctx, configMap(map[string]string{"token": "first"})))
			edit(func(c *corev1.ConfigMap) { c.Labels = nil })
		})).To(isStale)
		Expect(token()).To(Equal("first"))
	})
})
