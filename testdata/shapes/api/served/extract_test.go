package served

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	v1ac "example.com/shapes/api/served/applyconfiguration/served/v1"
	v2ac "example.com/shapes/api/served/applyconfiguration/served/v2"
	v1 "example.com/shapes/api/served/v1"
	v2 "example.com/shapes/api/served/v2"
)

// Two owners share each list and map that the schema lets them share.
var owners = map[string]struct{ object, status string }{
	"a": {`{metadata: {labels: {a: "1"}, finalizers: [example.com/a],
  ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: a}]},
spec: {endpoints: [{name: web}], primary: {name: web, port: 80}, tags: [a], routes: {root: {name: web}}, port: http,
  values: {a: [1]}, raw: {a: {b: c}}, sidecar: {name: proxy, ports: [{containerPort: 53, protocol: UDP}],
    resources: {limits: {cpu: 100m}}}}}`,
		`status: {conditions: [{type: A, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]}`},
	"b": {`{metadata: {labels: {b: "2"}, finalizers: [example.com/b]},
spec: {endpoints: [{name: admin, port: 8080}], tags: [b], routes: {root: {port: 1}}, values: {b: true},
  sidecar: {enabled: true, ports: [{containerPort: 53, protocol: TCP}], resources: {limits: {memory: 1Gi}}}}}`,
		`status: {address: here, conditions: [{type: B, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]}`},
}

func TestExtractReturnsWhatAnOwnerApplied(t *testing.T) {
	g := NewWithT(t)
	env := &envtest.Environment{CRDDirectoryPaths: []string{"../../crds"}, ErrorIfCRDPathMissing: true}
	config, err := env.Start()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(env.Stop()).To(Succeed()) })
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Group: "served.example.com", Version: "v1"})
	c, err := client.New(config, client.Options{Scheme: scheme})
	g.Expect(err).NotTo(HaveOccurred())

	build := func(body string) *v1ac.GatewayApplyConfiguration {
		ac := v1ac.Gateway("gateway", "default")
		g.Expect(yaml.UnmarshalStrict([]byte(body), ac)).To(Succeed())
		return ac
	}
	for _, owner := range []string{"a", "b"} {
		g.Expect(c.Apply(t.Context(), build(owners[owner].object), client.FieldOwner(owner))).To(Succeed())
		g.Expect(c.Status().Apply(t.Context(), build(owners[owner].status), client.FieldOwner(owner))).To(Succeed())
	}
	stored, live := &unstructured.Unstructured{}, &v1.Gateway{}
	stored.SetAPIVersion("served.example.com/v1")
	stored.SetKind("Gateway")
	g.Expect(c.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "gateway"}, stored)).To(Succeed())
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, live)).To(Succeed())

	expectEqual := func(body string, got runtime.ApplyConfiguration, err error) {
		g.Expect(err).NotTo(HaveOccurred())
		want, _ := json.Marshal(build(body))
		g.Expect(json.Marshal(got)).To(MatchJSON(want))
	}
	for owner, applied := range owners {
		object, err := v1ac.ExtractGateway(live, owner)
		expectEqual(applied.object, object, err)
		status, err := v1ac.ExtractGatewayStatus(live, owner)
		expectEqual(applied.status, status, err)

		second, err := v2ac.ExtractGateway((*v2.Gateway)(live), owner)
		g.Expect(err).NotTo(HaveOccurred())
		expectEqual(applied.object, second.WithAPIVersion("served.example.com/v1"), nil)
	}
}
