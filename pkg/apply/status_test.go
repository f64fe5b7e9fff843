package apply_test

import (
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

func condition(conditionType string, status metav1.ConditionStatus) *metav1ac.ConditionApplyConfiguration {
	return metav1ac.Condition().WithType(conditionType).WithStatus(status).WithReason("Tested")
}

func reported(conditions ...*metav1ac.ConditionApplyConfiguration) apply.Action {
	GinkgoHelper()
	return must(reconcile().Status().Apply(ctx, owner.WithConditions(conditions...), force)).Action
}

func conditions() []metav1.Condition { return get[parent.Parent]().Status.Conditions }

var _ = Describe("Status", func() {
	ready := func() *metav1ac.ConditionApplyConfiguration { return condition("Ready", metav1.ConditionTrue) }

	It("completes a condition, and moves its time only with its status", func() {
		reported(ready())
		first := conditions()[0]
		Expect(first.ObservedGeneration).To(Equal(owner.Generation))

		time.Sleep(1100 * time.Millisecond)
		restart()
		reported(ready())
		Expect(wire.Writes()).To(BeEmpty())
		reported(ready().WithMessage("other words"))
		Expect(conditions()[0].LastTransitionTime).To(Equal(first.LastTransitionTime))
		reported(condition("Ready", metav1.ConditionFalse))
		Expect(conditions()[0].LastTransitionTime.Time).To(BeTemporally(">", first.LastTransitionTime.Time))
	})

	It("skips a counter at zero, restores it, and drops it", func() {
		counter := func() apply.Action {
			status := owner.WithConditions(ready())
			status.Status.Count = new(int32(0))
			return must(reconcile().Status().Apply(ctx, status, force)).Action
		}
		counter()
		restart()
		counter()
		Expect(wire.Writes()).To(BeEmpty())
		Expect(admin.Status().Patch(ctx, owner, mergePatch("status: {count: 3}"))).To(Succeed())
		Expect(counter()).To(Equal(apply.Configured))
		Expect(reported(ready())).To(Equal(apply.Configured))
		Expect(fieldsOf(get[parent.Parent]())[string(us)]).NotTo(ContainSubstring("f:count"))
	})

	It("sees a change of nothing but zero values, inside a value that is owned whole", func() {
		crd := newServerCRD(nil, portOnly)
		crd.personWrites("v1", "spec: {port: 80}")
		for _, step := range []string{"{running: {}}", "{done: {}}", "{done: {}, passed: false}"} {
			status := config(crd.at("v1"), serverKind, "status: {conditions: ["+step+"]}")
			Expect(applier.For(operator, fetch(crd.at("v1"), serverKind), us).Status().Apply(ctx, status)).To(
				HaveField("Action", apply.Configured))
		}
	})

	It("is a failure, not a quiet retry, for a kind without that subresource", func() {
		applied(config("test.example.com/v1", "Widget", "spec: {size: 1}"))
		_, err := applier.For(operator, fetch("test.example.com/v1", "Widget"), us).Status().Apply(ctx,
			config("test.example.com/v1", "Widget", "status: {size: 1}"))
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonFailed))
	})

	It("keeps the conditions of other writers", func() {
		must((&apply.Applier{}).For(admin, owner, "auditor").Status().Apply(ctx,
			owner.WithConditions(condition("Audited", metav1.ConditionTrue))))
		reported(ready())
		restart()
		Expect(reported(ready())).To(Equal(apply.Unchanged))
		Expect(conditions()).To(ConsistOf(HaveField("Type", "Audited"), HaveField("Type", "Ready")))
	})

	DescribeTable("is a quiet retry once the parent is deleted", func(madeAgain bool) {
		writer := reconcile()
		Expect(admin.Delete(ctx, owner)).To(Succeed())
		if madeAgain {
			newParent(name)
		}
		_, err := writer.Status().Apply(ctx, owner.WithConditions(ready()), force)
		Expect(apply.Requeue(err)).To(HaveField("RequeueAfter", BeNumerically("~", 500*time.Millisecond, 499*time.Millisecond)))
		Expect(exists[parent.Parent]()).To(Equal(madeAgain))
		if madeAgain {
			Expect(conditions()).To(BeEmpty())
		}
	}, Entry("for good", false), Entry("and made again", true))

	It("is not sent from a parent that is older than our last write", func() {
		reported(ready())
		wire.Reset()
		Expect(applier.For(operator, owner, us).Status().Apply(ctx, owner.WithConditions(ready()))).To(
			HaveField("Action", apply.Unchanged))
		_, err := applier.For(operator, owner, us).Status().Apply(ctx, owner.WithConditions(ready().WithMessage("new")))
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonStale))
		Expect(wire.Writes()).To(BeEmpty())
	})

	It("costs no read if it was just written, and the cache does not show that yet", func() {
		sendReady := func() apply.Result {
			return must(applier.For(operator, owner, us).Status().Apply(ctx, owner.WithConditions(ready())))
		}
		sendReady().Object.SetLabels(map[string]string{"changed-by": "the-caller"})
		stored := get[parent.Parent]()
		wire.Reset()
		Expect(sendReady().Object).To(And(HaveField("Status", stored.Status), HaveField("Labels", stored.Labels)))
		Expect(wire.Requests()).To(BeEmpty())
	})
})

