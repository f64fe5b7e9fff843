package apply_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podSpecWithEmptyStructs has structs that are absent, empty or filled, at several depths.
func (d dice) podSpecWithEmptyStructs() corev1.PodSpec {
	capabilities := maybe(d, &corev1.Capabilities{}, &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN"}})
	preStop := maybe(d, &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"stop"}}})
	apart := maybe(d, &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: "zone"}}})
	scratch := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: maybe(d, corev1.StorageMediumMemory)}}
	a, b := corev1.EnvVar{Name: "A", Value: maybe(d, "1")}, corev1.EnvVar{Name: "B", Value: "2"}
	return corev1.PodSpec{
		ServiceAccountName: maybe(d, "a"),
		SecurityContext:    &corev1.PodSecurityContext{RunAsUser: maybe(d, ptr.To[int64](0))},
		Affinity:           maybe(d, &corev1.Affinity{PodAntiAffinity: apart}),
		Volumes:            maybe(d, []corev1.Volume{{Name: "scratch", VolumeSource: scratch}}),
		Containers: []corev1.Container{{
			Name: "web", Image: "web:1", Env: maybe(d, []corev1.EnvVar{a}, []corev1.EnvVar{a, b}, []corev1.EnvVar{b, a}),
			SecurityContext: maybe(d, &corev1.SecurityContext{RunAsUser: maybe(d, ptr.To[int64](0)), Capabilities: capabilities}),
			Lifecycle:       maybe(d, &corev1.Lifecycle{PreStop: preStop}),
		}},
	}
}

func replacePodSpec(spec corev1.PodSpec) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) {
		replaceSpec()(d)
		d.Spec.Template.Spec = *spec.DeepCopy()
	}
}

var _ = Describe("A converted controller", func() {
	a, b := corev1.EnvVar{Name: "A", Value: "1"}, corev1.EnvVar{Name: "B", Value: "$(A)"}

	It("stores the pods that the original does, whenever it takes that one's place", func() {
		stored := func(p program, name string, spec corev1.PodSpec) corev1.PodSpec {
			d := named[appsv1.Deployment]()
			d.Name = name
			must(p.createOrUpdate(ctx, operator, d, func() error { replacePodSpec(spec)(d); return nil }))
			Expect(admin.Get(ctx, client.ObjectKeyFromObject(d), d)).To(Succeed())
			return d.Spec.Template.Spec
		}
		for seed := range 30 {
			random, history := dice{rand.New(rand.NewPCG(uint64(seed), 3))}, ""
			for round := range 5 {
				spec, p := random.podSpecWithEmptyStructs(), convertedProgram
				if round < seed%3 {
					p = originalProgram
				}
				history += string(must(json.Marshal(spec))) + "\n"
				want := stored(originalProgram, fmt.Sprint("original-", seed), spec)
				Expect(stored(p, fmt.Sprint("switched-", seed), spec)).To(BeComparableTo(want), "seed %d:\n%s", seed, history)
			}
		}
	})

	It("removes its service account, also if someone else has set one meanwhile", func() {
		withAccount := func(d *appsv1.Deployment) {
			replaceSpec()(d)
			d.Spec.Template.Spec.ServiceAccountName = "ours"
		}
		mutated(withAccount)
		Expect(admin.Patch(ctx, get[appsv1.Deployment](), mergePatch("spec: {template: {spec: {serviceAccountName: x, serviceAccount: x}}}"),
			client.FieldOwner("kubectl-set"))).To(Succeed())
		mutated(withAccount)
		mutated(replaceSpec())
		Expect(get[appsv1.Deployment]().Spec.Template.Spec.ServiceAccountName).To(BeEmpty())
	})

	It("removes an item whole, if someone else owns no more of it than its name", func() {
		mutated(replaceSpec())
		editContainer(func(c *corev1.Container) { c.Env = []corev1.EnvVar{{Name: "A", Value: "theirs"}} })
		mutated(replaceSpec(a))
		mutated(replaceSpec())
		Expect(liveContainer().Env).To(BeEmpty())
	})

	It("shares no item of someone else's when it swaps two of its own", func() {
		mutated(replaceSpec(a, b))
		editContainer(func(c *corev1.Container) { c.Env = append(c.Env, corev1.EnvVar{Name: "THEIRS", Value: "1"}) })
		mutated(func(d *appsv1.Deployment) { slices.Reverse(d.Spec.Template.Spec.Containers[0].Env[:2]) })
		Expect(get[appsv1.Deployment]().ManagedFields).To(ContainElement(And(
			HaveField("Manager", string(us)), WithTransform(json.Marshal, Not(ContainSubstring("THEIRS"))))))
	})

	It("puts someone else's item where the function does", func() {
		mutated(replaceSpec(b))
		editContainer(func(c *corev1.Container) { c.Env = append(c.Env, a) })
		mutated(replaceSpec(a, b))
		Expect(liveContainer().Env).To(Equal([]corev1.EnvVar{a, b}))
		staysQuiet(replaceSpec(a, b))
	})
})
