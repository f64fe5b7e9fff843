package bench

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/mutate"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

type upsert func(context.Context, client.Client, client.Object, controllerutil.MutateFn) (controllerutil.OperationResult, error)

// replacingSpecs has mutate functions that assign each whole spec, as many operators' do.
func replacingSpecs(write upsert) strategy {
	return func(o *operator, ctx context.Context, p *parent.Parent) error {
		labels, name := apply.Labels("bench", p.Name), metav1.ObjectMeta{Name: p.Name, Namespace: p.Namespace}
		config, service, deployment := &corev1.ConfigMap{ObjectMeta: name}, &corev1.Service{ObjectMeta: name}, &appsv1.Deployment{ObjectMeta: name}
		for child, mutate := range map[client.Object]func(){
			config: func() { config.Data = map[string]string{"MODE": "fast"} },
			service: func() {
				service.Spec = corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{{Name: "http", Port: 80}}}
			},
			deployment: func() {
				deployment.Spec = appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: labels},
					Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: p.Spec.Image}}},
				}}
			},
		} {
			if _, err := write(ctx, o.Client, child, func() error {
				mutate()
				return controllerutil.SetControllerReference(p, child, o.Scheme())
			}); err != nil {
				return err
			}
		}
		return nil
	}
}

// BenchmarkConverted runs one reconciler before and after convert, in that order, on one cluster.
func BenchmarkConverted(b *testing.B) {
	const parents = 100
	f := newFleet(b, replacingSpecs(controllerutil.CreateOrUpdate), parents, 3)
	report := func(unit string) { b.ReportMetric(float64(len(f.Writes()))/parents, unit) }
	restart := func(s strategy) {
		f.stop()
		f.strategy = s
		f.start()()
	}
	measure := func(build string) {
		f.Reset()
		f.reconcileAll()
		report(build + "-writes-at-rest")
		restart(f.strategy)
		report(build + "-writes-on-restart")
	}
	measure("original")
	restart(replacingSpecs(mutate.Mutator{FieldOwner: string(fieldOwner)}.CreateOrApply))
	report("converted-writes-on-first-start")
	measure("converted")
	f.stop()
	b.ReportMetric(0, "ns/op")
}
