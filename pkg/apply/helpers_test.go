package apply_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// admit puts a webhook before the writes to a resource in this spec's namespace, and waits until the server calls it.
// The probe is an object whose creation it sees.
func admit(kind, resource string, probe client.Object, answer func(*admissionv1.AdmissionRequest, *admissionv1.AdmissionResponse)) {
	GinkgoHelper()
	var called atomic.Bool
	url, ca := serveWebhook(func(review *admissionv1.AdmissionReview) {
		called.Store(true)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		answer(review.Request, review.Response)
	})
	hook := manifest("admissionregistration.k8s.io/v1", kind+"WebhookConfiguration", fmt.Sprintf(`webhooks:
- name: hook.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [%s], operations: [CREATE, UPDATE]}]`,
		url, must(json.Marshal(ca)), ns, resource))
	hook.SetNamespace("")
	hook.SetName(ns)
	Expect(admin.Create(ctx, hook)).To(Succeed())
	DeferCleanup(func() error { return admin.Delete(ctx, hook) })
	Eventually(func() bool {
		_ = admin.Create(ctx, probe.DeepCopyObject().(client.Object), client.DryRunAll) // which the webhook may deny
		return called.Load()
	}).Should(BeTrue())
}

// logged returns a context whose log lines are collected.
func logged() (context.Context, *[]string) {
	lines := new([]string)
	return logf.IntoContext(ctx, funcr.New(func(_, line string) { *lines = append(*lines, line) }, funcr.Options{})), lines
}

func events() []eventsv1.Event {
	list := &eventsv1.EventList{}
	Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
	return list.Items
}

// restoreFromBackup makes objects again as a backup tool does: with new UIDs, no owner references, and under its own name.
func restoreFromBackup(objects ...*unstructured.Unstructured) {
	GinkgoHelper()
	for _, obj := range objects {
		Expect(errors.Join(admin.Patch(ctx, obj.DeepCopy(), mergePatch("metadata: {finalizers: null}")), admin.Delete(ctx, obj))).To(Succeed())
		for _, field := range []string{"uid", "resourceVersion", "managedFields", "ownerReferences"} {
			unstructured.RemoveNestedField(obj.Object, "metadata", field)
		}
		unstructured.RemoveNestedField(obj.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(obj.Object, "spec", "clusterIPs")
		Expect(admin.Create(ctx, obj, client.FieldOwner("backup-tool"))).To(Succeed())
	}
}

func fetchParent() *unstructured.Unstructured { return fetch("test.example.com/v1", "Parent") }

func clearManagedFields(obj client.Object) {
	GinkgoHelper()
	Expect(admin.Patch(ctx, obj, mergePatch("metadata: {managedFields: [{}]}"))).To(Succeed())
	Expect(obj.GetManagedFields()).To(BeEmpty())
}

func withProbe() *appsv1ac.DeploymentApplyConfiguration {
	desired := deployment()
	containerOf(desired).WithLivenessProbe(corev1ac.Probe().WithHTTPGet(corev1ac.HTTPGetAction().WithPort(intstr.FromInt32(80))))
	return desired
}

func liveContainer() corev1.Container {
	return get[appsv1.Deployment]().Spec.Template.Spec.Containers[0]
}

func editContainer(change func(*corev1.Container)) {
	GinkgoHelper()
	edit(func(d *appsv1.Deployment) { change(&d.Spec.Template.Spec.Containers[0]) })
}

// replaceParent does what kubectl replace does with the file that the parent was made from.
func replaceParent() {
	GinkgoHelper()
	Eventually(func() error {
		live := get[parent.Parent]()
		live.ObjectMeta = metav1.ObjectMeta{Namespace: ns, Name: name, ResourceVersion: live.ResourceVersion}
		return admin.Update(ctx, live, client.FieldOwner("kubectl-replace"))
	}).Should(Succeed())
}

// denyBy has a policy refuse an operation in this spec's namespace, and waits until probe meets it.
func denyBy(operation, resource, message string, probe func() error) {
	GinkgoHelper()
	for kind, spec := range map[string]string{
		"ValidatingAdmissionPolicy": fmt.Sprintf(`spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
    resourceRules: [{apiGroups: ["*"], apiVersions: [v1], resources: [%s], operations: [%s]}]
  validations: [{expression: "false", messageExpression: %q}]`, ns, resource, operation, message),
		"ValidatingAdmissionPolicyBinding": "spec: {policyName: " + ns + ", validationActions: [Deny]}",
	} {
		policy := manifest("admissionregistration.k8s.io/v1", kind, spec)
		policy.SetName(ns)
		Expect(admin.Create(ctx, policy)).To(Succeed())
		DeferCleanup(admin.Delete, ctx, policy)
	}
	Eventually(probe).Should(MatchError(ContainSubstring("ValidatingAdmissionPolicy")))
}

func pods() []corev1.Pod {
	list := &corev1.PodList{}
	Expect(admin.List(ctx, list, client.InNamespace(ns))).To(Succeed())
	return list.Items
}
