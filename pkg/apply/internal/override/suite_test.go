package override_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/override"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

func TestOverride(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "override")
}

const (
	statefulSet = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop, labels: {app: db}}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce]}}]
  template:
    metadata: {labels: {app: db}, annotations: {kubebuilder-ssa/config-checksum: auto}}
    spec:
      serviceAccountName: db
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: settings, configMap: {name: db}}]
      initContainers: [{name: tune, image: tune, securityContext: {privileged: true}}]
      containers:
      - name: db
        image: db
        volumeMounts: [{name: data, mountPath: /data}]
        env: [{name: MODE, value: fast}, {name: TOKEN, valueFrom: {secretKeyRef: {name: shared, key: token}}}]
        ports: [{containerPort: 53, protocol: TCP}]
        readinessProbe: {tcpSocket: {port: 53}, periodSeconds: 5}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}`
	service = "{apiVersion: v1, kind: Service, metadata: {name: db, namespace: shop}, spec: {selector: {app: db}, ports: [{port: 53}]}}"
	secret  = "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {user: admin}}"
	widget  = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: db, namespace: shop}, spec: {parts: [{id: 1, name: a}], tags: [a], plain: [{name: a}]}}"
)

func decode(text string) (value content.Value) {
	GinkgoHelper()
	Expect(utilyaml.Unmarshal([]byte(text), &value)).To(Succeed())
	return value
}

func childOf(text string) override.Child {
	obj := &unstructured.Unstructured{Object: content.AsMap(decode(text))}
	c := override.Child{Content: obj.Object, Target: server.Target{GVK: obj.GroupVersionKind(), NamespacedName: client.ObjectKeyFromObject(obj)}}
	c.IsScaled = text == deployment
	if text == secret {
		c.Generated = map[string]int{"password": 26}
	} else {
		c.Siblings = []server.Target{childOf(secret).Target}
	}
	return c
}

func patch(c override.Child, allowed override.Allowance, texts ...string) (content.Map, error) {
	patches := make([]override.Patch, len(texts))
	for i, text := range texts {
		patches[i] = override.Patch{Kind: c.GVK.Kind, Text: text}
	}
	return override.New(nil, nil, patches, allowed).Apply(c)
}

// inPod and inContainer return a strategic merge patch of the StatefulSet.
func inPod(fields string) string { return "spec: {template: {spec: {" + fields + "}}}" }

func inContainer(fields string) string { return inPod("containers: [{name: db, " + fields + "}]") }

func at(obj content.Map, pointer string) content.Value {
	GinkgoHelper()
	parsed, err := content.ParsePointer(pointer)
	Expect(err).NotTo(HaveOccurred())
	return content.At(obj, parsed.Resolve(obj))
}
