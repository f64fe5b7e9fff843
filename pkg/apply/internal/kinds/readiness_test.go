package kinds_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

func TestKinds(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "kinds")
}

var _ = DescribeTable("Of", func(obj client.Object, status string, want kinds.State) {
	Expect(yaml.Unmarshal([]byte("{kind: K, metadata: {generation: 2}, status: {"+status+"}}"), obj)).To(Succeed())
	gvk, _ := apiutil.GVKForObject(obj, scheme.Scheme)
	got := kinds.Of(gvk).ReadinessOf(obj)
	state, words := got.State, got.Words
	Expect(state).To(Equal(want))
	if want == kinds.Ready {
		Expect(words).To(BeEmpty())
	} else {
		Expect(words).NotTo(BeEmpty())
	}
},
	Entry("a rolled out Deployment", &appsv1.Deployment{}, "observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1", kinds.Ready),
	Entry("one with an old pod left", &appsv1.Deployment{}, "observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 2", kinds.InProgress),
	Entry("one whose failure is of the last generation", &appsv1.Deployment{},
		"observedGeneration: 1, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]", kinds.InProgress),
	Entry("a StatefulSet that is rolling", &appsv1.StatefulSet{}, "observedGeneration: 2, availableReplicas: 1", kinds.InProgress),
	Entry("a DaemonSet with no node", &appsv1.DaemonSet{}, "observedGeneration: 2", kinds.Ready),
	Entry("a complete Job", &batchv1.Job{}, `conditions: [{type: Complete, status: "True"}]`, kinds.Ready),
	Entry("a bound claim", &corev1.PersistentVolumeClaim{}, "phase: Bound", kinds.Ready),
	Entry("a lost one", &corev1.PersistentVolumeClaim{}, "phase: Lost", kinds.Failed),
	Entry("a pod that is not ready", &corev1.Pod{}, "phase: Running", kinds.InProgress),
	Entry("one that has failed", &corev1.Pod{}, "phase: Failed", kinds.Failed),
	Entry("a kind without a status", &corev1.ConfigMap{}, "", kinds.Ready),
	Entry("a custom kind that reports nothing", &unstructured.Unstructured{}, "", kinds.Ready),
	Entry("one that lags", &unstructured.Unstructured{}, "observedGeneration: 1", kinds.InProgress),
	Entry("one that is reconciling", &unstructured.Unstructured{}, `conditions: [{type: Reconciling, status: "True"}]`, kinds.InProgress),
	Entry("one that is stalled", &unstructured.Unstructured{}, `conditions: [{type: Stalled, status: "True"}]`, kinds.Failed),
	Entry("one whose conditions are no list", &unstructured.Unstructured{}, "conditions: fine", kinds.Ready),
)
