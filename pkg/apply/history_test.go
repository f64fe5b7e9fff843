package apply_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// history is an operator, and all that may happen to it. It has a generated password, up to three ConfigMaps,
// a Job that is removed once it has completed, and a custom child in another namespace.
type history struct {
	*rand.Rand
	// wanted stands for the parent's spec: the data of each ConfigMap.
	wanted map[string]map[string]string
	// theirs are the keys that people added, by ConfigMap.
	theirs   map[string]sets.Set[string]
	password []byte
	// server is the custom child. New builds change its version, also to one that is not served.
	server *unstructured.Unstructured
	crd    serverCRD
	// process ends when the operator is killed.
	process context.Context
	// unproven is what was restored or detached and then no longer wanted, before the operator saw it again.
	unproven, unseen sets.Set[string]
}

const foreignName = "foreign"

func (h *history) anyName() string { return fmt.Sprint("child-", h.IntN(3)) }

func (h *history) live() map[string]corev1.ConfigMap {
	list := &corev1.ConfigMapList{}
	Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
	byName := map[string]corev1.ConfigMap{}
	for _, item := range list.Items {
		byName[item.Name] = item
	}
	return byName
}

// reconcile prunes whatever went wrong before, as the most careless of reconcilers would.
func (h *history) reconcile(c client.Client, options ...client.ApplyOption) error {
	options = append(options, force)
	reconcile()
	writer, secret := applier.For(c, owner, us), &corev1.Secret{}
	err := client.IgnoreNotFound(writer.Get(h.process, key(), secret))
	if err == nil {
		if secret.Data == nil {
			secret.Data = map[string][]byte{"password": fmt.Append(nil, h.Int())}
		}
		_, err = writer.Apply(h.process, corev1ac.Secret(name, ns).WithData(secret.Data), options...)
	}
	custom := manifest(h.server.GetAPIVersion(), serverKind, "spec: {port: 80}")
	custom.SetNamespace(h.server.GetNamespace())
	children := []runtime.ApplyConfiguration{job("a"), apply.With(client.ApplyConfigurationFromUnstructured(custom), apply.OwnByLabel, apply.Optional)}
	for _, child := range slices.Sorted(maps.Keys(h.wanted)) {
		children = append(children, configMap(h.wanted[child]).WithName(child))
	}
	for _, child := range children {
		_, childErr := writer.Apply(h.process, child, options...)
		err = errors.Join(err, childErr)
	}
	err = errors.Join(err, writer.Prune(h.process, &corev1.ConfigMap{}, &corev1.Secret{}, &batchv1.Job{}, apply.Kind(h.crd.at("v2"), serverKind)))
	if len(options) == 1 {
		_, statusErr := writer.Status().Apply(h.process, owner.WithConditions(writer.Ready()), force)
		err = errors.Join(err, statusErr)
	}

	for _, request := range wire.Writes() {
		if child := path.Base(request.Path); request.Method == http.MethodDelete {
			Expect(h.wanted).NotTo(HaveKey(child))
			Expect(child).To(HavePrefix("child-"))
			delete(h.theirs, child)
		}
	}
	return err
}

func (h *history) editParent() {
	child := h.anyName()
	if delete(h.wanted, child); h.IntN(4) > 0 {
		h.wanted[child] = map[string]string{fmt.Sprint("ours-", h.IntN(3)): fmt.Sprint(h.IntN(2)), "ours": "always"}
	}
}

func (h *history) editChild() {
	child, exists := h.live()[h.anyName()]
	if !exists {
		return
	}
	switch theirs := fmt.Sprint("theirs-", h.IntN(3)); h.IntN(5) {
	case 0:
		child.Data["ours"] = "edited"
	case 1:
		delete(child.Data, "ours")
	case 2:
		child.OwnerReferences = nil
		h.unseen.Insert(child.Name)
	default:
		child.Data[theirs] = "kept"
		h.theirs[child.Name] = h.theirs[child.Name].Union(sets.New(theirs))
	}
	Expect(admin.Update(ctx, &child, client.FieldOwner(fmt.Sprint("person-", h.IntN(2))))).To(Succeed())
}

// interrupt fails one request of a reconcile. It spares those that fill the cache, which would only be slow.
func (h *history) interrupt(then func()) {
	var left atomic.Int64
	left.Store(h.Int64N(6))
	wire.SetGate(func(request cluster.Request) error {
		if !request.Watch && request.Selector == "" && left.Add(-1) == -1 {
			then()
			return errors.New("connection lost")
		}
		return nil
	})
	defer wire.SetGate(nil)
	_ = h.reconcile(operator)
}

func (h *history) failOnce() { h.interrupt(func() {}) }

func (h *history) kill() {
	var kill context.CancelFunc
	h.process, kill = context.WithCancel(ctx)
	h.interrupt(kill)
	h.process = ctx
	restart()
}

