package apply_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// rollOut stands in for the Deployment controller, which would make a history ten times as slow.
func rollOut(ctx context.Context, admin client.Client, ns string) {
	list := &appsv1.DeploymentList{}
	_ = admin.List(ctx, list, client.InNamespace(ns))
	for _, d := range list.Items {
		if d.Status.ObservedGeneration == d.Generation {
			continue
		}
		d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: 1, UpdatedReplicas: 1}
		if !slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Image == node.CrashingImage }) {
			d.Status.ReadyReplicas, d.Status.AvailableReplicas = 1, 1
		}
		_ = admin.Status().Update(ctx, &d)
	}
}

// watchPlaces sees each state that the parents are ever stored in. It returns the most places, and how often one queued.
func watchPlaces(ctx context.Context) (most, queued *atomic.Int64) {
	// With no version, a busy server may end the watch at once, because its cache is not current.
	since := &client.ListOptions{Namespace: ns, Raw: &metav1.ListOptions{ResourceVersion: owner.ResourceVersion}}
	changes := must(must(client.NewWithWatch(server.Admin, client.Options{Scheme: scheme})).Watch(ctx, &parent.List{}, since))
	most, queued = &atomic.Int64{}, &atomic.Int64{}
	go func() {
		defer GinkgoRecover()
		placed := sets.New[string]()
		for event := range changes.ResultChan() {
			if p, ok := event.Object.(*parent.Parent); ok {
				reason := conditionOf(p, "UpToDate").Reason
				if placed.Delete(p.Name); event.Type != "DELETED" && strings.HasPrefix(reason, "Upgrading") {
					placed.Insert(p.Name)
				}
				if most.Store(max(most.Load(), int64(len(placed)))); placed.Has(p.Name) || strings.HasPrefix(reason, "Queued") {
					queued.Add(1)
				}
			}
		}
		Expect(ctx.Err()).To(HaveOccurred(), "the server has ended the watch")
	}()
	return most, queued
}

var _ = DescribeTable("Over a random history of builds, crashes, edits, holds and deletions", func(seed uint64) {
	const size, allowed = 12, 3
	random, f := rand.New(rand.NewPCG(seed, 0)), newFleet(size)
	running, cancel := context.WithCancel(ctx)
	DeferCleanup(cancel)
	go func(admin client.Client, ns string) {
		wait.UntilWithContext(running, func(ctx context.Context) { rollOut(ctx, admin, ns) }, 20*time.Millisecond)
	}(admin, ns)
	most, queued := watchPlaces(running)
	setImage(node.CrashingImage) // This parent is never ready.
	current, excused := oldBuild, sets.New(name)
	pick := func() *parent.Parent {
		others := allParents()[1:]
		if i := slices.IndexFunc(others, func(p parent.Parent) bool { return conditionOf(&p, "UpToDate").Reason == "Upgrading" }); i >= 0 && random.IntN(2) == 0 {
			return &others[i]
		}
		return &others[random.IntN(len(others))]
	}
	crash := func() {
		left := &atomic.Int64{}
		left.Store(random.Int64N(12))
		wire.SetGate(func(request cluster.Request) error {
			if request.IsWrite() && left.Add(-1) < 0 {
				return errors.New("killed")
			}
			return nil
		})
	}
	steps := []func(){
		crash,
		func() { f.deploy(current) },
		func() {
			Expect(admin.Patch(ctx, pick(), mergePatch(fmt.Sprintf("spec: {image: web-%d}", random.Int())))).To(Succeed())
		},
		func() { annotate(pick(), apply.HoldAnnotation, "test") },
		func() {
			p := pick()
			excused.Insert(p.Name)
			Expect(admin.Delete(ctx, p)).To(Succeed())
		},
	}
	settle := func() {
		GinkgoHelper()
		for _, p := range allParents() {
			annotate(&p, apply.HoldAnnotation, "null")
		}
		f.deploy(current)
		Eventually(func(g Gomega) {
			for _, p := range allParents() {
				d, settings := &appsv1.Deployment{}, &corev1.ConfigMap{}
				g.Expect(errors.Join(admin.Get(ctx, client.ObjectKeyFromObject(&p), d), admin.Get(ctx, client.ObjectKeyFromObject(&p), settings))).To(Succeed())
				g.Expect([]string{d.Spec.Template.Spec.Containers[0].Image, d.Spec.Template.Spec.Containers[1].Image, settings.Data["setting"]}).
					To(Equal([]string{p.Spec.Image, current.sidecar, current.setting}))
				g.Expect(conditionOf(&p, "UpToDate")).To(And(HaveField("Reason", "Applied"), HaveField("ObservedGeneration", p.Generation)))
			}
		}).Should(Succeed())
	}
	history := func(steps []func(), length int) {
		for range length {
			steps[random.IntN(len(steps))]()
			time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
			broken := slices.DeleteFunc(allDeployments(), func(d appsv1.Deployment) bool {
				return excused.Has(d.Name) || d.Spec.Template.Spec.Containers[1].Image != node.CrashingImage
			})
			Expect(len(broken)).To(BeNumerically("<=", allowed))
		}
	}

	By("queueing nothing while the build stays the same")
	settle()
	history(steps[:4], 8)
	settle()
	Expect(queued.Load()).To(BeZero())

	By("keeping to the limit, and reaching every parent with a good build")
	excused = sets.New(name)
	newBuild := func() {
		current = []build{oldBuild, goodBuild, brokenBuild, brokenBuild, {sidecar: current.sidecar, setting: fmt.Sprint(random.Int())}}[random.IntN(5)]
		f.deploy(current)
	}
	history(append(steps, newBuild, newBuild, newBuild), 20)
	current = build{sidecar: "last"}
	settle()
	Expect(most.Load()).To(And(BeNumerically(">", 0), BeNumerically("<=", allowed)))
}, Entry(nil, uint64(1)), Entry(nil, uint64(2)), Entry(nil, uint64(3)), Entry(nil, uint64(4)))
