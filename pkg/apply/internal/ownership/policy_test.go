package ownership_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

func TestOwnership(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "ownership")
}

const (
	ourLabel    = "labels: {kubebuilder-ssa/parent-uid: now}"
	oldLabel    = "labels: {kubebuilder-ssa/parent-uid: then}"
	fingerprint = "annotations: {kubebuilder-ssa/fingerprint-06e55b63: x}"
	applied     = "managedFields: [{manager: operator, operation: Apply}]"
	refused     = ownership.Relation(-1)
)

func controlledBy(kind, name, uid string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: %s, name: %s, uid: %s, controller: true}]", kind, name, uid)
}

var ours = controlledBy("Service", "app", "now")

var _ = DescribeTable("The policy", func(relation ownership.Relation, mayDelete bool, metadata ...string) {
	policy := ownership.Policy{
		Parent: &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "app", UID: "now"}},
		Scheme: clientgoscheme.Scheme, Manager: "operator", MigrateFrom: []string{"old"},
	}
	obj := &metav1.ObjectMeta{}
	Expect(yaml.UnmarshalStrict([]byte(strings.Join(metadata, "\n")), obj)).To(Succeed())
	if relation == refused {
		_, err := policy.MayWrite(obj)
		Expect(err).To(MatchError(HavePrefix("already exists")))
	} else {
		Expect(policy.MayWrite(obj)).To(Equal(relation))
	}
	Expect(policy.MayDelete(obj)).To(Equal(mayDelete))
},
	Entry("our child", ownership.Controlled, true, ours, applied),
	Entry("one that the old operator made", ownership.Controlled, true, ours, "managedFields: [{manager: old, operation: Update}]"),
	Entry("one that other code made, or a copy of ours", ownership.Controlled, false, ours, ourLabel, fingerprint),
	Entry("one that is to be kept", ownership.Controlled, false, ours, applied, "annotations: {kubebuilder-ssa/prune: disabled}"),
	Entry("however that is spelt", ownership.Controlled, false, ours, applied, `annotations: {kubebuilder-ssa/prune: "false"}`),
	Entry("one that lost its owner reference", ownership.Detached, false, ourLabel, applied),
	Entry("one that was restored alone", ownership.Detached, false, ourLabel, fingerprint),
	Entry("one that was restored with its parent", ownership.Orphaned, false, oldLabel, fingerprint),
	Entry("and with its old owner reference", ownership.Orphaned, false, oldLabel, fingerprint, controlledBy("Service", "app", "then")),
	Entry("that of a parent of another name", refused, false, oldLabel, applied, controlledBy("Service", "other", "then")),
	Entry("that of a parent of another kind", refused, false, oldLabel, applied, controlledBy("Pod", "app", "then")),
	Entry("one with the label alone", refused, false, ourLabel),
	Entry("a stranger's", refused, false),
)
