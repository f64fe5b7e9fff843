package node

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// parent is a Database or a Cache.
type parent struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Primary    string
		Conditions []metav1.Condition
	}
}

func parentsOf(kind string) []parent {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion("data.example.com/v1")
	list.SetKind(kind + "List")
	Expect(admin.List(ctx, list, client.InNamespace("default"))).To(Succeed())
	var decoded struct{ Items []parent }
	Expect(json.Unmarshal(must(list.MarshalJSON()), &decoded)).To(Succeed())
	return decoded.Items
}

// condition returns "Reason: message", or nothing for a condition that is not about the present spec.
func (p parent) condition(conditionType string) string {
	c := meta.FindStatusCondition(p.Status.Conditions, conditionType)
	if c == nil || c.ObservedGeneration != p.Generation {
		return ""
	}
	return fmt.Sprintf("%s: %s", c.Reason, c.Message)
}

// conditions returns a function that gives one condition of each parent of a kind.
func conditions(kind, conditionType string) func() []string {
	return func() (all []string) {
		for _, p := range parentsOf(kind) {
			all = append(all, p.condition(conditionType))
		}
		return all
	}
}

func awaitRest(kind string) {
	Eventually(func(g Gomega) {
		g.Expect(conditions(kind, "UpToDate")()).To(HaveEach(HavePrefix("Applied")))
		g.Expect(conditions(kind, "Ready")()).To(HaveEach(HavePrefix("Reconciled")))
	}).WithOffset(1).Should(Succeed())
}
