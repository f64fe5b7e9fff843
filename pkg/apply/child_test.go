package apply_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var (
	onlyA = map[string]string{"a": "1"}
	aAndB = map[string]string{"a": "1", "b": "2"}
)

func counted(result apply.Action) (total float64) {
	for _, family := range must(metrics.Registry.Gather()) {
		for _, metric := range family.GetMetric() {
			if labels := metric.GetLabel(); family.GetName() == "ssa_applies_total" &&
				labels[1].GetValue() == "ConfigMap" && labels[2].GetValue() == string(result) {
				total += metric.GetCounter().GetValue()
			}
		}
	}
	return total
}

var _ = Describe("Apply", func() {
	It("reports and counts created, unchanged and configured", func() {
		for _, step := range []struct {
			data   map[string]string
			action apply.Action
			writes int
		}{{aAndB, apply.Created, 1}, {aAndB, apply.Unchanged, 0}, {onlyA, apply.Configured, 1}} {
			before := counted(step.action)
			result := must(reconcile().Apply(ctx, configMap(step.data), force))
			Expect(result.Action).To(Equal(step.action))
			Expect(result.Object).To(HaveField("Data", step.data))
			Expect(wire.Writes()).To(HaveLen(step.writes))
			Expect(counted(step.action)).To(Equal(before + 1))
		}
		Expect(metav1.IsControlledBy(get[corev1.ConfigMap](), owner)).To(BeTrue())
	})

	It("leaves the caller's configuration as it was", func() {
		desired := deployment()
		before := must(json.Marshal(desired))
		applied(desired)
		Expect(json.Marshal(desired)).To(Equal(before))
	})

	It("refuses a second apply of one object, which would erase the first", func() {
		writer := reconcile()
		must(writer.Apply(ctx, configMap(aAndB)))
		Expect(writer.Apply(ctx, configMap(onlyA))).Error().To(MatchError(ContainSubstring("applied twice")))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(aAndB))
	})

	DescribeTable("refuses a configuration that names no object", func(config runtime.ApplyConfiguration) {
		_ = refused(config, apply.ReasonInvalid)
	}, Entry("nil", (*corev1ac.ConfigMapApplyConfiguration)(nil)), Entry("empty", &corev1ac.ConfigMapApplyConfiguration{}))

	It("works for a parent with the longest of names", func() {
		long := newParent(strings.Repeat("long.", 50) + "one")
		labels := apply.Labels("web", long.Name)
		must(applier.For(operator, long, us).Apply(ctx, deployment().WithName(long.Name).WithLabels(labels)))
		Expect(labels).NotTo(Equal(apply.Labels("web", long.Name+"2")))

		writer := applier.For(operator, long, us)
		_, err := writer.Apply(ctx, service(80).WithName(long.Name))
		Expect(*writer.Ready(err).Message).To(And(HavePrefix("Service "), ContainSubstring("no more than 63")))
	})

	It("works after a Create and a plain Apply of the same kind on the same client", func() {
		Expect(operator.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "other", Namespace: ns}})).To(Succeed())
		Expect(operator.Apply(ctx, corev1ac.ConfigMap("plain", ns), us)).To(Succeed())
		Expect(applied(configMap(onlyA))).To(Equal(apply.Created))
	})

	It("works on a client that asks for protobuf, or else names that as the cause", func() {
		protobuf := rest.CopyConfig(server.Admin)
		protobuf.ContentType = runtime.ContentTypeProtobuf
		operator = must(client.New(protobuf, client.Options{Scheme: scheme}))
		Expect(applied(configMap(onlyA))).To(Equal(apply.Created))

		// controller-runtime keeps the transport of a kind's first apply, and this one's is for protobuf.
		Expect(operator.Apply(ctx, corev1ac.Secret("plain", ns), us)).NotTo(Succeed())
		Expect(refused(corev1ac.Secret(name, ns), apply.ReasonFailed)).To(MatchError(ContainSubstring("protobuf ContentType")))
	})

	It("serves many reconciles at once", func() {
		startManager(cache.Options{})
		var group sync.WaitGroup
		for i := range 16 {
			p := newParent(fmt.Sprint("parent-", i))
			group.Go(func() {
				defer GinkgoRecover()
				for range 3 {
					writer := applier.For(operator, p, us)
					must(writer.Apply(ctx, configMap(onlyA).WithName(p.Name)))
					Expect(writer.Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
				}
				applier.Forget(client.ObjectKeyFromObject(p))
			})
		}
		group.Wait()
		Expect(wire.Writes()).To(HaveLen(16))
	})

	Context("when someone else changes a child", func() {
		BeforeEach(func() { applied(deployment()) })
		editImage := func() {
			edit(func(d *appsv1.Deployment) {
				pod := &d.Spec.Template.Spec
				pod.Containers[0].Image = "edited"
				pod.Containers = append(pod.Containers, corev1.Container{Name: "sidecar", Image: "proxy"})
			})
		}

		It("takes its field back, keeps theirs, and raises an Event", func() {
			startManager(cache.Options{})
			editImage()
			Expect(applied(deployment())).To(Equal(apply.Configured))
			Expect(get[appsv1.Deployment]().Spec.Template.Spec.Containers).To(
				HaveExactElements(HaveField("Image", "web:1"), HaveField("Image", "proxy")))
			Eventually(func() []eventsv1.Event {
				list := &eventsv1.EventList{}
				Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
				return list.Items
			}).Should(ConsistOf(HaveField("Note", "Deployment "+ns+
				`/app: took back fields from "kubectl-edit": .spec.template.spec.containers[name="web"].image`)))
		})

		It("reports a conflict if it is not to force", func() {
			editImage()
			_, err := reconcile().Apply(ctx, deployment())
			failure, _ := errors.AsType[*apply.Error](err)
			Expect(failure).To(And(HaveField("Reason", apply.ReasonConflict), HaveField("Object", key())))
			Expect(err).To(MatchError(And(HavePrefix("Deployment "+ns+"/app: "), ContainSubstring("kubectl-edit"))))
			Expect(apierrors.IsConflict(err)).To(BeTrue())
		})

		It("restores its owner reference", func() {
			edit(func(d *appsv1.Deployment) { d.OwnerReferences = nil })
			Expect(applied(deployment())).To(Equal(apply.Configured))
			Expect(metav1.IsControlledBy(get[appsv1.Deployment](), owner)).To(BeTrue())
		})

		It("makes it again once it is deleted", func() {
			Expect(admin.Delete(ctx, get[appsv1.Deployment]())).To(Succeed())
			Expect(applied(deployment())).To(Equal(apply.Created))
		})
	})

	Context("when the name is taken", func() {
		It("leaves someone's object alone, also if it has our label", func() {
			theirs := &corev1.ConfigMap{Data: aAndB, ObjectMeta: metav1.ObjectMeta{
				Name: name, Namespace: ns, Labels: map[string]string{apply.ParentLabel: string(owner.UID)},
			}}
			Expect(admin.Create(ctx, theirs)).To(Succeed())
			Expect(refused(configMap(onlyA), apply.ReasonNotOwned)).To(MatchError(HavePrefix("ConfigMap " + ns + "/app")))
			Expect(get[corev1.ConfigMap]().ResourceVersion).To(Equal(theirs.ResourceVersion))
		})

		It("names the parent that has it", func() {
			must(applier.For(operator, newParent("first"), us).Apply(ctx, configMap(aAndB)))
			Expect(refused(configMap(onlyA), apply.ReasonNotOwned)).To(MatchError(HaveSuffix("controlled by Parent first")))
			Expect(get[corev1.ConfigMap]().Data).To(Equal(aAndB))
		})
	})

	Context("once the parent's deletion has begun", func() {
		BeforeEach(func() {
			becomes("Reconciled", configMap(onlyA))
			Expect(admin.Delete(ctx, owner, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
			Expect(admin.Delete(ctx, get[corev1.ConfigMap]())).To(Succeed())
		})

		It("writes no child", func() {
			Expect(apply.Requeue(refused(configMap(onlyA), apply.ReasonDeleting))).To(BeZero())
			Expect(exists[corev1.ConfigMap]()).To(BeFalse())
		})

		It("writes none though the cache has not heard of it", func() {
			awaitWatches()
			_, err := applier.For(operator, owner, us).Apply(ctx, configMap(onlyA), force)
			Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonDeleting))
			Expect(exists[corev1.ConfigMap]()).To(BeFalse())
		})
	})

	It("applies to the parent itself, but never brings it back", func() {
		labelled := func(value string) runtime.ApplyConfiguration {
			return config(parent.GroupVersion.String(), "Parent", "metadata: {labels: {tier: "+value+"}}")
		}
		Expect(applied(labelled("web"))).To(Equal(apply.Configured))
		writer := reconcile()
		Expect(owner.OwnerReferences).To(BeEmpty())
		Expect(admin.Delete(ctx, owner)).To(Succeed())
		_, err := writer.Apply(ctx, labelled("db"), force)
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonStale))
		Expect(exists[parent.Parent]()).To(BeFalse())
	})

	Context("when the server will never accept the object", func() {
		It("names a duplicate key", func() {
			desired := deployment()
			containerOf(desired).WithEnv(corev1ac.EnvVar().WithName("MODE"), corev1ac.EnvVar().WithName("MODE"))
			Expect(refused(desired, apply.ReasonInvalid)).To(MatchError(ContainSubstring(`[name="MODE"]`)))
		})

		It("does not send it again until something changes", func() {
			applied(deployment())
			uid := get[appsv1.Deployment]().UID
			desired := deployment()
			desired.Spec.Selector.WithMatchLabels(onlyA)
			desired.Spec.Template.WithLabels(onlyA)
			Expect(refused(desired, apply.ReasonInvalid)).To(MatchError(ContainSubstring("immutable")))

			err := refused(desired, apply.ReasonInvalid)
			Expect(wire.Writes()).To(BeEmpty())
			Expect(apply.Requeue(err)).To(HaveField("RequeueAfter", BeNumerically("~", 10*time.Minute, time.Minute)))

			edit(func(d *appsv1.Deployment) { d.Labels["touched"] = "yes" })
			_ = refused(desired, apply.ReasonInvalid)
			Expect(wire.Writes()).To(HaveLen(1))
			Expect(get[appsv1.Deployment]().UID).To(Equal(uid))
		})
	})

	It("never sends a blank protocol, empty metadata, or an empty spec or status", func() {
		desired := service(80)
		desired.Spec.Ports[0].WithProtocol("")
		applied(desired)
		applied(desired.WithLabels(onlyA))
		Expect(get[corev1.Service]().Spec.Ports).To(HaveLen(1))

		applied(config("test.example.com/v1", "Widget", "spec: {size: 1}"))
		applied(config("test.example.com/v1", "Widget", "{metadata: {labels: {}, finalizers: []}, spec: {}, status: {}}"))
		Expect(string(wire.Writes()[0].Body)).NotTo(MatchRegexp(`finalizers|"spec"|"status"`))

		withVolume := deployment()
		withVolume.Spec.Template.Spec.WithVolumes(corev1ac.Volume().WithName("tmp").WithEmptyDir(corev1ac.EmptyDirVolumeSource()))
		applied(withVolume)
		Expect(string(wire.Writes()[0].Body)).To(ContainSubstring(`"emptyDir":{}`))
	})

	It("tells a builder that is still empty from one that is filled in", func() {
		Expect(apply.HasContent(appsv1ac.Deployment(name, ns).WithLabels(onlyA).WithSpec(appsv1ac.DeploymentSpec()))).To(BeFalse())
		Expect(apply.HasContent(deployment())).To(BeTrue())
	})
})

// A release that computed these otherwise would write every child, and roll every pod, on upgrade.
var _ = It("What is stored in clusters keeps its form", func() {
	applied(configMap(onlyA))
	live := get[corev1.ConfigMap]()
	Expect(live.Labels).To(Equal(map[string]string{"kubebuilder-ssa/parent-uid": string(owner.UID)}))
	hashed := sha256.Sum256(fmt.Appendf(nil, `{"apiVersion":"v1","data":{"a":"1"},"kind":"ConfigMap","metadata":{`+
		`"labels":{"kubebuilder-ssa/parent-uid":%[1]q},"name":"app","namespace":%[2]q,"ownerReferences":[{`+
		`"apiVersion":"test.example.com/v1","blockOwnerDeletion":true,"controller":true,"kind":"Parent","name":"app","uid":%[1]q}]}}`,
		owner.UID, ns))
	Expect(live.Annotations).To(Equal(map[string]string{"kubebuilder-ssa/fingerprint-06e55b63": fmt.Sprintf("%.16x", hashed)}))
	Expect(apply.Checksum(onlyA)).To(Equal("9afeb0f2b203f254312ec8ded441d031"))
})
