package diff

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/dryrun"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/mutate"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

func deployment(image, tier string) *appsv1ac.DeploymentApplyConfiguration {
	labels := map[string]string{"tier": tier}
	return appsv1ac.Deployment("app", ns).WithSpec(appsv1ac.DeploymentSpec().
		WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).
			WithSpec(corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("web").WithImage(image)))))
}

// snapshot returns the objects of the namespace, by kind and name.
func snapshot() map[string]*unstructured.Unstructured {
	all := map[string]*unstructured.Unstructured{}
	for kind, apiVersion := range map[string]string{
		"ConfigMap": "v1", "Secret": "v1", "ServiceAccount": "v1", "Deployment": "apps/v1", "Parent": "test.example.com/v1",
		"Role": rbacv1.SchemeGroupVersion.String(), "RoleBinding": rbacv1.SchemeGroupVersion.String(),
	} {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
		Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
		for _, item := range list.Items {
			all[kind+"/"+item.GetName()] = &item
		}
	}
	return all
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomLogic is a version of the operator, which has a Writer's children and one of a Mutator's.
func randomLogic(random *rand.Rand) logic {
	workload := deployment(pick(random, "web:1", "web:2"), pick(random, "a", "a", "a", "b"))
	if random.IntN(2) == 0 {
		workload.Spec.WithReplicas(2)
	}
	data := func() map[string]string {
		return map[string]string{pick(random, "a", "b"): pick(random, "1", "2"), pick(random, "b", "c"): "3"}
	}
	children := slices.DeleteFunc([]runtime.ApplyConfiguration{
		corev1ac.ConfigMap("app", ns).WithData(data()),
		corev1ac.Secret("app", ns).WithStringData(data()),
		apply.With(workload, apply.ReplaceIfImmutable),
	}, func(runtime.ApplyConfiguration) bool { return random.IntN(5) == 0 })
	if random.IntN(2) == 0 {
		children = append(children,
			rbacv1ac.Role("app", ns).WithRules(rbacv1ac.PolicyRule().WithAPIGroups("").WithResources("pods").WithVerbs(pick(random, "get", "list"))),
			rbacv1ac.RoleBinding("app", ns).WithRoleRef(rbacv1ac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("Role").WithName("app")))
	}
	mutated, wantsFinalizer := data(), random.IntN(4) == 0
	return func(ctx context.Context, mgr manager.Manager, writer *apply.Writer, p *parent.Parent) (err error) {
		c := admin
		if mgr != nil {
			c = mgr.GetClient()
		}
		if writer.MigrateFrom("old"); wantsFinalizer {
			err = writer.AddFinalizer(ctx, "example.com/test")
		}
		err = errors.Join(err, applying(children...)(ctx, mgr, writer, p))
		config := &corev1.ConfigMap{ObjectMeta: named("mutated")}
		_, mutateErr := mutate.Mutator{FieldOwner: string(us), MigrateFrom: []string{"old"}}.CreateOrApply(ctx, c, config, func() error {
			config.Data = mutated
			return nil
		})
		err = errors.Join(err, mutateErr,
			writer.Prune(ctx, &corev1.ConfigMap{}, &corev1.Secret{}, &appsv1.Deployment{}, &rbacv1.Role{}, &rbacv1.RoleBinding{}))
		_, statusErr := writer.Status().Apply(ctx, p.WithConditions(writer.Ready(err)), client.ForceOwnership)
		return errors.Join(err, statusErr)
	}
}

// interfere does what people and an earlier operator do.
func interfere(random *rand.Rand) {
	patch := func(obj client.Object, body string) error {
		return admin.Patch(ctx, obj, client.RawPatch(types.StrategicMergePatchType, []byte(body)), client.FieldOwner("person"))
	}
	workload := &appsv1.Deployment{ObjectMeta: named("app")}
	fromOld := func(name string) error {
		config := &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"a": "0", "dropped": "0"}}
		config.Annotations = map[string]string{apply.AdoptAnnotation: "Parent/app"}
		return errors.Join(client.IgnoreNotFound(admin.Delete(ctx, config)), admin.Create(ctx, config, client.FieldOwner("old")))
	}
	Expect(client.IgnoreNotFound(pick(random,
		func() error { return nil },
		func() error { return patch(workload, `{"spec": {"replicas": 5}}`) },
		func() error {
			return patch(workload, `{"spec": {"template": {"spec": {"containers": [{"name": "web", "image": "x"}, {"name": "proxy", "image": "p"}]}}}}`)
		},
		func() error {
			return patch(&corev1.ConfigMap{ObjectMeta: named("app")}, `{"data": {"b": "edited", "theirs": "1"}}`)
		},
		func() error { return admin.Delete(ctx, &corev1.Secret{ObjectMeta: named("app")}) },
		func() error { return fromOld("app") },
		func() error { return fromOld("mutated") },
	)())).To(Succeed())
}

var _ = It("What a diff says is what the real reconcile then does", func() {
	grant(operatorVerbs...)
	owner.Annotations = map[string]string{apply.TakeoverAnnotation: "overwrite"}
	Expect(admin.Update(ctx, owner)).To(Succeed())
	random, seen := rand.New(rand.NewPCG(1, 2)), sets.New[action]()
	for round := range 30 {
		interfere(random)
		version, before := randomLogic(random), snapshot()
		result := diffOf(version)
		where := fmt.Sprintf("round %d:\n%s", round, textOf(result))
		Expect(snapshot()).To(BeComparableTo(before), where)
		Expect(result.Summary.Errors).To(BeZero(), where)

		Expect(forReal(version)).To(Succeed(), where)
		after := snapshot()
		said, done := map[string]objectReport{}, map[string]objectReport{}
		for _, p := range result.Parents {
			for _, o := range p.Objects {
				said[o.Kind+"/"+o.Name] = o
				seen.Insert(o.Action)
			}
		}
		for key := range sets.KeySet(before).Union(sets.KeySet(after)) {
			o := dryrun.Object{Before: before[key], After: after[key], Writers: []string{string(us)}}
			either := o.After
			if either == nil {
				either = o.Before
			}
			o.APIVersion, o.Kind, o.Namespace, o.Name = either.GetAPIVersion(), either.GetKind(), ns, either.GetName()
			o.WasDeleted = o.Before != nil && (o.After == nil || o.After.GetUID() != o.Before.GetUID())
			if r := compare(o, strings.Clone); r.Action != "" {
				done[key] = r
			}
		}
		Expect(said).To(Equal(done), where)
	}
	Expect(sets.List(seen)).To(ConsistOf(created, changed, adopted, replaced, deleted))
})
