package apply_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// overwrite gives an object all the fields of another, but for its metadata and status.
func overwrite(obj, with client.Object) {
	fields := withoutMetadata(with)
	live := must(runtime.DefaultUnstructuredConverter.ToUnstructured(obj))
	fields["metadata"], fields["status"] = live["metadata"], live["status"]
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, obj)).To(Succeed())
}

// mutateFunction returns one that assigns an object's whole content and, at random, its labels and annotations.
func (d dice) mutateFunction(desired client.Object) func(client.Object) {
	level := func(value string) corev1.EnvVar { return corev1.EnvVar{Name: "LEVEL", Value: value} }
	podName := corev1.EnvVar{Name: "POD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}
	if spec := reflect.ValueOf(desired).Elem().FieldByName("Spec"); spec.IsValid() && spec.FieldByName("Template").IsValid() {
		container := &spec.FieldByName("Template").Addr().Interface().(*corev1.PodTemplateSpec).Spec.Containers[0]
		container.Env = append(container.Env, maybe(d, []corev1.EnvVar{level("info"), podName}, []corev1.EnvVar{level("info"), level("debug")})...)
	}
	annotations, setsAnnotations := maybe(d, map[string]string{"a": "1"}, map[string]string{}), d.IntN(4) > 0
	return func(obj client.Object) {
		obj.SetLabels(map[string]string{"app": "web"}) // An object with no field at all has no managedFields.
		if overwrite(obj, desired); setsAnnotations {
			obj.SetAnnotations(maps.Clone(annotations))
		}
	}
}

type createOr func(context.Context, client.Client, client.Object, controllerutil.MutateFn) (controllerutil.OperationResult, error)

var _ = DescribeTable("On any history, a Mutator stores what the original does, with its errors, and then goes quiet", func(old, converted createOr, seeds ...int) {
	stored := func(obj client.Object) []any {
		annotations := labels.Merge(obj.GetAnnotations(), nil)
		maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "kubebuilder-ssa/") })
		return []any{withoutMetadata(obj), obj.GetLabels(), annotations}
	}
	for _, seed := range seeds {
		random := dice{rand.New(rand.NewPCG(uint64(seed), 1))}
		for round := range 4 {
			for _, desired := range random.objects() {
				kind, change := must(admin.GroupVersionKindFor(desired)), random.mutateFunction(desired)
				run := func(as string, write createOr) (client.Object, error) {
					obj := must(scheme.New(kind)).(client.Object)
					obj.SetNamespace(ns)
					obj.SetName(fmt.Sprint(as, seed))
					_, err := write(ctx, operator, obj, func() error { change(obj); return nil })
					Expect(admin.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
					return obj, err
				}
				ours := converted
				if round == 0 && seed%2 == 0 {
					ours = old
				}
				want, wantErr := run("old-", old)
				got, err := run("new-", ours)
				where := fmt.Sprintf("%s, seed %d, round %d: %v", kind.Kind, seed, round, err)
				Expect(apierrors.ReasonForError(err)).To(Equal(apierrors.ReasonForError(wantErr)), where)
				Expect(stored(got)).To(BeComparableTo(stored(want)), where)
				if err == nil && (round > 0 || seed%2 == 1) {
					wire.Reset()
					must(run("new-", converted))
					Expect(wire.Writes()).To(BeEmpty(), where)
				}
			}
		}
	}
},
	Entry("CreateOrUpdate", createOr(controllerutil.CreateOrUpdate), createOr(mutator.CreateOrApply), 0, 1, 2, 3),
	Entry("CreateOrPatch", createOr(controllerutil.CreateOrPatch), createOr(mutator.CreateOrApplyWithStatus), 4, 5, 6, 7),
)
