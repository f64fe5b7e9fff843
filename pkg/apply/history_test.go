package apply_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// history is an operator with a generated password and up to three ConfigMaps, and all that may happen to it.
type history struct {
	*rand.Rand
	// wanted stands for the parent's spec: the data of each ConfigMap.
	wanted map[string]map[string]string
	// theirs are the keys that people added, by ConfigMap.
	theirs   map[string]sets.Set[string]
	password []byte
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
	owner = get[parent.Parent]()
	wire.Reset()
	writer, secret := applier.For(c, owner, us), &corev1.Secret{}
	err := client.IgnoreNotFound(writer.Get(ctx, key(), secret))
	if err == nil {
		if secret.Data == nil {
			secret.Data = map[string][]byte{"password": fmt.Append(nil, h.Int())}
		}
		_, err = writer.Apply(ctx, corev1ac.Secret(name, ns).WithData(secret.Data), options...)
	}
	for _, child := range slices.Sorted(maps.Keys(h.wanted)) {
		_, childErr := writer.Apply(ctx, configMap(h.wanted[child]).WithName(child), options...)
		err = errors.Join(err, childErr)
	}
	err = errors.Join(err, writer.Prune(ctx, &corev1.ConfigMap{}, &corev1.Secret{}))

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

func (h *history) failOnce() {
	left := h.IntN(6)
	wire.SetGate(func(cluster.Request) error {
		if left--; left == -1 {
			return errors.New("connection lost")
		}
		return nil
	})
	defer wire.SetGate(nil)
	_ = h.reconcile(operator)
}

func (h *history) restore() {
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
	}
	h.converge()
	h.password = get[corev1.Secret]().Data["password"]
	model := h.live()["child-0"]
	Expect(admin.Create(ctx, &corev1.ConfigMap{Data: aAndB, ObjectMeta: metav1.ObjectMeta{
		Name: foreignName, Namespace: ns, Labels: model.Labels, OwnerReferences: model.OwnerReferences,
	}})).To(Succeed())

	steps := []func(){h.editParent, h.editParent, h.editChild, h.editChild, h.failOnce, h.failOnce, h.restore, h.dryRun, h.converge, restart}
	for range 100 {
		steps[h.IntN(len(steps))]()
		h.noteUnproven()
		h.expectNothingLost()
	}
	h.converge()
}, Entry(nil, 1), Entry(nil, 2), Entry(nil, 3), Entry(nil, 4))
