package apply_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/mutate"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var mutator = mutate.Mutator{FieldOwner: string(us)}

const (
	created   = controllerutil.OperationResultCreated
	updated   = controllerutil.OperationResultUpdated
	unchanged = controllerutil.OperationResultNone
)

func named[T any, P object[T]]() P {
	obj := P(new(T))
	obj.SetNamespace(ns)
	obj.SetName(name)
	return obj
}

// mutated runs a mutate function as converted code does, and asBefore as the old build did.
func mutated[T any, P object[T]](change func(P)) controllerutil.OperationResult {
	GinkgoHelper()
	obj, calls := named[T, P](), 0
	wire.Reset()
	result := must(mutator.CreateOrApply(ctx, operator, obj, func() error { calls++; change(obj); return nil }))
	Expect(calls).To(Equal(1))
	Expect(wire.Writes()).NotTo(ContainElement(HaveField("Method", BeElementOf(http.MethodPut, http.MethodPost))))
	return result
}

func asBefore[T any, P object[T]](change func(P)) {
	GinkgoHelper()
	obj := named[T, P]()
	must(controllerutil.CreateOrUpdate(ctx, operator, obj, func() error { change(obj); return nil }))
}

func staysQuiet[T any, P object[T]](change func(P)) {
	GinkgoHelper()
	Expect(mutated(change)).To(Equal(unchanged))
	Expect(wire.Requests()).To(HaveEach(HaveField("Method", http.MethodGet)))
}

func replaceSpec(env ...corev1.EnvVar) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) {
		labels := map[string]string{"app": "web"}
		d.Spec = appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1", Env: env}}},
		}}
	}
}

