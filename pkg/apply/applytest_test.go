package apply_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimereconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var _ = Describe("The package applytest", func() {
	// under returns a Cluster for a reconciler, which has the number of its process. Its server is one that has no controllers.
	under := func(work func(c client.Client, writer *apply.Writer, process int) error) *applytest.Cluster {
		var starts int
		tested := must(applytest.New(server.Admin, admin.Scheme(), func(c client.Client) runtimereconcile.Reconciler {
			starts++
			own, process := &apply.Applier{}, starts
			return runtimereconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				p := &parent.Parent{}
				if err := c.Get(ctx, req.NamespacedName, p); err != nil {
					return ctrl.Result{}, client.IgnoreNotFound(err)
				}
				writer := own.For(c, p, us)
				err := work(c, writer, process)
				_, statusErr := writer.Status().Apply(ctx, p.WithConditions(writer.Ready(err)), force)
				return apply.Requeue(err, statusErr)
			})
		}))
		DeferCleanup(func() { _ = tested.CleanUp(ctx) }) // Some of these reconcilers never come to rest.
		return tested
	}
	of := func(children ...runtime.ApplyConfiguration) *applytest.Cluster {
		return under(func(_ client.Client, writer *apply.Writer, _ int) error { return applyAll(writer, children...) })
	}
	ready := func(tested *applytest.Cluster) string {
		GinkgoHelper()
		Expect(tested.ReconcileUntilQuiet(ctx, owner)).To(Succeed())
		return readyMessage()
	}

	It("makes children ready or failed, and collects them with their parent", func() {
		tested := of(claim("1Gi"), job("migrate"), apply.With(deployment(), apply.AfterJobs))
		Expect(ready(tested)).To(HavePrefix("Reconciled"))
		tested.Break(get[appsv1.Deployment]())
		Expect(ready(tested)).To(HavePrefix("CrashLoopBackOff"))
		tested.Repair(get[appsv1.Deployment]())
		Expect(ready(tested)).To(HavePrefix("Reconciled"))

		Expect(admin.Delete(ctx, owner)).To(Succeed())
		Expect(tested.ReconcileUntilQuiet(ctx, owner)).To(Succeed())
		Expect([]bool{exists[appsv1.Deployment](), exists[corev1.PersistentVolumeClaim]()}).To(Equal([]bool{false, true}))
	})

	It("finds no fault in a sound reconciler", func() {
		tested := of(configMap(onlyA), service(80), deployment())
		Expect(errors.Join(tested.CheckAtRest(ctx, owner), tested.CheckRepairsDrift(ctx, owner), tested.CheckSurvivesFailedWrites(ctx, owner))).To(Succeed())
	})

	It("finds none in a checksum of a generated password", func() {
		tested := under(func(_ client.Client, writer *apply.Writer, _ int) error {
			secret, err := writer.Apply(ctx, corev1ac.Secret(name, ns), force, apply.GenerateOnce("password"))
			if err != nil {
				return err
			}
			data, pods := secret.Object.(*corev1.Secret).Data, deployment()
			pods.Spec.Template.WithAnnotations(map[string]string{"example.com/secret": apply.SecretChecksum(data["password"], data)})
			return applyAll(writer, pods)
		})
		Expect(tested.CheckSurvivesFailedWrites(ctx, owner)).To(Succeed())
	})

	It("makes pods and revisions as Kubernetes does", func() {
		set := servers("first")
		tested := of(set, deployment())
		revisions := func() map[string]bool {
			isUpdated := map[string]bool{}
			for _, pod := range pods() {
				if member := pod.Labels[appsv1.StatefulSetPodNameLabel]; member != "" {
					isUpdated[member] = pod.Labels[appsv1.StatefulSetRevisionLabel] == get[appsv1.StatefulSet]().Status.UpdateRevision
				}
			}
			return isUpdated
		}
		Expect(ready(tested)).To(HavePrefix("Reconciled"))
		Expect(pods()).To(And(HaveLen(4), HaveEach(HaveField("Status.Conditions", ConsistOf(HaveField("Status", corev1.ConditionTrue))))))

		set.Spec.Template.Spec.Containers[0].WithImage(node.CrashingImage)
		Expect(ready(tested)).To(HavePrefix("CrashLoopBackOff"))
		Expect(revisions()).To(Equal(map[string]bool{"app-0": false, "app-1": false, "app-2": true}))
		set.Spec.WithReplicas(2).Template.Spec.Containers[0].WithImage("second")
		Expect(ready(tested)).To(HavePrefix("Reconciled"))
		Expect(revisions()).To(Equal(map[string]bool{"app-0": true, "app-1": true}))
	})

	It("rolls members in the author's order, within a disruption budget", func() {
		var restarted []string
		set := servers("first")
		roll := apply.RollPods(apply.Members{Order: firstLast, BeforeRestart: func(_ context.Context, pod *corev1.Pod, _ []*corev1.Pod) error {
			restarted = append(restarted, pod.Name)
			return nil
		}})
		budget := config("policy/v1", "PodDisruptionBudget", "spec: {maxUnavailable: 1, selector: {}}")
		tested := under(func(_ client.Client, writer *apply.Writer, _ int) error {
			return writer.Sync(ctx, []runtime.ApplyConfiguration{budget, apply.With(set, roll)}, force)
		})
		Expect(ready(tested)).To(HavePrefix("Reconciled"))
		set.Spec.Template.Spec.Containers[0].WithImage("second")
		Expect(ready(tested)).To(HavePrefix("Reconciled"))
		Expect(restarted).To(Equal([]string{"app-1", "app-0", "app-2"}))
	})

	It("gives a sample the other objects of its file, and leaves them out of the checks", func() {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "sample.yaml"), []byte(strings.ReplaceAll(`
{apiVersion: test.example.com/v1, kind: Parent, metadata: {name: source, namespace: NS}}
---
{apiVersion: test.example.com/v1, kind: Parent, metadata: {name: copy, namespace: NS}}
---
{apiVersion: v1, kind: Secret, metadata: {name: credentials, namespace: NS}}`, "NS", ns)), 0o644)).To(Succeed())
		tested := under(func(c client.Client, writer *apply.Writer, _ int) error {
			return errors.Join(writer.GetAndWatch(ctx, client.ObjectKey{Namespace: ns, Name: "credentials"}, &corev1.Secret{}),
				c.Get(ctx, client.ObjectKey{Namespace: ns, Name: "source"}, &parent.Parent{}))
		})
		sample := must(applytest.Samples[parent.Parent](dir, parent.GroupVersion))[1]
		Expect(tested.CreateFixtures(ctx, sample.Fixtures)).To(Succeed())
		Expect(admin.Create(ctx, sample.Parent)).To(Succeed())
		Expect(tested.CheckSurvivesFailedWrites(ctx, sample.Parent)).To(Succeed())
		Expect(progress()).To(HaveKeyWithValue("Reconciled ", 2))

		Expect(tested.CleanUp(ctx)).To(Succeed())
		Expect(tested.CreateFixtures(ctx, sample.Fixtures)).To(Succeed(), "they were all deleted")
	})

	It("finds a reconciler that is never quiet", func() {
		tested := under(func(_ client.Client, writer *apply.Writer, _ int) error {
			return applyAll(writer, configMap(map[string]string{"at": time.Now().String()}))
		})
		Expect(tested.ReconcileUntilQuiet(ctx, owner)).To(MatchError(MatchRegexp("not quiet .* PATCH .*/configmaps/app")))
	})

	It("finds one that writes after a restart", func() {
		tested := under(func(_ client.Client, writer *apply.Writer, process int) error {
			return applyAll(writer, configMap(map[string]string{"process": strconv.Itoa(process)}))
		})
		Expect(tested.CheckAtRest(ctx, owner)).To(MatchError(ContainSubstring("writes after a restart")))
	})

	// create makes a ConfigMap, and does one thing more only if that has succeeded.
	create := func(c client.Client, _ *apply.Writer, _ int) error {
		made := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: name}, Data: onlyA}
		if err := c.Get(ctx, key(), &corev1.ConfigMap{}); !apierrors.IsNotFound(err) {
			return err
		} else if err := c.Create(ctx, made); err != nil {
			return err
		}
		return c.Patch(ctx, made, mergePatch("data: {b: '2'}"))
	}

	It("finds one that leaves drift", func() {
		Expect(under(create).CheckRepairsDrift(ctx, owner)).To(MatchError(MatchRegexp(`(?s)after an edit of ConfigMap .*data.a`)))
	})

	It("finds one that a failed write leaves half done", func() {
		Expect(under(create).CheckSurvivesFailedWrites(ctx, owner)).To(MatchError(MatchRegexp(`(?s)after the reply to POST .* was lost.*data.b`)))
	})

	It("writes golden files without secrets, and says what would restart", func() {
		path := filepath.Join(GinkgoT().TempDir(), "golden", "sample.yaml")
		check := func(data map[string]string, port int32) error {
			d := deployment()
			d.Spec.Template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: apply.AutoChecksum})
			containerOf(d).WithEnvFrom(corev1ac.EnvFromSource().WithConfigMapRef(corev1ac.ConfigMapEnvSource().WithName(name)))
			typed := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "typed"}, StringData: map[string]string{"a": "hunter2"}}
			return applytest.CheckGolden(path, []runtime.ApplyConfiguration{configMap(data), service(port), d, apply.With(apply.FromObject(typed), apply.Retain)})
		}
		Expect(errors.Join(check(onlyA, 80), check(onlyA, 80))).To(Succeed())
		Expect(os.ReadFile(path)).To(And(ContainSubstring("kind: Secret"), Not(ContainSubstring("hunter2"))))
		Expect(check(onlyA, 81)).To(MatchError(MatchRegexp(`(?s)Service .*: spec.ports.*No workload would restart`)))
		Expect(check(aAndB, 80)).To(MatchError(ContainSubstring("These would restart: Deployment " + ns + "/app.")))
		GinkgoT().Setenv(applytest.UpdateVariable, "true")
		Expect(check(aAndB, 80)).To(Succeed())
		Expect(os.ReadFile(path)).To(ContainSubstring("b: "))
	})
})
