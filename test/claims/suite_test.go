package claims

import (
	"context"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

const (
	us, them = client.FieldOwner("us"), client.FieldOwner("them")
	name     = "object"
)

var (
	ctx    = context.Background()
	server *cluster.Cluster
	c      client.Client
	ns     string // new for each spec
)

func TestClaims(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "claims")
}

var _ = BeforeSuite(func() {
	logf.SetLogger(GinkgoLogr)
	server = must(cluster.Start())
	DeferCleanup(server.Stop)
	c = must(client.New(server.Admin, client.Options{}))
})

var _ = BeforeEach(func() {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	Expect(c.Create(ctx, namespace)).To(Succeed())
	ns = namespace.Name
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// kind makes objects from YAML.
type kind struct{ apiVersion, name string }

var (
	configMap  = kind{"v1", "ConfigMap"}
	service    = kind{"v1", "Service"}
	definition = kind{"apiextensions.k8s.io/v1", "CustomResourceDefinition"}
)

func (k kind) with(body string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{Object: map[string]any{}}
	Expect(yaml.Unmarshal([]byte(body), &obj.Object)).To(Succeed())
	obj.SetAPIVersion(k.apiVersion)
	obj.SetKind(k.name)
	obj.SetNamespace(ns)
	obj.SetName(name)
	return obj
}

func (k kind) apply(body string, opts ...client.ApplyOption) error {
	return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(k.with(body)), opts...)
}

func (k kind) live() *unstructured.Unstructured {
	GinkgoHelper()
	obj := k.with("{}")
	Expect(c.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
	return obj
}

// field returns a top-level field of the live object, for MatchYAML.
func (k kind) field(key string) []byte {
	GinkgoHelper()
	return must(yaml.Marshal(k.live().Object[key]))
}

// define creates a CRD with the given properties in the spec of v1, v2 and so on. It returns the kind at v1.
func define(properties ...string) (kind, error) {
	versions := ""
	for i, spec := range properties {
		versions += fmt.Sprintf(`{name: v%d, served: true, storage: %t, schema: {openAPIV3Schema:
  {type: object, properties: {spec: {type: object, properties: {%s}}}}}},`, i+1, i == 0, spec)
	}
	crd := definition.with(fmt.Sprintf(
		`spec: {group: %s.example.com, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [%s]}`, ns, versions))
	crd.SetName("things." + ns + ".example.com")
	if err := c.Create(ctx, crd); err != nil {
		return kind{}, err
	}
	thing := kind{ns + ".example.com/v1", "Thing"}
	Eventually(func() error { return thing.apply("{}", us, client.DryRunAll) }).Should(Succeed())
	return thing, nil
}
