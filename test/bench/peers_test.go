package bench

import (
	"cmp"
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

const fieldOwner = client.FieldOwner("bench")

// operator has four ways to reconcile a parent to the same state.
type operator struct {
	client.Client
	applier  apply.Applier
	children int    // how many of kinds it has
	mode     string // stands for the build, whose ConfigMap has it
}

type strategy func(*operator, context.Context, *parent.Parent) error

func kinds() []client.Object {
	return []client.Object{&corev1.ConfigMap{}, &corev1.Service{}, &appsv1.Deployment{}, &corev1.ServiceAccount{}}
}

// build returns the children in the order of kinds.
func (o *operator) build(p *parent.Parent, owners ...*metav1ac.OwnerReferenceApplyConfiguration) []runtime.ApplyConfiguration {
	labels := apply.Labels("bench", p.Name)
	return []runtime.ApplyConfiguration{
		corev1ac.ConfigMap(p.Name, p.Namespace).WithOwnerReferences(owners...).WithLabels(labels).
			WithData(map[string]string{"MODE": cmp.Or(o.mode, "fast")}),
		corev1ac.Service(p.Name, p.Namespace).WithOwnerReferences(owners...).WithLabels(labels).
			WithSpec(corev1ac.ServiceSpec().WithSelector(labels).
				WithPorts(corev1ac.ServicePort().WithName("http").WithPort(80).WithProtocol(corev1.ProtocolTCP))),
		appsv1ac.Deployment(p.Name, p.Namespace).WithOwnerReferences(owners...).WithLabels(labels).
			WithSpec(appsv1ac.DeploymentSpec().WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
				WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).WithSpec(corev1ac.PodSpec().
					WithContainers(corev1ac.Container().WithName("app").WithImage(p.Spec.Image))))),
		corev1ac.ServiceAccount(p.Name, p.Namespace).WithOwnerReferences(owners...).WithLabels(labels),
	}[:o.children]
}

// ours does as the scaffold does, pruning and migration included.
func (o *operator) ours(ctx context.Context, p *parent.Parent) error {
	return o.sync(ctx, p, apply.Overrides{})
}

func (o *operator) withFivePatches(ctx context.Context, p *parent.Parent) error {
	return o.sync(ctx, p, apply.Overrides{Patches: []apply.Patch{
		{Kind: "Service", Text: "metadata: {annotations: {example.com/internal: 'true'}}"},
		{Kind: "ConfigMap", Text: "data: {LEVEL: debug}"},
		{Kind: "Deployment", Text: "spec: {template: {spec: {containers: [{name: logs, image: logs}]}}}"},
		{Kind: "Deployment", Text: "spec: {template: {spec: {containers: [{name: app, readinessProbe: {exec: {command: [ok]}}}]}}}"},
		{Kind: "Deployment", Text: "[{op: add, path: /spec/template/spec/tolerations/-, value: {operator: Exists}}]"},
	}})
}

func (o *operator) sync(ctx context.Context, p *parent.Parent, overrides apply.Overrides) error {
	writer := o.applier.For(o.Client, p, fieldOwner)
	writer.Override(overrides)
	writer.MigrateFrom("old-operator")
	err := writer.Sync(ctx, o.build(p), client.ForceOwnership)
	_, statusErr := writer.Status().Apply(ctx, p.WithConditions(writer.Ready(err)), client.ForceOwnership)
	return errors.Join(err, statusErr)
}

func controlledBy(p *parent.Parent) *metav1ac.OwnerReferenceApplyConfiguration {
	return metav1ac.OwnerReference().WithAPIVersion(parent.GroupVersion.String()).WithKind("Parent").
		WithName(p.Name).WithUID(p.UID).WithController(true)
}

func (o *operator) plainApply(ctx context.Context, p *parent.Parent) (err error) {
	for _, child := range o.build(p, controlledBy(p)) {
		err = errors.Join(err, o.Apply(ctx, child, fieldOwner, client.ForceOwnership))
	}
	ready := metav1ac.Condition().WithType("Ready").WithStatus(metav1.ConditionTrue).WithReason("Done").WithMessage("").
		WithLastTransitionTime(p.CreationTimestamp)
	return errors.Join(err, o.Status().Apply(ctx, p.WithConditions(ready), fieldOwner, client.ForceOwnership))
}

func (o *operator) extractAndCompare(ctx context.Context, p *parent.Parent) (err error) {
	for i, child := range o.build(p, controlledBy(p)) {
		live := kinds()[i]
		var current runtime.ApplyConfiguration
		if o.Get(ctx, client.ObjectKeyFromObject(p), live) == nil {
			switch live := live.(type) {
			case *corev1.ConfigMap:
				current = must(corev1ac.ExtractConfigMap(live, string(fieldOwner)))
			case *corev1.Service:
				current = must(corev1ac.ExtractService(live, string(fieldOwner)))
			case *appsv1.Deployment:
				current = must(appsv1ac.ExtractDeployment(live, string(fieldOwner)))
			case *corev1.ServiceAccount:
				current = must(corev1ac.ExtractServiceAccount(live, string(fieldOwner)))
			}
		}
		if !equality.Semantic.DeepEqual(current, child) {
			err = errors.Join(err, o.Apply(ctx, child, fieldOwner, client.ForceOwnership))
		}
	}
	return errors.Join(err, o.updateStatus(ctx, p))
}

func (o *operator) createOrUpdate(ctx context.Context, p *parent.Parent) (err error) {
	labels := apply.Labels("bench", p.Name)
	for _, child := range kinds()[:o.children] {
		child.SetName(p.Name)
		child.SetNamespace(p.Namespace)
		_, childErr := controllerutil.CreateOrUpdate(ctx, o.Client, child, func() error {
			child.SetLabels(labels)
			switch child := child.(type) {
			case *corev1.ConfigMap:
				child.Data = map[string]string{"MODE": "fast"}
			case *corev1.Service:
				if child.Spec.Selector = labels; child.Spec.Ports == nil {
					child.Spec.Ports = []corev1.ServicePort{{Name: "http"}}
				}
				child.Spec.Ports[0].Port = 80
			case *appsv1.Deployment:
				child.Spec.Selector, child.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
				pod := &child.Spec.Template.Spec
				if pod.Containers == nil {
					pod.Containers = []corev1.Container{{Name: "app"}}
				}
				pod.Containers[0].Image = p.Spec.Image
			}
			return controllerutil.SetControllerReference(p, child, o.Scheme())
		})
		err = errors.Join(err, childErr)
	}
	return errors.Join(err, o.updateStatus(ctx, p))
}

func (o *operator) updateStatus(ctx context.Context, p *parent.Parent) error {
	if meta.SetStatusCondition(&p.Status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Done"}) {
		return o.Status().Update(ctx, p)
	}
	return nil
}
