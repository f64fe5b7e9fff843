package plan_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

func TestPlan(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "plan")
}

func object(apiVersion, kind, body string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s}", apiVersion, kind, body), obj)).To(Succeed())
	obj.SetNamespace("default")
	obj.SetName("app")
	return obj
}

func input(desired *unstructured.Unstructured) plan.Input {
	return plan.Input{
		Desired: desired, Kind: plan.Kind{IsNamespaced: true, IsBuiltin: true}, Force: true, Facts: plan.Facts{LiveParent: &corev1.Service{}},
		Policy: ownership.Policy{
			Parent: &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "app", UID: "parent"}},
			Scheme: clientgoscheme.Scheme, Manager: "operator",
		},
	}
}

func created(in plan.Input) *unstructured.Unstructured {
	GinkgoHelper()
	p, err := plan.Child(in)
	Expect(err).NotTo(HaveOccurred())
	return p.Steps[0].(plan.Apply).Object
}

const marks = `"f:metadata": {"f:labels": {"f:kubebuilder-ssa/parent-uid": {}}, "f:annotations": {"f:kubebuilder-ssa/fingerprint-06e55b63": {}},
  "f:ownerReferences": {'k:{"uid":"parent"}': {}}}`

func entry(manager, operation, apiVersion, fields string) (e metav1.ManagedFieldsEntry) {
	GinkgoHelper()
	Expect(yaml.Unmarshal(fmt.Appendf(nil, "{manager: %s, operation: %s, apiVersion: %s, fieldsV1: {%s}}", manager, operation, apiVersion, fields), &e)).To(Succeed())
	return e
}

func describe(p plan.Plan) string {
	if p.Refusal != nil {
		return string(p.Refusal.Reason)
	} else if p.Parent != nil {
		return "parent"
	} else if p.Question != plan.NoQuestion {
		return fmt.Sprint("question ", p.Question)
	}
	var steps []string
	for _, step := range p.Steps {
		steps = append(steps, reflect.TypeOf(step).Name())
	}
	return strings.Join(steps, " ")
}

func asks(question plan.Question) string { return describe(plan.Plan{Question: question}) }

var _ = DescribeTable("The plan for a child", func(outcome string, changes ...func(*plan.Input)) {
	in := input(object("apps/v1", "Deployment", "spec: {replicas: 2, secretName: key}"))
	in.Live = created(in)
	in.Live.SetManagedFields([]metav1.ManagedFieldsEntry{entry("operator", "Apply", "apps/v1", marks+`, "f:spec": {"f:replicas": {}, "f:secretName": {}}`)})
	for _, change := range changes {
		change(&in)
	}
	desired := in.Desired.DeepCopy()
	Expect(plan.Child(in)).To(WithTransform(describe, Equal(outcome)))
	Expect(in.Desired).To(Equal(desired))
},
	Entry("that is up to date", ""),
	Entry("that changes", "Apply", changed),
	Entry("that is absent", "Apply", absent),
	Entry("whose parent may be gone", asks(plan.AskParent), absent, func(in *plan.Input) { in.LiveParent = nil }),
	Entry("that has no owner reference, and is not listed on the parent", "parent", absent, func(in *plan.Input) { in.Policy.Mode = ownership.ByLabel }),
	Entry("that is ordered after another", "Waiting", changed, func(in *plan.Input) { in.WaitsFor = errors.New("waits") }),
	Entry("that cannot change", "Invalid", changed, immutable),
	Entry("and may be replaced", asks(plan.AskCreatable), changed, immutable, replaceable),
	Entry("by a valid one", "Delete", changed, immutable, replaceable, creatable),
	Entry("whose replica count is someone else's", "parent", withoutReplicas, immutable, replaceable, creatable),
	Entry("unless it is to be kept", "Invalid", changed, immutable, replaceable, creatable,
		func(in *plan.Input) { in.Live.SetAnnotations(map[string]string{ownership.PruneAnnotation: "disabled"}) }),
	Entry("that is someone else's", "NotOwned", detached, func(in *plan.Input) { in.Live.SetLabels(nil) }),
	Entry("that is being deleted", "", changed, func(in *plan.Input) { in.Live.SetDeletionTimestamp(&metav1.Time{Time: time.Unix(1, 0)}) }),
	Entry("from a cache that strips it", asks(plan.AskUncached), stripped),
	Entry("that has no managedFields", asks(plan.AskOwners), stripped, func(in *plan.Input) { in.IsUncached = true }),
	Entry("that stops setting replicas", "RewriteManagedFields Apply", withoutReplicas),
	Entry("and has an entry of another version", asks(plan.AskVersions), withoutReplicas, alsoOwnedAtBeta),
	Entry("whose entry cannot be converted", "RewriteManagedFields Apply", changed, alsoOwnedAtBeta,
		func(in *plan.Input) { in.VersionsChecked, in.Unconvertible = true, []string{"apps/v1beta1"} }),
	Entry("whose entries cannot be trusted", "Apply", alsoOwnedAtBeta, func(in *plan.Input) { liveSpec(in)["replicas"] = int64(9) }),
	Entry("that lacks a field which we own", "", dropped),
	Entry("when it is time to send that again", "Apply", dropped, func(in *plan.Input) { in.Resend = true }),
	Entry("that was restored", asks(plan.AskParents), restored),
	Entry("whose parent is gone", "RewriteManagedFields Apply", restored, func(in *plan.Input) { in.Parents = map[types.UID]string{} }),
	Entry("whose parent lives", "NotOwned", restored, func(in *plan.Input) { in.Parents = map[types.UID]string{"parent": "Service other"} }),
	Entry("that refers to one which failed", "Waiting", changed, unwritten("Secret")),
	Entry("and does not change", "", unwritten("Secret")),
	Entry("that only shares a name with one which failed", "Apply", changed, unwritten("ConfigMap")),
	Entry("that is fought over", "Contested", changed, func(in *plan.Input) { in.Contested = errors.New("wait") }),
	Entry("of a custom kind, whose spec is emptied", asks(plan.AskAccepted), emptied),
	Entry("and that is accepted", "Patch Apply", emptied, func(in *plan.Input) { in.IsAccepted = true }),
)

