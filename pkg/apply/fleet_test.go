package apply_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	runtimereconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// fleet is many parents, each with a ConfigMap and a Deployment, and the builds of their operator.
type fleet struct {
	limits apply.UpgradeLimits
	stop   func()
	// more returns further children.
	more func(*parent.Parent) []runtime.ApplyConfiguration
	// shape changes each Deployment, and before runs ahead of Sync. It returns false to end the reconcile there.
	shape  func(*parent.Parent, *appsv1ac.DeploymentApplyConfiguration)
	before func(*parent.Parent, *apply.Writer) bool
}

// build is what the code of an operator puts into each child.
type build struct{ sidecar, setting, version string }

func newFleet(size int) *fleet {
	for i := 1; i < size; i++ {
		newParent(fmt.Sprintf("p%02d", i))
	}
	return &fleet{
		limits: apply.UpgradeLimits{First: 1, Percent: 25}, stop: func() {},
		more:   func(*parent.Parent) []runtime.ApplyConfiguration { return nil },
		shape:  func(*parent.Parent, *appsv1ac.DeploymentApplyConfiguration) {},
		before: func(*parent.Parent, *apply.Writer) bool { return true },
	}
}

func (f fleet) children(b build, p *parent.Parent) []runtime.ApplyConfiguration {
	labels, pods := apply.Labels("web", p.Name), deployment().WithName(p.Name).WithNamespace(p.Namespace)
	pods.Spec.Selector.WithMatchLabels(labels)
	pods.Spec.Template.WithLabels(labels).Spec.WithContainers(corev1ac.Container().WithName("sidecar").WithImage(b.sidecar))
	containerOf(pods).WithImage(p.Spec.Image)
	f.shape(p, pods)
	settings := corev1ac.ConfigMap(p.Name, p.Namespace).WithData(map[string]string{"setting": b.setting, "primary": p.Labels["primary"]})
	return append(f.more(p), settings, pods)
}

// deploy stops the operator, and starts a build with eight workers.
func (f *fleet) deploy(b build) {
	GinkgoHelper()
	f.stop()
	wire.SetGate(nil)
	f.limits.Build = fmt.Sprint(b)
	mgr, own, code := newManager(server.Admin, cache.Options{}), &apply.Applier{}, *f
	own.Setup(mgr, "test")
	Expect(ctrl.NewControllerManagedBy(mgr).For(&parent.Parent{}).WatchesRawSource(own.Watch()).WatchesRawSource(own.LimitUpgrades(f.limits)).
		WithOptions(runtimecontroller.Options{MaxConcurrentReconciles: 8}).Complete(
		runtimereconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			p := &parent.Parent{}
			if err := mgr.GetClient().Get(ctx, req.NamespacedName, p); err != nil {
				own.Forget(req.NamespacedName)
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			writer := own.For(mgr.GetClient(), p, us)
			var err error
			if code.before(p, writer) {
				err = writer.Sync(ctx, code.children(b, p), force)
			}
			_, statusErr := writer.Status().Apply(ctx, p.WithConditions(writer.Ready(err)), force)
			return apply.Requeue(err, statusErr)
		}))).To(Succeed())
	f.stop = run(mgr)
}

func allParents() []parent.Parent {
	list := &parent.List{}
	Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
	return list.Items
}

func conditionOf(p *parent.Parent, conditionType string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(p.Status.Conditions, conditionType), metav1.Condition{})
}

type counts = map[string]int

// progress counts the parents by the reasons of Ready and UpToDate.
func progress() counts {
	all := counts{}
	for _, p := range allParents() {
		all[conditionOf(&p, "Ready").Reason+" "+conditionOf(&p, "UpToDate").Reason]++
	}
	return all
}

func allDeployments() []appsv1.Deployment {
	list := &appsv1.DeploymentList{}
	Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
	return list.Items
}

func sidecars() counts {
	all := counts{}
	for _, d := range allDeployments() {
		all[d.Spec.Template.Spec.Containers[1].Image]++
	}
	return all
}

func parentWith(reason string) *parent.Parent {
	GinkgoHelper()
	all := allParents()
	i := slices.IndexFunc(all, func(p parent.Parent) bool { return conditionOf(&p, "UpToDate").Reason == reason })
	Expect(i).NotTo(Equal(-1))
	return &all[i]
}

// annotate removes the key for the value null.
func annotate(obj client.Object, key, value string) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, obj, mergePatch(fmt.Sprintf("metadata: {annotations: {%s: %s}}", key, value)))).To(Succeed())
}

// series returns a metric's values in the spec's namespace, or in none, by one label.
func series(metric, label string) counts {
	values := counts{}
	for _, family := range must(runtimemetrics.Registry.Gather()) {
		for _, m := range family.GetMetric() {
			labels := map[string]string{"namespace": ns}
			for _, pair := range m.GetLabel() {
				labels[pair.GetName()] = pair.GetValue()
			}
			if family.GetName() == metric && labels["namespace"] == ns {
				values[labels[label]] = int(m.GetGauge().GetValue())
			}
		}
	}
	return values
}
