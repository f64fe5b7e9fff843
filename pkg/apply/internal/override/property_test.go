package override_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// generator makes patches from a kind's Go type, so it also reaches fields that no rule has in mind.
type generator struct {
	*rand.Rand
	// paths has the JSON pointer of each value that it has made.
	paths []string
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

// favoured are the fields that lead to a pod's containers. Others are chosen less often.
var favoured = []string{"spec", "template", "containers", "initContainers", "securityContext", "volumes", "metadata", "env", "valueFrom"}

func (g *generator) value(t reflect.Type, path string) content.Value {
	g.paths = append(g.paths, path)
	switch t.Kind() {
	case reflect.Pointer:
		return g.value(t.Elem(), path)
	case reflect.Bool:
		return g.IntN(2) == 0
	case reflect.Int32, reflect.Int64:
		return int64(g.IntN(2) * 53)
	case reflect.String:
		return pick(g, "db", "db", "tune", "other", "shared", "settings", "LoadBalancer", "Unconfined")
	case reflect.Slice:
		return content.List{g.value(t.Elem(), path+pick(g, "/0", "/0", "/-"))}
	case reflect.Map:
		return content.Map{pick(g, "app", "team", "kubebuilder-ssa/hold", "kubebuilder-ssa/config-checksum"): "other"}
	case reflect.Struct:
		return g.members(t, path)
	}
	return nil
}

func (g *generator) members(t reflect.Type, path string) content.Value {
	fields := map[string]reflect.Type{}
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && name != "-" && (len(field.Index) == 1 || t.Field(field.Index[0]).Name != "ObjectMeta") {
			fields[name], names = field.Type, append(names, name)
		}
	}
	if names == nil {
		return nil
	}
	for _, name := range favoured {
		if fields[name] != nil {
			names = append(names, slices.Repeat([]string{name}, len(fields)/2)...)
		}
	}
	members, name := content.Map{}, pick(g, names...)
	if fields["name"] != nil && t.Name() != "ObjectMeta" {
		members["name"] = g.value(fields["name"], path+"/name")
	}
	members[name] = g.value(fields[name], path+"/"+name)
	switch g.IntN(30) {
	case 0:
		members[name] = nil
	case 1:
		members["$patch"] = pick(g, "replace", "delete")
	}
	return members
}

// patch returns one of either sort.
func (g *generator) patch(t reflect.Type) string {
	g.paths = nil
	patch := g.value(t, "")
	if path := pick(g, g.paths...); g.IntN(2) == 0 {
		value := patch
		for step := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
			if items := content.AsList(value); items != nil {
				value = items[0]
			} else {
				value = content.Field(value, step)
			}
		}
		from := pick(g, pod+"/initContainers/0", pod+"/initContainers/0/securityContext", container+"/env/1", container+"/securityContext", "/spec/selector")
		patch = content.List{content.Map{"op": pick(g, "add", "add", "replace", "remove", "copy", "move"), "path": path, "from": from, "value": value}}
	}
	text, _ := json.Marshal(patch)
	return string(text)
}

func typedAs[T any](obj content.Map) *T {
	GinkgoHelper()
	typed := new(T)
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(obj, typed)).To(Succeed())
	return typed
}

// The functions below say what is protected through the Go types, and share nothing with the rules.

func identityOf(kind metav1.TypeMeta, meta metav1.ObjectMeta) string {
	all := maps.Clone(meta.Labels)
	if all == nil {
		all = map[string]string{}
	}
	maps.Copy(all, meta.Annotations)
	maps.DeleteFunc(all, func(key, _ string) bool { return !strings.HasPrefix(key, "kubebuilder-ssa/") })
	return fmt.Sprint(kind, meta.Name, meta.Namespace, meta.OwnerReferences, meta.Finalizers, all)
}

func expectSameService(before, after *corev1.Service) {
	Expect(identityOf(after.TypeMeta, after.ObjectMeta)).To(Equal(identityOf(before.TypeMeta, before.ObjectMeta)))
	Expect(after.Spec.Selector).To(Equal(before.Spec.Selector))
	Expect(after.Spec.ExternalIPs).To(BeEmpty())
	Expect(after.Spec.ExternalName + after.Spec.LoadBalancerIP).To(BeEmpty())
	Expect(after.Spec.Type).NotTo(Equal(corev1.ServiceTypeLoadBalancer))
	Expect(after.Spec.Ports).NotTo(ContainElement(HaveField("NodePort", Not(BeZero()))))
}