func liveSpec(in *plan.Input) content.Map {
	return content.AsMap(in.Live.(*unstructured.Unstructured).Object["spec"])
}
func changed(in *plan.Input)     { in.Desired.SetLabels(map[string]string{"new": "label"}) }
func immutable(in *plan.Input)   { in.IsImmutable, in.Rejection = true, errors.New("immutable") }
func replaceable(in *plan.Input) { in.Replace = true }
func creatable(in *plan.Input)   { in.IsCreatable = true }
func absent(in *plan.Input)      { in.Live = nil }
func detached(in *plan.Input)    { in.Live.SetOwnerReferences(nil) }
func stripped(in *plan.Input)    { in.Live.SetManagedFields(nil) }
func dropped(in *plan.Input)     { delete(liveSpec(in), "secretName") }
func withoutReplicas(in *plan.Input) {
	unstructured.RemoveNestedField(in.Desired.Object, "spec", "replicas")
}

func emptied(in *plan.Input) {
	in.HasScale = new(bool)
	in.Kind.IsBuiltin, in.VersionsChecked, in.Desired = false, true, object("example.com/v1", "Widget", "spec: {}")
}

func alsoOwnedAtBeta(in *plan.Input) {
	in.Live.SetManagedFields(append(in.Live.GetManagedFields(), entry("person", "Update", "apps/v1beta1", `"f:spec": {"f:paused": {}}`)))
}

func restored(in *plan.Input) {
	detached(in)
	in.Policy.Parent.SetUID("restored")
	in.Live.SetManagedFields([]metav1.ManagedFieldsEntry{entry("backup", "Update", "apps/v1", marks)})
}

func unwritten(kind string) func(*plan.Input) {
	return func(in *plan.Input) {
		in.Unwritten = []corev1.ObjectReference{{Kind: kind, Namespace: "default", Name: "key"}}
	}
}

// These were computed by the first release. Another value would write to every child in every cluster.
var _ = DescribeTable("The fingerprint", func(apiVersion, kind, body, fingerprint string, migrateFrom ...string) {
	in := input(object(apiVersion, kind, body))
	if in.Kind.IsBuiltin = !strings.Contains(apiVersion, "."); len(migrateFrom) > 0 {
		in.Policy.MigrateFrom = migrateFrom
	}
	Expect(created(in).GetAnnotations()).To(HaveKeyWithValue("kubebuilder-ssa/fingerprint-06e55b63", fingerprint))
},
	Entry("of data", "v1", "ConfigMap", `data: {a: "<1>"}`, "57a5e0c79af521c2e89bdf93b0295d72"),
	Entry("under MigrateFrom", "v1", "ConfigMap", `data: {a: "<1>"}`, "aca08545ed025a6ad5381f378d73088e", "manager", "old"),
	Entry("of a Secret's keys", "v1", "Secret", "stringData: {b: x}, data: {a: eA==}", "150d0a05183fd00c566fd2269be53eab"),
	Entry("of blanks", "v1", "Pod", `metadata: {labels: {}}, spec: {ports: [{port: 80, protocol: ""}]}, status: {}`, "2ba41c6670ac3e75e957aaaeecc30da8"),
	Entry("of an empty spec", "example.com/v1", "Widget", "spec: {}", "951095604cff568668fb904de22fd768"),
)
