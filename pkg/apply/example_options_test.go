package apply_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/mutate"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

// example is a local API server with one parent in it.
type example struct {
	client.Client
	parent *corev1.ServiceAccount
}

func startExample() (e example, stop func() error) {
	local, err := cluster.Start()
	if err == nil {
		e.Client, err = client.New(local.Admin, client.Options{})
	}
	if e.parent = (&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "orders", Namespace: "default"}}); err == nil {
		err = e.Create(context.Background(), e.parent)
	}
	if err != nil {
		panic(err)
	}
	return e, local.Stop
}

// writer starts a reconcile.
func (e example) writer() *apply.Writer {
	if err := e.Get(ctx, client.ObjectKeyFromObject(e.parent), e.parent); err != nil {
		panic(err)
	}
	return new(apply.Applier).For(e.Client, e.parent, "example")
}

func report(result apply.Result, err error) {
	if err != nil {
		fmt.Println(err)
	} else {
		fmt.Println(result.Action)
	}
}

func ExampleOption() {
	e, stop := startExample()
	defer stop() //nolint:errcheck // the example is over
	writer := e.writer()

	report(writer.Apply(ctx, rbacv1ac.ClusterRole(apply.UniqueName(e.parent)), apply.OwnByLabel))
	report(writer.Apply(ctx, corev1ac.Namespace("default").WithLabels(map[string]string{"backup": "daily"}), apply.FieldsOnly))

	monitor := &unstructured.Unstructured{}
	monitor.SetAPIVersion("monitoring.coreos.com/v1")
	monitor.SetKind("ServiceMonitor")
	monitor.SetName("orders")
	monitor.SetNamespace("default")
	report(writer.Apply(ctx, client.ApplyConfigurationFromUnstructured(monitor), apply.Optional))

	for _, version := range []string{"1", "2"} {
		frozen := corev1ac.ConfigMap("orders", "default").WithImmutable(true).WithData(map[string]string{"version": version})
		report(e.writer().Apply(ctx, frozen, apply.ReplaceIfImmutable))
	}
	// Output:
	// created
	// configured
	// skipped
	// created
	// created
}

func ExampleAfter() {
	e, stop := startExample()
	defer stop() //nolint:errcheck // the example is over
	writer := e.writer()

	migration := corev1ac.Pod("migration", "default").
		WithSpec(corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("migrate").WithImage("migrate:1")))
	for _, child := range []runtime.ApplyConfiguration{migration, apply.With(corev1ac.ConfigMap("schema", "default"), apply.After(migration))} {
		report(writer.Apply(ctx, child))
	}
	// Output:
	// created
	// ConfigMap default/schema: waits for Pod migration to be ready
}
func Example_mutator() {
	e, stop := startExample()
	defer stop() //nolint:errcheck // the example is over
	writer := mutate.Mutator{FieldOwner: "example"}

	for _, mode := range []string{"fast", "fast", "safe"} {
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "orders", Namespace: "default"}}
		fmt.Println(writer.CreateOrApply(ctx, e.Client, settings, func() error {
			settings.Data = map[string]string{"mode": mode}
			return nil
		}))
	}
	// Output:
	// created <nil>
	// unchanged <nil>
	// updated <nil>
}
