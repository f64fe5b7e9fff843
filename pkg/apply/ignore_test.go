package apply_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// ignorable is a child with a field to ignore. In its body, OURS stands for that field's value, and REST for that of another.
type ignorable struct {
	apiVersion, kind, body string
	// pointer is what is ignored, field is where the value is, and rest is where the other is.
	pointer, field, rest string
}

func (i ignorable) config(ours, rest string) runtime.ApplyConfiguration {
	return config(i.apiVersion, i.kind, strings.NewReplacer("OURS", ours, "REST", rest).Replace(i.body))
}

func (i ignorable) values() content.List {
	return content.List{valueAt(i.apiVersion, i.kind, i.field), valueAt(i.apiVersion, i.kind, i.rest)}
}

func (i ignorable) setByTool(pointer, value string) {
	GinkgoHelper()
	patch := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %q}]`, pointer, value))
	Expect(admin.Patch(ctx, fetch(i.apiVersion, i.kind), patch, client.FieldOwner("tool"))).To(Succeed())
}

func podsWith(container string) string {
	return "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, " + container + "}]}}}"
}

const firstContainer = "/spec/template/spec/containers/0"

var _ = DescribeTableSubtree("An ignored field", func(child ignorable) {
	reconcileWith := func(ours, rest string, opts ...client.ApplyOption) func() error {
		return func() error { return synced(apply.With(child.config(ours, rest), opts...)) }
	}

	It("is set when the child is made, and never after", func() {
		ignore := apply.Ignore(child.pointer)
		for _, values := range [][]string{{"first", "a"}, {"second", "b"}} {
			reconcileOnce := reconcileWith(values[0], values[1], ignore)
			Expect(reconcileOnce()).To(Succeed())
			Expect(reconcileOnce()).To(Succeed()) // This one gives the field up.
			Expect(child.values()).To(Equal(content.List{"first", values[1]}))
			expectQuiet(reconcileOnce)
		}
	})

	It("keeps its value when a user gives it up, follows the other tool with no write, and can be taken back", func() {
		reconcileOnce := reconcileWith("first", "a")
		Expect(reconcileOnce()).To(Succeed())
		annotate(fetch(child.apiVersion, child.kind), apply.IgnoreAnnotation, "' "+child.pointer+", /metadata/labels/absent,'")
		Expect(reconcileOnce()).To(Succeed())
		Expect(child.values()).To(Equal(content.List{"first", "a"}))

		child.setByTool(child.field, "theirs")
		expectQuiet(reconcileOnce)

		By("repairing the rest")
		child.setByTool(child.rest, "drift")
		Expect(reconcileOnce()).To(Succeed())
		Expect(child.values()).To(Equal(content.List{"theirs", "a"}))
		Expect(reconcileWith("first", "b")()).To(Succeed())
		Expect(child.values()).To(Equal(content.List{"theirs", "b"}))

		annotate(fetch(child.apiVersion, child.kind), apply.IgnoreAnnotation, "null")
		Expect(reconcileWith("first", "b")()).To(Succeed())
		Expect(child.values()).To(Equal(content.List{"first", "b"}))
	})
},
	Entry("that is a selector", ignorable{"v1", "Service", "spec: {selector: {a: OURS}, ports: [{port: 80, name: REST}]}",
		"/spec/selector", "/spec/selector/a", "/spec/ports/0/name"}),
	Entry("within a selector", ignorable{"v1", "Service", "spec: {selector: {a: OURS, b: REST}, ports: [{port: 80}]}",
		"/spec/selector/a", "/spec/selector/a", "/spec/selector/b"}),
	Entry("in an item with a name", ignorable{"apps/v1", "Deployment", podsWith("image: OURS, workingDir: REST"),
		"/spec/template/spec/containers/web/image", firstContainer + "/image", firstContainer + "/workingDir"}),
	Entry("that is the only item", ignorable{"apps/v1", "Deployment", podsWith("image: REST, env: [{name: A, value: OURS}]"),
		firstContainer + "/env/0", firstContainer + "/env/0/value", firstContainer + "/image"}),
	Entry("in an item that shares its name", ignorable{"apps/v1", "Deployment",
		strings.Replace(podsWith("image: web, volumeMounts: [{name: v, mountPath: /a, subPath: REST}, {name: v, mountPath: /b, subPath: OURS}]"),
			"containers:", "volumes: [{name: v, emptyDir: {}}], containers:", 1),
		firstContainer + "/volumeMounts/1/subPath", firstContainer + "/volumeMounts/1/subPath", firstContainer + "/volumeMounts/0/subPath"}),
	Entry("in a list that is owned whole", ignorable{"networking.k8s.io/v1", "Ingress", "spec: {rules: [{host: REST}, {host: OURS}]}",
		"/spec/rules/1/host", "/spec/rules/1/host", "/spec/rules/0/host"}),
	Entry("that is the only key", ignorable{"v1", "ConfigMap", "{data: {a: OURS}, metadata: {labels: {b: REST}}}",
		"/data/a", "/data/a", "/metadata/labels/b"}),
	Entry("that is a label", ignorable{"v1", "ConfigMap", "{data: {a: REST}, metadata: {labels: {x/b: OURS}}}",
		"/metadata/labels/x~1b", "/metadata/labels/x~1b", "/data/a"}),
	Entry("of a custom kind", ignorable{"test.example.com/v1", "Widget", "spec: {free: {a: OURS}, whole: {b: REST}}",
		"/spec/free/a", "/spec/free/a", "/spec/whole/b"}),
)

var _ = Describe("An ignored field", func() {
	It("can be applied by another tool with no conflict", func() {
		for range 2 {
			Expect(synced(apply.With(configMap(aAndB), apply.Ignore("/data/a")))).To(Succeed())
		}
		Expect(admin.Apply(ctx, configMap(map[string]string{"a": "theirs"}), client.FieldOwner("tool"))).To(Succeed())
	})

	It("stays when the builder drops the field beside it", func() {
		ignore := apply.Ignore(firstContainer + "/resources/limits")
		for _, resources := range []string{"requests: {cpu: 1}, limits: {cpu: 2}", "limits: {cpu: 3}"} {
			for range 2 {
				Expect(synced(apply.With(config("apps/v1", "Deployment", podsWith("image: web, resources: {"+resources+"}")), ignore))).To(Succeed())
			}
		}
		Expect(valueAt("apps/v1", "Deployment", firstContainer+"/resources")).To(Equal(content.Map{"limits": content.Map{"cpu": "2"}}))
	})

	It("keeps its value in a child that is replaced", func() {
		pods := deployment()
		pods.Spec.WithReplicas(1)
		Expect(synced(apply.With(pods, apply.ReplaceIfImmutable))).To(Succeed())
		annotate(get[appsv1.Deployment](), apply.IgnoreAnnotation, "'/spec/replicas,"+firstContainer+"/image'")
		Expect(admin.Patch(ctx, get[appsv1.Deployment](), mergePatch("spec: {replicas: 4}"))).To(Succeed())
		before := get[appsv1.Deployment]()

		containerOf(pods).WithImage("web:2")
		pods.Spec.Selector.WithMatchLabels(map[string]string{"tier": "web"})
		pods.Spec.Template.WithLabels(map[string]string{"tier": "web"})
		for range 2 {
			Expect(synced(apply.With(pods, apply.ReplaceIfImmutable))).To(Succeed())
			Expect(get[appsv1.Deployment]()).To(And(HaveField("UID", Not(Equal(before.UID))), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(4)))))
			Expect(liveContainer().Image).To(Equal("web:1"))
		}
	})

	It("is taken back from a child that was just replaced", func() {
		pods := deployment()
		pods.Spec.WithReplicas(1)
		Expect(synced(pods)).To(Succeed())
		editContainer(func(container *corev1.Container) { container.Image = "theirs" })
		before := get[appsv1.Deployment]().UID

		pods.Spec.Selector.WithMatchLabels(map[string]string{"tier": "web"})
		pods.Spec.Template.WithLabels(map[string]string{"tier": "web"})
		Expect(synced(apply.With(pods, apply.ReplaceIfImmutable, apply.Ignore(firstContainer+"/image")))).To(Succeed())
		Expect(get[appsv1.Deployment]().UID).NotTo(Equal(before))
		Expect(liveContainer().Image).To(Equal("theirs"))

		restart()
		Expect(synced(pods)).To(Succeed())
		Expect(liveContainer().Image).To(Equal("web:1"))
	})

	DescribeTable("that cannot be ignored stops the writes to its child", func(pointer, cause string) {
		Expect(synced(configMap(onlyA))).To(Succeed())
		annotate(get[corev1.ConfigMap](), apply.IgnoreAnnotation, pointer)
		Expect(synced(configMap(aAndB))).To(MatchError(ContainSubstring(cause)))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(onlyA))
	},
		Entry(nil, "data.a", "is not a JSON pointer"),
		Entry(nil, "/date/a", "has no field /date/a"),
		Entry(nil, "/metadata/ownerReferences", "the operator's alone"),
		Entry(nil, "/metadata/labels/kubebuilder-ssa~1parent-uid", "the operator's alone"),
	)
})