func (h *history) changeVersion() { h.server.SetAPIVersion(h.crd.at(fmt.Sprint("v", 1+h.IntN(3)))) }

// replace comes while the status has the notes. A replace right after a restore would take the only copy.
func (h *history) replace() {
	if len(get[parent.Parent]().Status.Conditions) > 1 {
		replaceParent()
	}
}

func (h *history) restore() {
	if len(get[parent.Parent]().Annotations) < 2 { // The backup would have no copy of the notes.
		return
	}
	objects := []*unstructured.Unstructured{fetchParent(), fetch("v1", "Secret")}
	for child := range h.live() {
		obj := manifest("v1", "ConfigMap", "{}")
		Expect(admin.Get(ctx, client.ObjectKey{Namespace: ns, Name: child}, obj)).To(Succeed())
		objects = append(objects, obj)
		h.unseen.Insert(child)
	}
	restoreFromBackup(objects...)
}

func (h *history) dryRun() {
	if h.IntN(2) == 0 {
		_ = h.reconcile(operator, client.DryRunAll)
	} else {
		_ = h.reconcile(client.NewDryRunClient(operator))
	}
	Expect(wire.Writes()).To(BeEmpty())
}

// noteUnproven records the children that the operator is allowed to leave as they are, in whole or in part.
func (h *history) noteUnproven() {
	for child, live := range h.live() {
		for key := range live.Data {
			if _, isWanted := h.wanted[child][key]; h.unseen.Has(child) && !isWanted {
				h.unproven.Insert(child, child+"/"+key)
			}
		}
	}
}

func (h *history) converge() {
	if err := h.reconcile(operator); apply.ReasonOf(err) == apply.ReasonContested {
		restart()
	}
	Expect(h.reconcile(operator)).To(Succeed())
	restart()
	Expect(h.reconcile(operator)).To(Succeed())
	Expect(wire.Writes()).To(BeEmpty(), "the operator should go quiet")

	live := h.live()
	for child, data := range h.wanted {
		actual := maps.Clone(live[child].Data)
		maps.DeleteFunc(actual, func(key, _ string) bool {
			return h.theirs[child].Has(key) || data[key] == "" && h.unproven.Has(child+"/"+key)
		})
		Expect(actual).To(Equal(data), child)
		h.unseen.Delete(child)
	}
	for child := range live {
		Expect(h.wanted[child] != nil || child == foreignName || h.unproven.Has(child)).To(BeTrue(), "%s should be pruned", child)
	}
}

func (h *history) expectNothingLost() {
	Expect(get[corev1.Secret]().Data["password"]).To(Equal(h.password))
	Expect(exists[batchv1.Job]()).To(BeFalse(), "the Job should not run again")
	custom := apply.Kind(h.crd.at("v2"), serverKind)
	Expect(admin.Get(ctx, client.ObjectKeyFromObject(h.server), custom)).To(Succeed())
	Expect(custom.GetUID()).To(Equal(h.server.GetUID()))
	live := h.live()
	Expect(live[foreignName].Data).To(Equal(aAndB))
	for child, keys := range h.theirs {
		for key := range keys {
			Expect(live[child].Data).To(HaveKey(key), child)
		}
	}
}

var _ = DescribeTable("In any history, nothing that is wanted or foreign is lost, and the operator converges", func(seed int) {
	h := &history{
		Rand:   rand.New(rand.NewPCG(2, uint64(seed))),
		wanted: map[string]map[string]string{"child-0": {"ours": "always", "ours-0": "0"}},
		theirs: map[string]sets.Set[string]{}, unproven: sets.New[string](), unseen: sets.New[string](),
		crd: newServerCRD(nil, portOnly, portOnly), process: ctx,
	}
	h.server = manifest(h.crd.at("v1"), serverKind, "{}")
	h.server.SetNamespace(newNamespace())
	h.converge()
	completeJob()
	Expect(h.reconcile(operator)).To(Succeed())
	removeJob()
	Expect(admin.Get(ctx, client.ObjectKeyFromObject(h.server), h.server)).To(Succeed())
	h.password = get[corev1.Secret]().Data["password"]
	model := h.live()["child-0"]
	Expect(admin.Create(ctx, &corev1.ConfigMap{Data: aAndB, ObjectMeta: metav1.ObjectMeta{
		Name: foreignName, Namespace: ns, Labels: model.Labels, OwnerReferences: model.OwnerReferences,
	}})).To(Succeed())

	steps := []func(){
		h.editParent, h.editParent, h.editChild, h.editChild, h.failOnce, h.kill,
		h.restore, h.replace, h.changeVersion, h.dryRun, h.converge, restart,
	}
	for range 100 {
		steps[h.IntN(len(steps))]()
		h.noteUnproven()
		h.expectNothingLost()
	}
	h.converge()
}, Entry(nil, 1), Entry(nil, 2), Entry(nil, 3), Entry(nil, 4))
