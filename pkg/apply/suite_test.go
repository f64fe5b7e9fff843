package apply_test

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

const (
	us   = client.FieldOwner("operator")
	name = "app" // of the parent and its children
)

var (
	ctx    = context.Background()
	force  = client.ForceOwnership
	scheme = parent.Scheme()

	// A spec with this label runs on a cluster with Kubernetes' controllers. On the other, only the spec itself
	// and the operator change anything, so that it can count writes and set any status.
	withWorkloads = Label("workloads")
	clusters      = map[bool]testCluster{}

	// These are set for each spec.
	server   *cluster.Cluster
	admin    client.Client // everyone else
	ns       string
	owner    *parent.Parent
	wire     *cluster.Recorder
	operator client.Client
	applier  *apply.Applier
)

type testCluster struct {
	*cluster.Cluster
	admin client.Client
}

func TestApply(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "apply")
}

var _ = BeforeSuite(func() {
	logf.SetLogger(GinkgoLogr)
	for _, hasWorkloads := range []bool{false, true} {
		server = must(cluster.Start("testdata/widget.yaml"))
		DeferCleanup(server.Stop)
		install(parent.CRD())
		clusters[hasWorkloads] = testCluster{server, must(client.New(server.Admin, client.Options{Scheme: scheme}))}
	}
	DeferCleanup(must(server.StartWorkloads(io.Discard)))
})

var _ = BeforeEach(func() {
	chosen := clusters[slices.Contains(CurrentSpecReport().Labels(), withWorkloads[0])]
	server, admin = chosen.Cluster, chosen.admin
	ns, wire = newNamespace(), &cluster.Recorder{}
	owner = newParent(name)
	runAs(server.Admin)
})

func newNamespace() string {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	Expect(admin.Create(ctx, namespace)).To(Succeed())
	return namespace.Name
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func install(crd *apiextensionsv1.CustomResourceDefinition) {
	GinkgoHelper()
	must(envtest.InstallCRDs(server.Admin, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{crd}}))
}

func newParent(name string) *parent.Parent {
	GinkgoHelper()
	p := &parent.Parent{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: ns}, Spec: parent.Spec{Image: "web"}}
	Expect(admin.Create(ctx, p, client.FieldOwner("helm"))).To(Succeed())
	return p
}

// reconcile starts a reconcile of the parent as it now is, and a new count of requests.
func reconcile() *apply.Writer {
	GinkgoHelper()
	owner = get[parent.Parent]()
	awaitWatches()
	wire.Reset()
	return applier.For(operator, owner, us)
}

// applied runs a reconcile that applies one child.
func applied(config runtime.ApplyConfiguration) apply.Action {
	GinkgoHelper()
	return must(reconcile().Apply(ctx, config, force)).Action
}

// refused runs a reconcile that fails to.
func refused(config runtime.ApplyConfiguration, reason apply.Reason) error {
	GinkgoHelper()
	_, err := reconcile().Apply(ctx, config, force)
	Expect(apply.ReasonOf(err)).To(Equal(reason), "%v", err)
	return err
}

type object[T any] interface {
	*T
	client.Object
}

func key() client.ObjectKey { return client.ObjectKey{Namespace: ns, Name: name} }

func get[T any, P object[T]]() P {
	GinkgoHelper()
	obj := P(new(T))
	Expect(admin.Get(ctx, key(), obj)).To(Succeed())
	return obj
}

func exists[T any, P object[T]]() bool {
	GinkgoHelper()
	err := admin.Get(ctx, key(), P(new(T)))
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil
}

// edit changes an object as a person does.
func edit[T any, P object[T]](change func(P)) {
	GinkgoHelper()
	obj := get[T, P]()
	change(obj)
	Expect(admin.Update(ctx, obj, client.FieldOwner("kubectl-edit"))).To(Succeed())
}

// manifest reads YAML as an object with the parent's name.
func manifest(apiVersion, kind, body string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{Object: map[string]any{}}
	Expect(yaml.Unmarshal([]byte(body), &obj.Object)).To(Succeed())
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace(ns)
	obj.SetName(name)
	return obj
}

func config(apiVersion, kind, body string) runtime.ApplyConfiguration {
	GinkgoHelper()
	return client.ApplyConfigurationFromUnstructured(manifest(apiVersion, kind, body))
}

func fetch(apiVersion, kind string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := manifest(apiVersion, kind, "{}")
	Expect(admin.Get(ctx, key(), obj)).To(Succeed())
	return obj
}

func mergePatch(body string) client.Patch {
	GinkgoHelper()
	return client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(body))))
}

// fieldsOf returns what each manager owns, as JSON.
func fieldsOf(obj client.Object) map[string]string {
	fields := map[string]string{}
	for _, entry := range obj.GetManagedFields() {
		fields[entry.Manager] += string(must(json.Marshal(entry.FieldsV1)))
	}
	return fields
}

func configMap(data map[string]string) *corev1ac.ConfigMapApplyConfiguration {
	return corev1ac.ConfigMap(name, ns).WithData(data)
}

func service(port int32) *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(name, ns).WithSpec(corev1ac.ServiceSpec().
		WithPorts(corev1ac.ServicePort().WithName("http").WithPort(port).WithProtocol(corev1.ProtocolTCP)))
}

func deployment() *appsv1ac.DeploymentApplyConfiguration {
	labels := apply.Labels("web", name)
	return appsv1ac.Deployment(name, ns).WithSpec(appsv1ac.DeploymentSpec().
		WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).
			WithSpec(corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("web").WithImage("web:1")))))
}

func containerOf(d *appsv1ac.DeploymentApplyConfiguration) *corev1ac.ContainerApplyConfiguration {
	return &d.Spec.Template.Spec.Containers[0]
}
