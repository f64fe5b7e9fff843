package emit_test

import (
	"encoding/json"
	"fmt"
	"go/format"
	"maps"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/randfill"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/emit"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

func TestEmit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "emit")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

var common = sync.OnceValue(func() (all []kinds.Kind) {
	catalog := kinds.NewCatalog(nil)
	for name := range strings.FieldsSeq(`v1:Service v1:ConfigMap v1:ServiceAccount v1:PersistentVolumeClaim apps/v1:Deployment apps/v1:StatefulSet
		apps/v1:DaemonSet batch/v1:Job batch/v1:CronJob networking.k8s.io/v1:Ingress networking.k8s.io/v1:NetworkPolicy policy/v1:PodDisruptionBudget
		autoscaling/v2:HorizontalPodAutoscaler rbac.authorization.k8s.io/v1:Role rbac.authorization.k8s.io/v1:ClusterRoleBinding
		admissionregistration.k8s.io/v1:ValidatingWebhookConfiguration example.com/v1:Deployment`) {
		apiVersion, kind, _ := strings.Cut(name, ":")
		all = append(all, must(catalog.OfManifest(schema.FromAPIVersionAndKind(apiVersion, kind))))
	}
	return all
})

var library = sync.OnceValue(func() *emit.Library { return must(emit.Load(common())) })

// generate returns the code, and the names of its packages by path.
func generate(set *manifests.Set) (emit.Code, map[string]string, error) {
	imports := map[string]string{}
	code, err := library().Generate(set, emit.Target{
		Prefix: "web", Var: "web", Type: "*Web", Namespace: "web.Namespace",
		Import: func(importPath string) string {
			name := path.Base(importPath)
			if name[0] == 'v' {
				name = path.Base(path.Dir(importPath)) + name
			}
			if strings.Contains(importPath, "/applyconfigurations/") {
				name += "ac"
			}
			imports[importPath] = name
			return name
		},
	})
	return code, imports, err
}

