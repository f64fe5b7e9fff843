package apply_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

// serveWebhook answers reviews on loopback. It returns the URL and the certificate to trust.
func serveWebhook[Review any](answer func(*Review)) (url string, caBundle []byte) {
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		review := new(Review)
		Expect(json.NewDecoder(r.Body).Decode(review)).To(Succeed())
		answer(review)
		w.Header().Set("Content-Type", "application/json")
		Expect(json.NewEncoder(w).Encode(review)).To(Succeed())
	}))
	DeferCleanup(hook.Close)
	return hook.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})
}

func workload(kind, spec, pod, container string) runtime.ApplyConfiguration {
	return config("apps/v1", kind, fmt.Sprintf(`spec: {%s selector: {matchLabels: {a: b}}, template: {
  metadata: {labels: {a: b}}, spec: {%s containers: [{%s name: web, image: "web:1"}]}}}`, spec, pod, container))
}

func expectSkipped(configs ...runtime.ApplyConfiguration) {
	GinkgoHelper()
	time.Sleep(1100 * time.Millisecond) // managedFields' times tick in seconds, and a faster test hides writes
	restart()
	for _, config := range configs {
		Expect(applied(config)).To(Equal(apply.Unchanged))
		Expect(wire.Writes()).To(BeEmpty(), "%s", must(json.Marshal(config)))
	}
}

var _ = Describe("After a restart", func() {
	It("nothing is sent for values that the server defaults, rounds or drops", func() {
		configs := []runtime.ApplyConfiguration{
			workload("Deployment", "strategy: {},",
				`hostNetwork: false, volumes: [{name: tmp, emptyDir: {}},
  {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}],`,
				`resources: {limits: {cpu: "0.0001"}},
  ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}],
  env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
    {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}, {name: C, value: ""}],`),
			workload("StatefulSet", `serviceName: app, volumeClaimTemplates: [{metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],`, "", ""),
			config("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}"),
			config("rbac.authorization.k8s.io/v1", "RoleBinding",
				"{roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: u}]}"),
			config("test.example.com/v1", "Widget",
				"spec: {size: 0, free: {a: {b: 1}, c: {}}, whole: {a: b}, tags: [], parts: [{name: x}]}"),
			config("v1", "ServiceAccount", "{}"),
			service(80),
		}
		for _, config := range configs {
			Expect(applied(config)).To(Equal(apply.Created))
		}
		expectSkipped(configs...)
	})

	It("nothing is sent for values that admission rewrites", func() {
		url, ca := serveWebhook(func(review *admissionv1.AdmissionReview) {
			review.Response = &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
				Patch: []byte(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror/web:1"},
					{"op": "add", "path": "/spec/template/spec/tolerations/-", "value": {"key": "spot", "operator": "Exists"}}]`),
			}
		})
		hook := manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", fmt.Sprintf(`webhooks:
- name: mirror.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
  rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]`,
			url, must(json.Marshal(ca)), ns))
		hook.SetNamespace("")
		Expect(admin.Create(ctx, hook)).To(Succeed())
		DeferCleanup(func() error { return admin.Delete(ctx, hook) })

		desired := workload("Deployment", "", "tolerations: [{key: gpu, operator: Exists}],", "")
		Eventually(func() *appsv1.Deployment {
			return must(reconcile().Apply(ctx, desired, client.DryRunAll)).Object.(*appsv1.Deployment)
		}).Should(HaveField("Spec.Template.Spec.Tolerations", HaveLen(2)))
		applied(desired)
		expectSkipped(desired)
	})
})