var _ = Describe("A Mutator", func() {
	a, b := corev1.EnvVar{Name: "A", Value: "1"}, corev1.EnvVar{Name: "B", Value: "2"}
	pod := corev1.EnvVar{Name: "POD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}

	It("resets a field of someone else's that the function assigns by name", func() {
		mutated(replaceSpec(a))
		edit(func(d *appsv1.Deployment) { d.Spec.Paused = true })
		staysQuiet(replaceSpec(a))
		resume := func(d *appsv1.Deployment) { d.Spec.Paused = false }
		Expect(mutated(resume)).To(Equal(updated))
		Expect(get[appsv1.Deployment]().Spec.Paused).To(BeFalse())
		staysQuiet(resume)
	})

	It("falls back to a patch for CreateOrPatch, whose role may have no update", func() {
		runAs(limitedTo(may("get, create, patch", "deployments")))
		for _, env := range [][]corev1.EnvVar{{a}, {a, a}, {a}} {
			d := named[appsv1.Deployment]()
			must(mutator.CreateOrApplyWithStatus(ctx, operator, d, func() error { replaceSpec(env...)(d); return nil }))
			Expect(liveContainer().Env).To(Equal(env))
		}
	})

	It("applies a merge patch, also one that was made from another version", func() {
		mutated(func(c *corev1.ConfigMap) { c.Data = onlyA })
		for _, key := range []string{"applied", "patched"} {
			live := get[corev1.ConfigMap]()
			patch := client.MergeFrom(live.DeepCopy())
			if live.Data[key] = "1"; key == "patched" {
				edit(func(c *corev1.ConfigMap) { c.Data["theirs"] = "1" })
			}
			Expect(mutator.Patch(ctx, operator, live, patch)).To(Succeed())
		}
		Expect(get[corev1.ConfigMap]()).To(And(HaveField("Data", HaveLen(4)), HaveField("ManagedFields", ContainElement(
			And(HaveField("Operation", metav1.ManagedFieldsOperationApply), WithTransform(json.Marshal, ContainSubstring("f:applied")))))))
	})

	It("passes on the conflict of a quota", func() {
		conflict := apierrors.NewConflict(corev1.Resource("resourcequotas"), "compute", errors.New("the object has been modified"))
		racing := interceptor.NewClient(must(client.NewWithWatch(server.Admin, client.Options{})), interceptor.Funcs{
			Apply: func(context.Context, client.WithWatch, runtime.ApplyConfiguration, ...client.ApplyOption) error {
				return conflict
			},
		})
		Expect(mutator.Create(ctx, racing, named[corev1.ConfigMap]())).To(MatchError(apierrors.IsConflict, "IsConflict"))
	})

	It("keeps others' fields when the function replaces a whole struct, and restores its own", func() {
		Expect(mutated(replaceSpec(a, pod))).To(Equal(created))
		staysQuiet(replaceSpec(a, pod))
		edit(func(d *appsv1.Deployment) {
			d.Spec.Replicas, d.Spec.Template.Annotations = ptr.To[int32](5), map[string]string{"restartedAt": "noon"}
			d.Spec.Template.Spec.Containers[0].Env = append(d.Spec.Template.Spec.Containers[0].Env, b)
		})
		staysQuiet(replaceSpec(a, pod))
		editContainer(func(c *corev1.Container) { c.Image, c.Env[0].Value, c.Env[0].ValueFrom = "edited", "", pod.ValueFrom })
		Expect(mutated(replaceSpec(a, pod))).To(Equal(updated))
		Expect(get[appsv1.Deployment]().Spec).To(And(HaveField("Replicas", HaveValue(BeEquivalentTo(5))), HaveField("Template.Annotations", HaveLen(1))))
		Expect(liveContainer()).To(And(HaveField("Image", "web:1"), HaveField("Env", ContainElements(a, b))))
	})

	It("takes over from the old build with no roll, drops what the function drops, and lets that build come back", func() {
		asBefore(replaceSpec(a, b, pod))
		before := get[appsv1.Deployment]().Spec
		Expect(mutated(replaceSpec(a, b, pod))).To(Equal(unchanged))
		staysQuiet(replaceSpec(a, b, pod))
		asBefore(replaceSpec(a, b, pod))
		Expect(get[appsv1.Deployment]().Spec).To(Equal(before))

		Expect(mutated(replaceSpec(b, a))).To(Equal(updated))
		Expect(liveContainer().Env).To(Equal([]corev1.EnvVar{b, a}))
	})

	It("knows the old build by the controller reference that it set", func() {
		old := named[corev1.ConfigMap]()
		old.Data = map[string]string{"kept": "1", "dropped": "2"}
		Expect(controllerutil.SetControllerReference(owner, old, scheme)).To(Succeed())
		Expect(admin.Create(ctx, old, client.FieldOwner("renamed"))).To(Succeed())
		mutated(func(c *corev1.ConfigMap) { delete(c.Data, "dropped") })
		Expect(get[corev1.ConfigMap]().Data).To(HaveLen(1))
	})

	It("lets two functions share an object, each of which sees it live", func() {
		password := func(s *corev1.Secret) {
			if s.Data["password"] == nil {
				s.StringData = map[string]string{"password": fmt.Sprint(rand.Int())}
			}
		}
		user := func(s *corev1.Secret) { s.StringData = map[string]string{"user": "admin"} }
		mutated(password)
		Expect(mutated(user)).To(Equal(updated))
		staysQuiet(password)
		staysQuiet(user)
		Expect(get[corev1.Secret]()).To(And(HaveField("Data", HaveLen(2)), HaveField("Annotations", BeEmpty())))
	})

	It("works for a custom kind without a Go type", func() {
		write := func(spec string) controllerutil.OperationResult {
			obj := manifest("test.example.com/v1", "Widget", "{}")
			return must(mutator.CreateOrApply(ctx, operator, obj, func() error {
				obj.Object["spec"] = manifest("v1", "K", spec).Object["spec"]
				return nil
			}))
		}
		write("spec: {size: 1, parts: [{name: a}, {name: b}], tags: [x]}")
		Expect(admin.Apply(ctx, config("test.example.com/v1", "Widget", "spec: {parts: [{name: theirs}], tags: [z]}"), client.FieldOwner("person"))).To(Succeed())
		Expect(write("spec: {size: 1, parts: [{name: a}, {name: b}], tags: [x]}")).To(Equal(unchanged))
		Expect(write("spec: {parts: [{name: b, weight: 2}]}")).To(Equal(updated))
		Expect(fetch("test.example.com/v1", "Widget").Object["spec"]).To(
			Equal(map[string]any{"tags": []any{"z"}, "parts": []any{map[string]any{"name": "b", "weight": int64(2)}, map[string]any{"name": "theirs", "weight": int64(1)}}}))
	})

	It("keeps others' fields behind a cache that strips managedFields", func() {
		startManager(cache.Options{DefaultTransform: cache.TransformStripManagedFields()})
		mutated(func(c *corev1.ConfigMap) { c.Data = map[string]string{"a": "1"} })
		edit(func(c *corev1.ConfigMap) { c.Data["theirs"] = "2" })
		Eventually(func() (map[string]string, error) {
			cached := &corev1.ConfigMap{}
			err := operator.Get(ctx, key(), cached)
			return cached.Data, err
		}).Should(HaveLen(2))
		mutated(func(c *corev1.ConfigMap) { c.Data = map[string]string{"b": "1"} })
		Expect(get[corev1.ConfigMap]().Data).To(Equal(map[string]string{"b": "1", "theirs": "2"}))
	})

	It("writes as before what no apply can", func() {
		d := named[appsv1.Deployment]()
		replaceSpec(a, a)(d)
		Expect(mutator.Create(ctx, operator, d)).To(Succeed())
		replaceSpec(a, a, b, b)(d)
		Expect(mutator.Update(ctx, operator, d)).To(Succeed())
		Expect(liveContainer().Env).To(HaveLen(4))
	})

	It("has the errors of Create and Update", func() {
		first := named[corev1.ConfigMap]()
		Expect(mutator.Update(ctx, operator, first)).To(beGone)
		Expect(mutator.Create(ctx, operator, first)).To(Succeed())
		Expect(first.UID).NotTo(BeEmpty())
		Expect(mutator.Create(ctx, operator, named[corev1.ConfigMap]())).To(MatchError(apierrors.IsAlreadyExists, "IsAlreadyExists"))
		edit(func(c *corev1.ConfigMap) { c.Data = map[string]string{"theirs": "1"} })
		first.Data = map[string]string{"ours": "2"}
		Expect(mutator.Update(ctx, operator, first)).To(MatchError(apierrors.IsConflict, "IsConflict"))
	})

	It("patches a status that the function of a CreateOrPatch changes", func() {
		p := named[parent.Parent]()
		Expect(mutator.CreateOrApplyWithStatus(ctx, operator, p, func() error {
			p.Labels, p.Status.Phase = map[string]string{"a": "b"}, "Running"
			return nil
		})).To(Equal(controllerutil.OperationResultUpdatedStatus))
		Expect(get[parent.Parent]()).To(And(HaveField("Status.Phase", "Running"), HaveField("Labels", HaveLen(1))))
	})

	It("patches a finalizer, and owns nothing of the spec", func() {
		Expect(admin.Patch(ctx, owner, mergePatch(`spec: {image: ""}`))).To(Succeed())
		controllerutil.AddFinalizer(owner, "example.com/cleanup")
		Expect(mutator.PatchFinalizers(ctx, operator, owner)).To(Succeed())
		Expect(fetchParent().Object["spec"]).To(HaveKeyWithValue("image", ""), "which an Update would have dropped")
		Expect(fieldsOf(owner)[string(us)]).To(And(ContainSubstring("cleanup"), Not(ContainSubstring("spec"))))
	})

	It("removes a finalizer with no more verbs than Update needed", func() {
		Expect(admin.Create(ctx, manifest("rbac.authorization.k8s.io/v1", "Role", `rules: [{apiGroups: [""], resources: [secrets], verbs: [get, update]}]`))).To(Succeed())
		Expect(admin.Create(ctx, manifest("rbac.authorization.k8s.io/v1", "RoleBinding",
			"{roleRef: {kind: Role, name: app}, subjects: [{kind: User, name: limited}]}"))).To(Succeed())
		Expect(admin.Create(ctx, manifest("v1", "Secret", "metadata: {finalizers: [example.com/in-use]}"))).To(Succeed())
		limited := rest.CopyConfig(server.Admin)
		limited.Impersonate.UserName = "limited"
		c, secret := must(client.New(limited, client.Options{Scheme: scheme})), named[corev1.Secret]()
		Eventually(c.Get).WithArguments(ctx, key(), secret).Should(Succeed())
		controllerutil.RemoveFinalizer(secret, "example.com/in-use")
		Expect(mutator.PatchFinalizers(ctx, c, secret)).To(Succeed())
		Expect(get[corev1.Secret]().Finalizers).To(BeEmpty())
	})
})

var _ = It("Object and ObjectStatus take the options of a Patch, and read the reply", func() {
	data := named[corev1.ConfigMap]()
	Expect(apply.Object(ctx, client.WithFieldOwner(operator, "wrapper"), data)).To(Succeed())
	raw := &unstructured.Unstructured{Object: manifest("v1", "ConfigMap", "data: {a: b}").Object}
	Expect(apply.Object(ctx, operator, raw, &client.PatchOptions{FieldManager: "same", Force: ptr.To(true)})).To(Succeed())
	Expect(raw.GetUID()).To(Equal(data.UID))
	Expect(fieldsOf(raw)).To(HaveKey("same"))

	p := named[parent.Parent]()
	p.Status.Count = 2
	meta.SetStatusCondition(&p.Status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "HasNoMessage"})
	Expect(apply.ObjectStatus(ctx, operator, p, client.FieldOwner("same"), force)).To(Succeed())
	Expect(p).To(And(HaveField("Spec.Image", "web"), HaveField("Status.Count", BeEquivalentTo(2))))
})