var _ = Describe("Ready", func() {
	readiness := func(status appsv1.DeploymentStatus) *metav1ac.ConditionApplyConfiguration {
		applied(deployment())
		live := get[appsv1.Deployment]()
		live.Status = status
		Expect(admin.Status().Update(ctx, live)).To(Succeed())
		writer := reconcile()
		must(writer.Apply(ctx, deployment()))
		return writer.Ready()
	}

	It("is True once the workload is rolled out and available", func() {
		available := appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
		Expect(*readiness(available).Status).To(Equal(metav1.ConditionFalse))
		available.ObservedGeneration = 1
		Expect(*readiness(available).Status).To(Equal(metav1.ConditionTrue))
	})

	It("says why a workload has no pods", func() {
		Expect(*readiness(appsv1.DeploymentStatus{ObservedGeneration: 1, Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: "exceeded quota"},
		}}).Message).To(Equal("Deployment " + ns + "/app is not available yet: exceeded quota"))
	})

	It("names each failure, and Requeue returns those that a retry may repair", func() {
		invalid, outage := refused(service(0), apply.ReasonInvalid), errors.New("the database is down")
		Expect(reconcile().Ready(errors.Join(invalid, nil), outage)).To(And(
			HaveField("Reason", HaveValue(Equal("Invalid"))),
			HaveField("Message", HaveValue(MatchRegexp(`^Service .*/app: .*Invalid value: 0.*; the database is down$`)))))
		Expect(apply.Requeue(fmt.Errorf("children: %w", errors.Join(invalid, outage)))).Error().To(MatchError("the database is down"))
	})

	It("does not change with each retry of an error whose words vary", func() {
		Expect(reconcile().Ready(errors.New("request 1 failed"))).To(Equal(reconcile().Ready(errors.New("request 2 failed"))))
	})
})

var _ = Describe("A finalizer", func() {
	const finalizer = "example.com/clean-up"

	It("is added without our coming to own the spec, and survives a status apply", func() {
		writer := reconcile()
		Expect(writer.AddFinalizer(ctx, finalizer)).To(Succeed())
		must(writer.Status().Apply(ctx, owner.WithConditions(writer.Ready())))
		Expect(reconcile().AddFinalizer(ctx, finalizer)).To(Succeed())
		Expect(wire.Requests()).To(BeEmpty())
		Expect(owner.Finalizers).To(ConsistOf(finalizer))
		Expect(fieldsOf(owner)[string(us)]).NotTo(ContainSubstring("f:spec"))
	})

	It("is removed though an Update added it, and never at the cost of another", func() {
		edit(func(p *parent.Parent) { p.Finalizers = []string{finalizer} })
		writer := reconcile()
		edit(func(p *parent.Parent) { p.Finalizers = append(p.Finalizers, "example.com/theirs") })
		Expect(apply.ReasonOf(writer.RemoveFinalizer(ctx, finalizer))).To(Equal(apply.ReasonStale))
		Expect(reconcile().RemoveFinalizer(ctx, finalizer)).To(Succeed())
		Expect(get[parent.Parent]().Finalizers).To(ConsistOf("example.com/theirs"))
	})
})

var _ = It("A dry run writes nothing, and leaves the real apply to be made", func() {
	Expect(reconcile().Apply(ctx, configMap(onlyA), client.DryRunAll)).To(HaveField("Action", apply.Created))
	Expect(exists[corev1.ConfigMap]()).To(BeFalse())
	applied(configMap(onlyA))
	Expect(reconcile().Apply(ctx, configMap(aAndB), client.DryRunAll)).To(HaveField("Action", apply.Configured))
	Expect(applied(configMap(aAndB))).To(Equal(apply.Configured))
})
