package readiness_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/readiness"
)

func TestReadiness(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "readiness")
}

var _ = DescribeTable("Of", func(obj client.Object, status string, want readiness.State) {
	Expect(yaml.Unmarshal([]byte("{kind: K, metadata: {generation: 2}, status: {"+status+"}}"), obj)).To(Succeed())
	state, words := readiness.Of(obj)
	Expect(state).To(Equal(want))
	if want == readiness.Ready {
		Expect(words).To(BeEmpty())
	} else {
		Expect(words).NotTo(BeEmpty())
	}
},
	Entry("a rolled out Deployment", &appsv1.Deployment{}, "observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1", readiness.Ready),
	Entry("one with an old pod left", &appsv1.Deployment{}, "observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 2", readiness.InProgress),
	Entry("one whose failure is of the last generation", &appsv1.Deployment{},
		"observedGeneration: 1, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]", readiness.InProgress),
	Entry("a StatefulSet that is rolling", &appsv1.StatefulSet{}, "observedGeneration: 2, availableReplicas: 1", readiness.InProgress),
	Entry("a DaemonSet with no node", &appsv1.DaemonSet{}, "observedGeneration: 2", readiness.Ready),
	Entry("a complete Job", &batchv1.Job{}, `conditions: [{type: Complete, status: "True"}]`, readiness.Ready),
	Entry("a bound claim", &corev1.PersistentVolumeClaim{}, "phase: Bound", readiness.Ready),
	Entry("a lost one", &corev1.PersistentVolumeClaim{}, "phase: Lost", readiness.Failed),
	Entry("a pod that is not ready", &corev1.Pod{}, "phase: Running", readiness.InProgress),
	Entry("one that has failed", &corev1.Pod{}, "phase: Failed", readiness.Failed),
	Entry("a kind without a status", &corev1.ConfigMap{}, "", readiness.Ready),
	Entry("a custom kind that reports nothing", &unstructured.Unstructured{}, "", readiness.Ready),
	Entry("one that lags", &unstructured.Unstructured{}, "observedGeneration: 1", readiness.InProgress),
	Entry("one that is reconciling", &unstructured.Unstructured{}, `conditions: [{type: Reconciling, status: "True"}]`, readiness.InProgress),
	Entry("one that is stalled", &unstructured.Unstructured{}, `conditions: [{type: Stalled, status: "True"}]`, readiness.Failed),
	Entry("one whose conditions are no list", &unstructured.Unstructured{}, "conditions: fine", readiness.Ready),
)
