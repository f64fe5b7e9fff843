package apply_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// firstLast ranks the member last that would go first.
func firstLast(_ context.Context, pod *corev1.Pod) (int, error) {
	if strings.HasSuffix(pod.Name, "-2") {
		return 1, nil
	}
	return 0, nil
}

// hooks note their calls, and give the answer that a spec has set.
type hooks struct {
	mu     sync.Mutex
	called []string
	answer func() error
}

func (h *hooks) answerWith(answer func() error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answer = answer
}

func (h *hooks) calls() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.called)
}

func (h *hooks) option() client.ApplyOption {
	hook := func(verb string) apply.Hook {
		return func(_ context.Context, pod *corev1.Pod, others []*corev1.Pod) error {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.called = append(h.called, fmt.Sprint(verb, " ", pod.Name, " beside ", len(others)))
			if h.answer == nil {
				return nil
			}
			return h.answer()
		}
	}
	return apply.RollPods(apply.Members{Order: firstLast, BeforeRestart: hook("restart"), BeforeRemove: hook("remove")})
}

func closedWindow() error { return apply.NotYet("the window is closed", time.Hour) }

var _ = Describe("RollPods", withWorkloads, func() {
	var h *hooks
	var running controller
	// children reads an image of the form "name" or "name,count".
	children := func(spec string) []runtime.ApplyConfiguration {
		image, countText, _ := strings.Cut(spec, ",")
		set := servers(image)
		if count, err := strconv.ParseInt(countText, 10, 32); err == nil {
			set.Spec.WithReplicas(int32(count))
		}
		return []runtime.ApplyConfiguration{apply.With(set, h.option())}
	}
	upToDate := func() string { return upToDateCondition().Reason + ": " + upToDateCondition().Message }
	comesToRest := func(wanted ...string) {
		GinkgoHelper()
		Eventually(images).Should(Equal(wanted))
		Eventually(get[parent.Parent]).Should(HaveField("Status.Conditions", ConsistOf(HaveField("Reason", "Reconciled"))))
	}
	BeforeEach(func() {
		h = &hooks{}
		running = runOperator(ofServers(), children)
		comesToRest("web", "web", "web")
	})

	It("evicts the members one at a time, in the author's order, and then makes no request", func() {
		setImage("newer")
		comesToRest("newer", "newer", "newer")
		Expect(takenDown()).To(Equal([]string{"app-1", "app-0", "app-2"}))
		Expect(h.calls()).To(Equal([]string{"restart app-1 beside 2", "restart app-0 beside 2", "restart app-2 beside 2"}))
		Expect(wire.Writes()).NotTo(ContainElement(HaveField("Method", http.MethodDelete)))

		Eventually(get[appsv1.StatefulSet]).Should(HaveField("Status", And(HaveField("UpdatedReplicas", int32(3)), HaveField("AvailableReplicas", int32(3)))))
		time.Sleep(time.Second) // The reconcile that the last status starts may still be running.
		wire.Reset()
		Consistently(wire.Requests, 3*time.Second).Should(BeEmpty())
	})

	It("follows kubectl rollout restart", func() {
		restarted := mergePatch("spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}")
		Expect(admin.Patch(ctx, get[appsv1.StatefulSet](), restarted)).To(Succeed())
		Eventually(pods).Should(And(HaveLen(3), HaveEach(HaveField("Annotations", HaveLen(1)))))
	})

	It("stops at a member that fails, and replaces that without a hook on the way back", func() {
		setImage(node.CrashingImage)
		Eventually(readyMessage).Should(HavePrefix("CrashLoopBackOff"))
		Consistently(takenDown, 2*time.Second).Should(Equal([]string{"app-1"}))
		h.answerWith(closedWindow)
		setImage("web")
		comesToRest("web", "web", "web")
		Expect(h.calls()).To(HaveLen(1))
	})

	It("stays Ready while a hook says not yet, and asks again after its delay or an edit", func() {
		h.answerWith(func() error { return apply.NotYet(fmt.Sprint("the time is ", time.Now()), 2*time.Second) })
		setImage("newer")
		Eventually(upToDate).Should(MatchRegexp("^Rolling: StatefulSet .* waits to restart Pod app-1: the time is"))
		Expect(readyMessage()).To(HavePrefix("Reconciled"))
		calls := len(h.calls())
		Consistently(h.calls, time.Second).ShouldNot(HaveLen(calls + 2))

		h.answerWith(closedWindow)
		Eventually(upToDate).Should(HaveSuffix("the window is closed"))
		Expect(takenDown()).To(BeEmpty())
		h.answerWith(nil)
		annotate(owner, "window", "open")
		comesToRest("newer", "newer", "newer")
	})

	It("reports a hook's error, and tries again", func() {
		h.answerWith(func() error { return errors.New("no answer") })
		setImage("newer")
		Eventually(readyMessage).Should(MatchRegexp("^Failed: .*cannot restart Pod app-1: no answer"))
		Expect(takenDown()).To(BeEmpty())
		h.answerWith(nil)
		comesToRest("newer", "newer", "newer")
	})

	It("waits for a disruption budget, before it calls a hook", func() {
		budget := manifest("policy/v1", "PodDisruptionBudget", "spec: {minAvailable: 3, selector: {}}")
		Expect(admin.Create(ctx, budget)).To(Succeed())
		Eventually(fetch).WithArguments("policy/v1", "PodDisruptionBudget").Should(HaveField("Object", HaveKeyWithValue("status", HaveKey("observedGeneration"))))
		setImage("newer")
		Eventually(upToDate).Should(ContainSubstring("waits for a PodDisruptionBudget to allow the eviction of Pod app-1"))
		Expect(h.calls()).To(BeEmpty())
		Expect(admin.Delete(ctx, budget)).To(Succeed())
		comesToRest("newer", "newer", "newer")
	})

	DescribeTable("looks again after a hook", func(meanwhile func()) {
		h.answerWith(func() error {
			defer GinkgoRecover()
			meanwhile()
			return nil
		})
		setImage("newer")
		Eventually(h.calls).ShouldNot(BeEmpty())
		Consistently(takenDown, 2*time.Second).Should(BeEmpty())
	},
		Entry("at the other members", func() { setMember(0, recovers, works) }),
		Entry("at the parent's spec", func() { setImage("web") }),
		Entry("at the parent's hold", func() { annotate(get[parent.Parent](), apply.HoldAnnotation, "incident") }),
	)

	It("lowers the count one member at a time, and not while a hook says not yet", func() {
		h.answerWith(closedWindow)
		setImage("web,1")
		Eventually(upToDate).Should(ContainSubstring("waits to remove Pod app-2"))
		Expect(get[appsv1.StatefulSet]().Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))

		h.answerWith(nil)
		annotate(owner, "window", "open")
		comesToRest("web")
		Expect(slices.Compact(h.calls())).To(Equal([]string{"remove app-2 beside 2", "remove app-1 beside 1"}))
		Eventually(func() map[string]string { return fieldsOf(get[appsv1.StatefulSet]()) }).
			Should(And(HaveKeyWithValue(string(us), And(ContainSubstring("f:replicas"), Not(ContainSubstring("scale-down")))), Not(HaveKey(interimManager))))
		Expect(events()).NotTo(ContainElement(HaveField("Reason", HavePrefix("Fields"))))
	})

	It("removes no member once a scale-down is taken back", func() {
		h.answerWith(closedWindow)
		setImage("web,1")
		Eventually(upToDate).Should(ContainSubstring("waits to remove Pod app-2"))
		setImage("web,4")
		comesToRest("web", "web", "web", "web")
	})

	It("goes on after the operator is killed at each write", func() {
		setImage("newer,2")
		for isDone := false; !isDone; {
			running.stop()
			var once sync.Once
			killed := make(chan struct{})
			wire.SetGate(func(request cluster.Request) (err error) {
				if request.IsWrite() && !strings.HasSuffix(request.Path, "/status") {
					err = errors.New("the operator is killed")
					once.Do(func() { err = nil; close(killed) })
				}
				return err
			})
			running = runOperator(server.Admin, children)
			Eventually(func() bool {
				isDone = slices.Equal(images(), []string{"newer", "newer"})
				select {
				case <-killed:
					return true
				default:
					return isDone
				}
			}).Should(BeTrue())
		}
		Expect(takenDown()).To(Equal([]string{"app-1", "app-0"}))
	})

	It("calls no hook under a hold, in a dry run or in a diff", func() {
		h.answerWith(closedWindow)
		setImage("newer")
		Eventually(upToDate).Should(HaveSuffix("the window is closed"))
		running.stop()
		h = &hooks{}

		dryRun := applier.For(client.NewDryRunClient(operator), get[parent.Parent](), us)
		Expect(dryRun.Sync(ctx, children("newer"), force)).To(Succeed())
		Expect(reconcile().Sync(ctx, children("newer"), force, client.DryRunAll)).To(Succeed())
		Expect(reconcile().Sync(trace.With(ctx, func(trace.Unwritten) {}), children("newer"), force)).To(Succeed())
		annotate(owner, apply.HoldAnnotation, "incident")
		Expect(synced(children("newer")...)).To(Succeed())
		Expect(h.calls()).To(BeEmpty())
		Expect(images()).To(HaveEach("web"))

		annotate(owner, apply.HoldAnnotation, "null")
		Expect(synced(children("newer")...)).To(Succeed())
		Expect(h.calls()).To(HaveLen(1))
	})

	It("takes no member down while a Service cannot be written", func() {
		running.stop()
		Eventually(func() string {
			_ = synced(service(0).WithName("primary"), children("newer")[0]) // The conditions show the error.
			return upToDate()
		}).Should(ContainSubstring("waits for Service"))
		Expect(h.calls()).To(BeEmpty())
	})

	It("takes no member down while a Service is held, though that has no change yet", func() {
		running.stop()
		Expect(synced(service(80), children("web")[0])).To(Succeed())
		annotate(get[corev1.Service](), apply.HoldAnnotation, "incident")
		Eventually(func() string {
			Expect(synced(service(80), children("newer")[0])).To(Succeed())
			return upToDate()
		}).Should(ContainSubstring("waits for Service"))
		Expect(h.calls()).To(BeEmpty())
	})

	It("holds back a child that is ordered after it, and stays Ready", func() {
		running.stop()
		h.answerWith(closedWindow)
		set := children("newer")[0]
		Eventually(func() string {
			Expect(synced(set, apply.With(configMap(onlyA), apply.After(set)))).To(Succeed())
			return upToDate()
		}).Should(MatchRegexp("^Rolling: .*the window is closed.*ConfigMap .* waits for StatefulSet"))
		Expect(readyMessage()).To(HavePrefix("Reconciled"))
		Expect(exists[corev1.ConfigMap]()).To(BeFalse())
	})

	It("finishes with a member that its hook has made unready, also after a restart", func() {
		h.answerWith(func() error {
			defer GinkgoRecover()
			setMember(1, recovers, works)
			return closedWindow()
		})
		setImage("newer")
		Eventually(readyMessage).Should(HavePrefix("Progressing"))
		Eventually(upToDate).Should(HaveSuffix("the window is closed"))
		running.stop()
		h.answerWith(nil)
		runOperator(server.Admin, children)
		comesToRest("newer", "newer", "newer")
	})

	It("calls the hook for a member that has a budget of its own, since the hook may move its role", func() {
		budget := manifest("policy/v1", "PodDisruptionBudget", "spec: {minAvailable: 1, selector: {matchLabels: {apps.kubernetes.io/pod-index: '2'}}}")
		Expect(admin.Create(ctx, budget)).To(Succeed())
		setImage("newer")
		Eventually(upToDate).Should(ContainSubstring("waits for a PodDisruptionBudget to allow the eviction of Pod app-2"))
		Expect(images()).To(Equal([]string{"newer", "newer", "web"}))
		Expect(h.calls()).To(ContainElement("restart app-2 beside 2"))
	})

	It("asks before it removes the pods that an earlier StatefulSet has left", func() {
		running.stop()
		h.answerWith(closedWindow)
		Expect(admin.Delete(ctx, get[appsv1.StatefulSet](), client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		Eventually(exists[appsv1.StatefulSet]).Should(BeFalse())
		setImage("web,1")
		runOperator(server.Admin, children)
		Eventually(upToDate).Should(ContainSubstring("waits to remove Pod app-2"))
		Expect(pods()).To(HaveLen(3))
	})

	It("is refused for another kind, and by Apply", func() {
		running.stop()
		Expect(synced(apply.With(deployment(), h.option()))).To(MatchError(ContainSubstring("for a child StatefulSet")))
		Expect(refused(children("web")[0], apply.ReasonInvalid)).To(MatchError(ContainSubstring("pass it to Sync")))
	})
})

var _ = It("A build that rolls members keeps its place in an upgrade while a hook says not yet", withWorkloads, func() {
	h, f := &hooks{}, newFleet(3)
	deploy := func(image string) {
		f.more = func(p *parent.Parent) []runtime.ApplyConfiguration {
			set, labels := servers(image).WithName(p.Name), apply.Labels("db", p.Name)
			set.Spec.WithReplicas(1).Selector.WithMatchLabels(labels)
			set.Spec.Template.WithLabels(labels)
			return []runtime.ApplyConfiguration{apply.With(set, h.option())}
		}
		f.deploy(build{sidecar: "sidecar", version: image})
	}
	deploy("first")
	Eventually(progress).Should(Equal(counts{"Reconciled Applied": 3}))

	h.answerWith(func() error { return apply.NotYet("the window is closed", time.Second) })
	deploy("second")
	waiting := Equal(counts{"Reconciled Upgrading": 1, "Reconciled Queued": 2})
	Eventually(h.calls).ShouldNot(BeEmpty())
	Eventually(progress).Should(waiting)
	Consistently(progress, 2*time.Second).Should(waiting)
	h.answerWith(nil)
	Eventually(progress).Should(Equal(counts{"Reconciled Applied": 3}))
	Expect(images()).NotTo(ContainElement("first"))
})
