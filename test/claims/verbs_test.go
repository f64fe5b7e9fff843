package claims

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

// These back docs/update-patch-apply.md.
var _ = Describe("On an object that changed after it was read", func() {
	var stale, changed *corev1.ConfigMap
	BeforeEach(func() {
		Expect(c.Create(ctx, configMap.with("{metadata: {finalizers: [a.example.com/first]}, data: {a: old}}"), them)).To(Succeed())
		stale = &corev1.ConfigMap{}
		Expect(c.Get(ctx, client.ObjectKey{Namespace: ns, Name: name}, stale)).To(Succeed())
		newer := stale.DeepCopy()
		newer.Data["b"], newer.Finalizers = "theirs", append(newer.Finalizers, "a.example.com/theirs")
		Expect(c.Update(ctx, newer, them)).To(Succeed())
		changed = stale.DeepCopy()
		changed.Data["a"], changed.Finalizers = "new", append(changed.Finalizers, "a.example.com/ours")
	})

	It("each verb sends what the manual says", func() {
		wire := &cluster.Recorder{}
		recorded := must(client.New(wire.Wrap(server.Admin), client.Options{}))
		sent := func(err error) []byte {
			Expect(err).NotTo(HaveOccurred())
			return wire.Requests()[len(wire.Requests())-1].Body
		}
		edited := configMap.live()
		original := edited.DeepCopy()
		Expect(unstructured.SetNestedField(edited.Object, "new", "data", "a")).To(Succeed())

		Expect(sent(recorded.Update(ctx, edited.DeepCopy(), client.DryRunAll))).To(MatchJSON(must(edited.MarshalJSON())))
		Expect(sent(recorded.Patch(ctx, edited.DeepCopy(), client.MergeFrom(original), client.DryRunAll))).To(
			MatchYAML("data: {a: new}"))
		locked := client.MergeFromWithOptions(original, client.MergeFromWithOptimisticLock{})
		Expect(sent(recorded.Patch(ctx, edited.DeepCopy(), locked, client.DryRunAll))).To(
			MatchYAML(fmt.Sprintf("{metadata: {resourceVersion: %q}, data: {a: new}}", original.GetResourceVersion())))
		Expect(sent(recorded.Apply(ctx, corev1ac.ConfigMap(name, ns).WithData(map[string]string{"b": "theirs"}), us))).To(
			MatchYAML(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s}, data: {b: theirs}}", name, ns)))
	})

	It("Update fails, and without a resourceVersion erases what it does not send", func() {
		Expect(c.Update(ctx, changed)).To(MatchError(apierrors.IsConflict, "IsConflict"))
		changed.ResourceVersion = ""
		Expect(c.Update(ctx, changed)).To(Succeed())
		Expect(configMap.field("data")).To(MatchYAML("a: new"))
	})

	It("a merge patch keeps other keys, but replaces a list whole", func() {
		Expect(c.Patch(ctx, changed, client.MergeFrom(stale))).To(Succeed())
		Expect(configMap.field("data")).To(MatchYAML("{a: new, b: theirs}"))
		Expect(configMap.live().GetFinalizers()).NotTo(ContainElement("a.example.com/theirs"))
	})

	It("a merge patch under optimistic lock fails", func() {
		Expect(c.Patch(ctx, changed, client.MergeFromWithOptions(stale, client.MergeFromWithOptimisticLock{}))).To(
			MatchError(apierrors.IsConflict, "IsConflict"))
	})

	It("Apply merges the list, and takes another's field only when forced", func() {
		const body = "{metadata: {finalizers: [a.example.com/ours]}, data: {a: new}}"
		Expect(configMap.apply(body, us)).To(MatchError(ContainSubstring(`conflict with "them"`)))
		Expect(configMap.apply(body, us, client.ForceOwnership)).To(Succeed())
		Expect(configMap.field("data")).To(MatchYAML("{a: new, b: theirs}"))
		Expect(configMap.live().GetFinalizers()).To(HaveLen(3))
	})
})

var _ = It("On an object that is gone, Update and Patch fail, and Apply creates it", func() {
	Expect(c.Update(ctx, configMap.with("{}"))).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	Expect(c.Patch(ctx, configMap.with("{}"), client.RawPatch(types.MergePatchType, []byte("{}")))).To(
		MatchError(apierrors.IsNotFound, "IsNotFound"))
	Expect(configMap.apply("data: {a: b}", us)).To(Succeed())
})

var _ = It("Update needs a resourceVersion for a custom resource, and creates a Service", func() {
	thing := must(define("size: {type: integer}"))
	Expect(c.Create(ctx, thing.with("spec: {size: 1}"))).To(Succeed())
	Expect(c.Update(ctx, thing.with("spec: {size: 2}"))).To(MatchError(ContainSubstring("must be specified for an update")))
	Expect(c.Update(ctx, service.with("spec: {ports: [{port: 80}]}"))).To(Succeed())
})

var _ = It("On someone else's object, Apply removes only the fields that its owner stops sending", func() {
	Expect(c.Create(ctx, configMap.with("data: {theirs: x}"), them)).To(Succeed())
	Expect(configMap.apply("data: {kept: x, dropped: x}", us)).To(Succeed())
	Expect(configMap.apply("data: {kept: x}", us)).To(Succeed())
	Expect(configMap.field("data")).To(MatchYAML("{theirs: x, kept: x}"))
})

var _ = It("A strict write of a new field fails until the CRD is upgraded", func() {
	thing := must(define("old: {type: string}"))
	strict := client.WithFieldValidation(c, "Strict")
	create := func() error { return strict.Create(ctx, thing.with("spec: {old: x, novelty: x}")) }
	Expect(create()).To(MatchError(ContainSubstring(`unknown field "spec.novelty"`)))

	crd := definition.with("{}")
	crd.SetName("things." + ns + ".example.com")
	Expect(c.Patch(ctx, crd, client.RawPatch(types.JSONPatchType, []byte(`[{"op": "add", "value": {"type": "string"},
		"path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/novelty"}]`)))).To(Succeed())
	Eventually(create).Should(Succeed())
	Expect(thing.field("spec")).To(MatchYAML("{old: x, novelty: x}"))
})

var _ = DescribeTable("A field that the server does not know", func(custom bool) {
	k, unknown := service, "spec: {ports: [{port: 80}], novelty: 1}"
	if custom {
		k = must(define("ports: {type: array, items: {type: object, properties: {port: {type: integer}}}}"))
	}
	writes := []func(client.Client) error{
		func(c client.Client) error { return c.Create(ctx, k.with(unknown)) },
		func(c client.Client) error {
			obj := k.live()
			obj.Object["spec"].(map[string]any)["novelty"] = "x"
			return c.Update(ctx, obj)
		},
		func(c client.Client) error {
			return c.Patch(ctx, k.live(), client.RawPatch(types.MergePatchType, []byte(`{"spec": {"novelty": 1}}`)))
		},
	}
	for _, write := range writes {
		Expect(write(client.WithFieldValidation(c, "Strict"))).To(MatchError(ContainSubstring(`unknown field "spec.novelty"`)))
		Expect(write(c)).To(Succeed())
		Expect(string(k.field("spec"))).NotTo(ContainSubstring("novelty"))
	}
	Expect(c.Patch(ctx, k.with(unknown), client.RawPatch(types.ApplyPatchType, must(k.with(unknown).MarshalJSON())),
		us, client.FieldValidation("Ignore"))).To(MatchError(ContainSubstring(".spec.novelty: field not declared in schema")))
},
	Entry("in a built-in kind is dropped, or refused if strict, and always refused by Apply", false),
	Entry("in a custom resource fares the same", true),
)