var pieces = []string{"", "a", "TCP", "cpu", " ", "`", `"`, `\`, "%d", "$(X)", "\n", "\r\n", "\t", "\x00", "\uFEFF", "\u202E", "日本", "*/", "//",
	manifests.ParentName, manifests.ParentNamespace}

// randomObject has any of its kind's fields, whether or not a server would take them together.
func randomObject(kind kinds.Kind, seed int64) *manifests.Object {
	text := func(c randfill.Continue) string {
		return pieces[c.Intn(len(pieces))] + pieces[c.Intn(len(pieces))] + pieces[c.Intn(len(pieces))]
	}
	labels := []map[string]string{nil, {"a": "1"}, {"a": "1", "b": manifests.ParentName}, {"a": "1", "b": manifests.ParentName, "c": "3"}}
	obj := must(scheme.Scheme.New(kind.GroupVersionKind))
	randfill.NewWithSeed(seed).NilChance(0.45).NumElements(1, 2).Funcs(
		func(s *string, c randfill.Continue) { *s = text(c) },
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63n(5000), resource.DecimalSI)
		},
		func(v *intstr.IntOrString, c randfill.Continue) {
			*v = []intstr.IntOrString{intstr.FromInt32(c.Int31()), intstr.FromString(text(c))}[c.Intn(2)]
		},
		func(m *metav1.ObjectMeta, c randfill.Continue) {
			m.Labels = labels[c.Intn(len(labels))]
			c.Fill(&m.Annotations)
		},
		func(s *metav1.LabelSelector, c randfill.Continue) { s.MatchLabels = labels[c.Intn(len(labels))] },
	).Fill(obj)
	obj.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	obj.(metav1.Object).SetName(fmt.Sprint(manifests.ParentName, "-", seed))
	if kind.Namespaced {
		obj.(metav1.Object).SetNamespace(manifests.ParentNamespace)
	}
	content := must(runtime.DefaultUnstructuredConverter.ToUnstructured(obj))
	manifests.Walk(content, nil, func(_ manifests.Path, value manifests.Value) {
		maps.DeleteFunc(manifests.AsMap(value), func(key string, member manifests.Value) bool { return member == nil || key == "status" })
	})
	return &manifests.Object{Content: content, IsNamespaced: kind.Namespaced}
}

var _ = It("Random objects become Go that gives the same JSON back", func() {
	set := &manifests.Set{}
	for _, kind := range common() {
		for seed := range int64(6) {
			if kind.IsBuiltin() {
				set.Objects = append(set.Objects, randomObject(kind, seed))
			} else { // whose content is unstructured
				set.Objects = append(set.Objects, randomObject(common()[4], seed))
				set.Objects[len(set.Objects)-1].Content["apiVersion"] = kind.GroupVersion().String()
			}
		}
	}
	code, imports, err := generate(set)
	Expect(err).NotTo(HaveOccurred())
	var source, calls strings.Builder
	source.WriteString("package main\nimport (\n\"encoding/json\"\n\"os\"\n")
	for importPath, name := range imports {
		fmt.Fprintf(&source, "%s %q\n", name, importPath)
	}
	source.WriteString(")\ntype Web struct{ Name, Namespace string }\n" + code.Shared)
	for i, builder := range code.Builders {
		Expect(strings.Contains(builder.Source, "Unstructured")).To(Equal(set.Objects[i].GroupVersionKind().Group == "example.com"))
		source.WriteString(builder.Source)
		calls.WriteString(builder.Name + "(web),\n")
	}
	source.WriteString("func main() {\nweb := &Web{`<name>`, `<namespace>`}\njson.NewEncoder(os.Stdout).Encode([]any{\n" + calls.String() + "})\n}\n")

	p := &project.Project{Dir: GinkgoT().TempDir()}
	Expect(p.WriteModule("example.com/random")).To(Succeed())
	Expect(os.WriteFile(p.Path("main.go"), must(format.Source([]byte(source.String()))), 0o600)).To(Succeed())
	var built []json.RawMessage
	Expect(json.Unmarshal([]byte(must(p.Run("go run ."))), &built)).To(Succeed())
	Expect(built).To(HaveLen(len(set.Objects)))
	for i, o := range set.Objects {
		var got, want manifests.Map
		Expect(utiljson.Unmarshal(built[i], &got)).To(Succeed())
		Expect(utiljson.Unmarshal([]byte(manifests.Display(string(must(json.Marshal(o.Content))))), &want)).To(Succeed())
		manifests.Walk(want, nil, func(_ manifests.Path, value manifests.Value) { // no setter can state an empty metadata
			if fields := manifests.AsMap(value); len(manifests.AsMap(fields["metadata"])) == 0 && o.GroupVersionKind().Group != "example.com" {
				delete(fields, "metadata")
			}
		})
		Expect(got).To(BeComparableTo(want))
	}
})

func fromPod(spec string) (string, error) {
	text := "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  template:\n    spec:\n      " + spec
	set := must(manifests.New([]manifests.Source{{Name: "in.yaml", Text: text}}, "", func(schema.GroupVersionKind) (bool, bool) { return true, true }))
	set.Parameterize(nil, sets.New[string]())
	code, _, err := generate(set)
	if err != nil {
		return "", err
	}
	return code.Builders[0].Source, nil
}

var _ = DescribeTable("A value is written as a person would", func(spec, code string) {
	Expect(fromPod(spec)).To(ContainSubstring(code))
},
	Entry(nil, "restartPolicy: Always", "WithRestartPolicy(corev1.RestartPolicyAlways)"),
	Entry(nil, "volumes: [{secret: {defaultMode: 0755}}]", "WithDefaultMode(0o755)"),
	Entry(nil, "activeDeadlineSeconds: 1e3", "WithActiveDeadlineSeconds(1000)"),
	Entry(nil, "overhead: {cpu: 0.5}", `corev1.ResourceCPU: resource.MustParse("0.5")`),
	Entry(nil, `containers: [{livenessProbe: {tcpSocket: {port: "80"}}}]`, `intstr.FromString("80")`),
	Entry(nil, "containers: [{name: app, image: a}]", "appContainer := corev1ac.Container().WithName(\"app\").WithImage(cmp.Or(web.Spec.Image, webDefaultImage))"),
	Entry(nil, "{hostPID: false, priority: 0, affinity: {}, hostname: null}", "WithHostPID(false).WithAffinity(corev1ac.Affinity()).WithPriority(0)\n"),
)

var _ = DescribeTable("A value that has no place is refused, and is not shown", func(spec, message string) {
	_, err := fromPod(spec)
	Expect(err).To(MatchError(And(HavePrefix("in.yaml:7: Deployment a spec.template.spec."), ContainSubstring(message), Not(ContainSubstring("4711")))))
},
	Entry(nil, "hostnam: 4711", "no such field"),
	Entry(nil, "hostName: a4711", "did you mean hostname?"),
	Entry(nil, "hostname: 4711", "put it in quotes"),
	Entry(nil, `priority: "4711"`, "whole number"),
	Entry(nil, "priority: 47110000000", "fits an int32"),
	Entry(nil, "overhead: {cpu: 4711 cores}", "quantity"),
	Entry(nil, "containers: {name: 4711}", "must be a list"),
)

var _ = It("A long text stays text, in a bounded number of parts", func() {
	codeOf := func(text string) string {
		code, _, err := generate(&manifests.Set{Objects: []*manifests.Object{{Content: manifests.Map{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": manifests.Map{"name": "a"}, "data": manifests.Map{"a": text},
		}}}})
		return must(code, err).Builders[0].Source
	}
	Expect(codeOf("a\n//go:generate touch x\nb\n")).NotTo(ContainSubstring("\n//go:generate"))
	Expect(strings.Count(codeOf(strings.Repeat("`a`\n", 12_000)), "+\n")).To(BeNumerically("<=", 200))
})

var _ = It("Two checks of a chart with one condition give one rule", func() {
	key := &manifests.Key{Path: manifests.Path{"ring"}, Shape: manifests.Switch}
	spec := must(library().NewSpec(&manifests.Set{Keys: []*manifests.Key{key}}, "Web", sets.New[string](), sets.New[string]()))
	when := manifests.Condition{{{Key: key}}}
	markers, unchecked := spec.RefusalMarkers([]manifests.Refusal{{When: when, Message: "no ring"}, {When: when, Message: "no ring, and no user"}})
	Expect(markers).To(ConsistOf(HaveSuffix(`message="no ring"`)))
	Expect(unchecked).To(BeEmpty())
})
