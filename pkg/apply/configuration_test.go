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

	DescribeTable("restarts no pod when it is kept, or applied again", func(secret func() runtime.ApplyConfiguration, keepsByName bool) {
		give("first")
		Expect(synced(configMap(onlyA), secret(), using(name))).To(Succeed())
		edit(func(c *corev1.ConfigMap) { c.Data["theirs"] = "3" })
		before := get[appsv1.Deployment]().Generation
		restart()
		writer, keptSecret := reconcile(), secret()
		if keepsByName {
			keptSecret = corev1ac.Secret(name, ns)
		}
		must(writer.Keep(ctx, configMap(aAndB)))
		must(writer.Keep(ctx, keptSecret))
		Expect(syncWith(writer, using(name))).To(Succeed())
		Expect(synced(configMap(onlyA), secret(), using(name))).To(Succeed())
		Expect(get[appsv1.Deployment]().Generation).To(Equal(before))
	},
		Entry("with a Secret's text", func() runtime.ApplyConfiguration { return corev1ac.Secret(name, ns).WithStringData(onlyA) }, true),
		Entry("with a generated value", func() runtime.ApplyConfiguration { return generated() }, true),
		Entry("with both", func() runtime.ApplyConfiguration {
			return apply.With(corev1ac.Secret(name, ns).WithStringData(onlyA), apply.GenerateOnce("password"))
		}, false),
		Entry("with an expanded value", expanded, false),
	)

	DescribeTable("that waits for an upgrade restarts the pods that were made meanwhile", func(checksum func(map[string]string) string) {
		children := func(data map[string]string) []runtime.ApplyConfiguration {
			d := using("given")
			d.Spec.Template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: checksum(data)})
			return []runtime.ApplyConfiguration{configMap(data), d}
		}
		template := func() corev1.PodTemplateSpec { return get[appsv1.Deployment]().Spec.Template }
		applier.LimitUpgrades(apply.UpgradeLimits{Build: "old"})
		Expect(synced(children(onlyA)...)).To(Succeed())
		Expect(admin.Delete(ctx, get[appsv1.Deployment]())).To(Succeed())
		restart()
		applier.LimitUpgrades(apply.UpgradeLimits{})
		Expect(synced(children(aAndB)...)).To(Succeed())
		Expect(get[corev1.ConfigMap]().Data).To(Equal(onlyA))
		onOldData := template()

		Expect(synced(children(aAndB)...)).To(Succeed())
		Expect(get[corev1.ConfigMap]().Data).To(Equal(aAndB))
		Expect(template()).NotTo(Equal(onOldData))
	},
		Entry("under AutoChecksum", func(map[string]string) string { return apply.AutoChecksum }),
		Entry("under the author's checksum", apply.Checksum),
	)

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

var _ = It("WithDefaults removes a default for a null, as Helm does", func() {
	type spec struct{ Config *runtime.RawExtension }
	raw := func(text string) spec { return spec{&runtime.RawExtension{Raw: []byte(text)}} }
	merged := apply.WithDefaults(raw(`{"a": null, "b": {"c": null}}`), raw(`{"a": 1, "b": {"c": 2, "d": 3}}`))
	Expect(merged.Config.Raw).To(MatchJSON(`{"b": {"d": 3}}`))
})
