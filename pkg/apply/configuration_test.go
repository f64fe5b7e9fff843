package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = Describe("A workload's configuration", func() {
	using := func(secret string) *appsv1ac.DeploymentApplyConfiguration {
		d := deployment()
		d.Spec.Template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: apply.AutoChecksum})
		containerOf(d).WithEnvFrom(corev1ac.EnvFromSource().WithConfigMapRef(corev1ac.ConfigMapEnvSource().WithName(name)),
			corev1ac.EnvFromSource().WithSecretRef(corev1ac.SecretEnvSource().WithName(secret)))
		return d
	}
	give := func(value string) {
		GinkgoHelper()
		Expect(admin.Apply(ctx, corev1ac.Secret("given", ns).WithStringData(map[string]string{"password": value}), client.FieldOwner("person"))).To(Succeed())
	}
	expanded := func() runtime.ApplyConfiguration {
		from := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "given"}, Key: "password"}
		return apply.With(corev1ac.Secret(name, ns).WithStringData(map[string]string{"url": "db://app:$(password)@db$(none)$(other)"}),
			apply.ExpandSecret("password", from), apply.ExpandSecret("none", nil), apply.GenerateOnceWithLength(32, "key"))
	}

	It("takes a value from the Secret that the spec names, once that exists", func() {
		Expect(refused(expanded(), apply.ReasonWaiting)).To(MatchError(ContainSubstring("the key password in Secret given")))
		for _, password := range []string{"first", "$(none)"} {
			give(password)
			applied(expanded())
			Expect(get[corev1.Secret]().Data).To(And(HaveKeyWithValue("url", BeEquivalentTo("db://app:"+password+"@db$(other)")), HaveKeyWithValue("key", HaveLen(32))))
		}
	})

	It("restarts the pods when a child that they use changes, and for no other", func() {
		checksum := func(data map[string]string, unused string) string {
			GinkgoHelper()
			other := corev1ac.ConfigMap("unused", ns).WithData(map[string]string{"a": unused})
			Expect(applyAll(reconcile(), other, configMap(data), expanded(), using(name))).To(Succeed())
			return get[appsv1.Deployment]().Spec.Template.Annotations[apply.ChecksumAnnotation]
		}
		give("first")
		first := checksum(onlyA, "1")
		restart()
		Expect(checksum(onlyA, "2")).To(Equal(first))
		second := checksum(aAndB, "2")
		give("second")
		Expect(sets.New(apply.AutoChecksum, first, second, checksum(aAndB, "2"))).To(HaveLen(4))
	})

	It("is awaited if it is a Secret that nothing here makes", func() {
		Expect(refused(apply.With(using("given"), apply.AfterSecrets), apply.ReasonWaiting)).To(MatchError(ContainSubstring("waits for Secret given")))
		give("first")
		Expect(applied(apply.With(using("given"), apply.AfterSecrets))).To(Equal(apply.Created))
	})

	It("is awaited if a Job makes it", func() {
		Expect(applyAll(reconcile(), job("migrate"), apply.With(deployment(), apply.AfterJobs))).To(MatchError(ContainSubstring("waits for Job app")))
		Expect(exists[appsv1.Deployment]()).To(BeFalse())
		Expect(applied(apply.With(deployment(), apply.AfterJobs))).To(Equal(apply.Created))
	})
})

var _ = It("WithDefaults merges as Helm does, and leaves its arguments alone", func() {
	type spec struct {
		Image     struct{ Tag, Name string }
		Count     *int32
		Arguments []string
		Labels    map[string]string
		Probe     *corev1.Probe
		Affinity  *corev1.Affinity
	}
	probe := func(path string, port int32) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(port)}}}
	}
	given := spec{Count: ptr.To[int32](0), Arguments: []string{}, Labels: map[string]string{"a": "own"}, Probe: probe("/own", 0), Affinity: &corev1.Affinity{}}
	defaults := spec{Count: ptr.To[int32](3), Arguments: []string{"-v"}, Labels: aAndB, Probe: probe("/", 80)}
	given.Image.Tag, defaults.Image.Tag, defaults.Image.Name = "2", "1", "web"
	want := spec{Count: given.Count, Arguments: []string{}, Labels: map[string]string{"a": "own", "b": aAndB["b"]}, Probe: probe("/own", 80)}
	want.Image.Tag, want.Image.Name = "2", "web"
	Expect(apply.WithDefaults(given, defaults)).To(Equal(want))
	Expect(given).To(And(HaveField("Labels", HaveLen(1)), HaveField("Probe", probe("/own", 0))))
})
