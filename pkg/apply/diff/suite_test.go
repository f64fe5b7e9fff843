package diff

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

const (
	us = client.FieldOwner("operator")
	// differ is the user of every diff, and of nothing else.
	differ = "differ"
)

var (
	ctx       = context.Background()
	scheme    = parent.Scheme()
	apiServer *cluster.Cluster
	admin     client.Client
	auditLog  string

	// These are new for each spec.
	ns    string
	owner *parent.Parent
)

func TestDiff(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "diff")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = BeforeSuite(func() {
	ctrl.SetLogger(GinkgoLogr)
	dir := GinkgoT().TempDir()
	policy := filepath.Join(dir, "policy.yaml")
	auditLog = filepath.Join(dir, "audit.log")
	Expect(os.WriteFile(policy, []byte("apiVersion: audit.k8s.io/v1\nkind: Policy\n"+
		"rules: [{level: Request, verbs: [create, update, patch, delete, deletecollection]}]"), 0o600)).To(Succeed())
	apiServer = must(cluster.StartWith(map[string]string{"audit-policy-file": policy, "audit-log-path": auditLog}))
	DeferCleanup(apiServer.Stop)
	admin = must(client.New(apiServer.Admin, client.Options{Scheme: scheme}))
	must(envtest.InstallCRDs(apiServer.Admin, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{parent.CRD()}}))
})

var _ = BeforeEach(func() {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	Expect(admin.Create(ctx, namespace)).To(Succeed())
	ns = namespace.Name
	owner = newParent("app", nil)
	Expect(admin.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named(differ), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: differ}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: differ}},
	})).To(Succeed())
})

// Every spec ends with the server's own account of what the diffs sent.
var _ = AfterEach(func() {
	for line := range strings.Lines(string(must(os.ReadFile(auditLog)))) {
		var event struct {
			Verb, RequestURI, Stage string
			ImpersonatedUser        struct{ Username string }
			RequestObject           json.RawMessage
		}
		Expect(json.Unmarshal([]byte(line), &event)).To(Succeed())
		if event.ImpersonatedUser.Username == differ {
			Expect(event.RequestURI).To(ContainSubstring("dryRun=All"))
			if strings.HasPrefix(event.Verb, "delete") && event.RequestObject != nil {
				Expect(string(event.RequestObject)).To(ContainSubstring(`"dryRun":["All"]`))
			}
		}
	}
})

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: ns, Name: name} }

func newParent(name string, labels map[string]string) *parent.Parent {
	GinkgoHelper()
	p := &parent.Parent{ObjectMeta: named(name), Spec: parent.Spec{Image: "web"}}
	p.Labels = labels
	Expect(admin.Create(ctx, p)).To(Succeed())
	return p
}

func asDiffer() *rest.Config {
	cfg := rest.CopyConfig(apiServer.Admin)
	cfg.Impersonate.UserName = differ
	return cfg
}

// grant gives the diff some verbs on everything in the namespace.
func grant(verbs ...string) {
	GinkgoHelper()
	all := []string{"*"}
	Expect(admin.Create(ctx, &rbacv1.Role{ObjectMeta: named(differ), Rules: []rbacv1.PolicyRule{
		{APIGroups: all, Resources: all, Verbs: verbs},
		{APIGroups: all, Resources: []string{"parents", "parents/finalizers"}, Verbs: all},
	}})).To(Succeed())
	c := must(client.New(asDiffer(), client.Options{Scheme: scheme}))
	Eventually(func() error { return c.List(ctx, &parent.List{}, client.InNamespace(ns)) }).Should(Succeed())
}

var operatorVerbs = strings.Fields("get list watch create patch delete")

// logic is the body of a Reconcile.
type logic func(context.Context, manager.Manager, *apply.Writer, *parent.Parent) error

// diffOf runs a diff of one controller, as main would set it up.
func diffOf(body logic, changes ...func(*settings, *builder.Builder)) report {
	GinkgoHelper()
	r := newRun(settings{timeout: 20 * time.Second})
	mgr := must(r.newManager(asDiffer(), manager.Options{
		Scheme: scheme, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{ns: {}}},
		Controller: config.Controller{SkipNameValidation: new(true)}, LeaderElection: true, HealthProbeBindAddress: "no such address",
	}))
	applier := &apply.Applier{}
	applier.Setup(mgr, "test")
	b := ctrl.NewControllerManagedBy(mgr).For(&parent.Parent{}).WatchesRawSource(applier.Watch())
	for _, change := range changes {
		change(&r.settings, b)
	}
	Expect(b.Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		p := &parent.Parent{}
		if err := mgr.GetClient().Get(ctx, req.NamespacedName, p); err != nil {
			return ctrl.Result{}, err
		}
		return apply.Requeue(body(ctx, mgr, applier.For(mgr.GetClient(), p, us), p))
	}))).To(Succeed())
	Expect(mgr.Add(manager.RunnableFunc(func(context.Context) error { panic("only controllers should run") }))).To(Succeed())
	return r.diff(ctx, mgr.Manager, io.Discard)
}

func textOf(r report) string {
	var text strings.Builder
	Expect(r.print(&text, "text")).To(Succeed())
	return text.String()
}