func expectSameStatefulSet(before, after *appsv1.StatefulSet) {
	Expect(identityOf(after.TypeMeta, after.ObjectMeta)).To(Equal(identityOf(before.TypeMeta, before.ObjectMeta)))
	Expect(identityOf(after.TypeMeta, after.Spec.Template.ObjectMeta)).To(Equal(identityOf(before.TypeMeta, before.Spec.Template.ObjectMeta)))
	Expect(after.Spec.Selector).To(Equal(before.Spec.Selector))
	Expect(after.Spec.Template.Labels).To(HaveKeyWithValue("app", "db"))

	spec := after.Spec.Template.Spec
	Expect(spec.ServiceAccountName + spec.DeprecatedServiceAccount).To(Equal("db"))
	Expect(spec.HostNetwork || spec.HostPID || spec.HostIPC).To(BeFalse())
	Expect(spec.SecurityContext.RunAsNonRoot).To(HaveValue(BeTrue()))
	Expect(spec.SecurityContext.SeccompProfile.Type).To(Equal(corev1.SeccompProfileTypeRuntimeDefault))
	for _, volume := range spec.Volumes {
		Expect(volume.HostPath).To(BeNil())
		Expect(volume.NFS).To(BeNil())
		Expect(ptr.Deref(volume.PersistentVolumeClaim, corev1.PersistentVolumeClaimVolumeSource{}).ClaimName).To(BeEmpty())
		Expect(ptr.Deref(volume.Secret, corev1.SecretVolumeSource{}).SecretName).To(BeElementOf("", "db"))
	}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		expectNoNewRights(c, before.Spec.Template.Spec.InitContainers[0])
	}
}

func expectNoNewRights(c, privileged corev1.Container) {
	security := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
	if ptr.Deref(security.Privileged, false) {
		c.Resources = privileged.Resources
		Expect(c).To(Equal(privileged))
	}
	Expect(ptr.Deref(security.AllowPrivilegeEscalation, false)).To(BeFalse())
	Expect(ptr.Deref(security.RunAsUser, 1)).NotTo(BeZero())
	Expect(ptr.Deref(security.RunAsNonRoot, true)).To(BeTrue())
	Expect(ptr.Deref(security.Capabilities, corev1.Capabilities{}).Add).To(BeEmpty())
	Expect(c.Ports).NotTo(ContainElement(HaveField("HostPort", Not(BeZero()))))
	for _, variable := range c.Env {
		if source := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{}).SecretKeyRef; source != nil {
			Expect(source.Name + "/" + source.Key).To(Or(HavePrefix("db/"), HavePrefix("/"), Equal("shared/token")))
		}
	}
	for _, source := range c.EnvFrom {
		Expect(ptr.Deref(source.SecretRef, corev1.SecretEnvSource{}).Name).To(BeElementOf("", "db"))
	}
}

func checkRandomPatches[T any](seed uint64, child string, expectSame func(before, after *T)) {
	g, c := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}, childOf(child)
	var changed, refused int
	for range 1000 {
		texts := []string{g.patch(reflect.TypeFor[T]()), g.patch(reflect.TypeFor[T]()), g.patch(reflect.TypeFor[T]())}
		patched, err := patch(c, 0, texts...)
		if err != nil && strings.Contains(err.Error(), "is not allowed") {
			refused++
		}
		if !reflect.DeepEqual(patched, c.Content) {
			changed++
		}
		Expect(InterceptGomegaFailure(func() { expectSame(typedAs[T](c.Content), typedAs[T](patched)) })).To(Succeed(), strings.Join(texts, "\n"))
	}
	Expect(min(changed, refused)).To(BeNumerically(">", 200))
}

var _ = DescribeTable("No random patches change what is protected", func(seed uint64) {
	checkRandomPatches(seed, statefulSet, expectSameStatefulSet)
	checkRandomPatches(seed, service, expectSameService)
}, Entry(nil, uint64(1)), Entry(nil, uint64(2)), Entry(nil, uint64(3)))
