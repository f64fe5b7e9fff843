package apply_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

// changeOne makes one random change somewhere in a value.
func changeOne(random *rand.Rand, value any) any {
	switch value := value.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(value))
		if len(keys) == 0 || random.IntN(8) == 0 {
			value[fmt.Sprint("k", random.IntN(3))] = "added"
		} else if key := keys[random.IntN(len(keys))]; random.IntN(5) == 0 {
			delete(value, key)
		} else {
			value[key] = changeOne(random, value[key])
		}
	case []any:
		if len(value) == 0 {
			break
		}
		switch i := random.IntN(len(value)); random.IntN(6) {
		case 0:
			return slices.Delete(value, i, i+1)
		case 1:
			slices.Reverse(value)
		default:
			value[i] = changeOne(random, value[i])
		}
	case string:
		return value + "x"
	case int64:
		return value + 1
	case bool:
		return !value
	}
	return value
}

// substance is an object less what a write that changes nothing may still touch.
func substance(obj *unstructured.Unstructured) (map[string]any, map[string]string) {
	fields := fieldsOf(obj)
	obj.SetManagedFields(nil)
	obj.SetResourceVersion("")
	return obj.Object, fields
}

var _ = DescribeTable("Whenever an apply is skipped, the real one would have changed nothing",
	func(apiVersion, kind, body string) {
		random := rand.New(rand.NewPCG(1, uint64(len(body))))
		desired := config(apiVersion, kind, body)
		applied(desired)
		sent := &unstructured.Unstructured{}
		Expect(sent.UnmarshalJSON(wire.Writes()[0].Body)).To(Succeed())
		sent.SetResourceVersion("")

		skips, repairs := 0, 0
		for range 150 {
			live := fetch(apiVersion, kind)
			manager := client.FieldOwner(fmt.Sprint("manager-", random.IntN(3)))
			byApply := random.IntN(3) == 0
			if byApply {
				live = manifest(apiVersion, kind, body)
			}
			switch part := random.IntN(6); {
			case part == 0:
				live.SetLabels(map[string]string{"team": fmt.Sprint(random.IntN(2))})
			case part == 1 && !byApply:
				changeOne(random, live.Object["metadata"].(map[string]any)["annotations"])
			default:
				changeOne(random, live.Object["spec"])
			}
			// An edit that the server refuses is as good as none.
			if byApply {
				_ = admin.Apply(ctx, client.ApplyConfigurationFromUnstructured(live), manager, force)
			} else {
				_ = admin.Update(ctx, live, manager)
			}
			if random.IntN(2) == 0 {
				restart()
			}

			if _, err := reconcile().Apply(ctx, desired, force); apply.ReasonOf(err) == apply.ReasonContested {
				restart()
				applied(desired)
			} else {
				Expect(err).NotTo(HaveOccurred())
			}
			if len(wire.Writes()) > 0 {
				repairs++
				continue
			}
			skips++
			content, fields := substance(fetch(apiVersion, kind))
			reply := sent.DeepCopy()
			Expect(admin.Apply(ctx, client.ApplyConfigurationFromUnstructured(reply), us, force)).To(Succeed())
			contentAfter, fieldsAfter := substance(reply)
			Expect(contentAfter).To(Equal(content))
			Expect(fieldsAfter).To(Equal(fields))
		}
		Expect([]int{skips, repairs}).To(HaveEach(BeNumerically(">", 15)), "the edits should exercise both outcomes")
	},
	Entry("Deployment", "apps/v1", "Deployment", `spec: {replicas: 2, selector: {matchLabels: {a: b}}, template: {
  metadata: {labels: {a: b, c: d}}, spec: {hostNetwork: false, nodeSelector: {disk: ssd}, containers: [
    {name: web, image: web, args: [a, b], env: [{name: A, value: ""}, {name: B, value: b}], ports: [{containerPort: 80}]},
    {name: log, image: log}]}}}`),
	Entry("Service", "v1", "Service", `spec: {selector: {a: b}, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}`),
	Entry("custom resource", "test.example.com/v1", "Widget", `spec: {size: 1, whole: {a: b, c: d}, tags: [a, b],
  free: {one: {leaf: 1}, two: {deep: {leaf: a, list: [1, 2]}}}, parts: [{name: a}, {name: b, weight: 2}]}`),
)
