package apply_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

func readyMessage() string {
	if ready := meta.FindStatusCondition(get[parent.Parent]().Status.Conditions, "Ready"); ready != nil {
		return ready.Reason + ": " + ready.Message
	}
	return ""
}

var _ = Describe("Watch", func() {
	data := map[string]string{"a": "1"}
	keepConfigMap := func(writer *apply.Writer) error {
		_, err := writer.Apply(ctx, configMap(data), force)
		return errors.Join(err, writer.Prune(ctx, &corev1.ConfigMap{}))
	}
	restoresDrift := func() {
		GinkgoHelper()
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
		edit(func(c *corev1.ConfigMap) { c.Data, c.Labels = nil, nil })
		Eventually(get[corev1.ConfigMap]).Should(And(HaveField("Data", data), HaveField("Labels", HaveKey(apply.ParentLabel))))
	}

	It("sees a child change, also one that loses its label, and hides nothing from the manager's client", func() {
		Expect(admin.Apply(ctx, corev1ac.ConfigMap("theirs", ns), client.FieldOwner("person"))).To(Succeed())
		mgr := runController(server.Admin, keepConfigMap)
		restoresDrift()
		Expect(wire.Requests()).To(ContainElement(And(HaveField("Watch", true), HaveField("Path", HaveSuffix("/configmaps")))))
		Expect(wire.Requests()).NotTo(ContainElement(And(HaveField("Watch", true), HaveField("Path", HaveSuffix("/configmaps")), HaveField("Selector", ""))))
		Expect(mgr.GetClient().Get(ctx, client.ObjectKey{Namespace: ns, Name: "theirs"}, &corev1.ConfigMap{})).To(Succeed())
	})

	It("works under a role for one namespace, and names a verb that it lacks", func() {
		role := func(verbs string) {
			Expect(admin.Apply(ctx, config("rbac.authorization.k8s.io/v1", "Role", `rules:
- {apiGroups: [test.example.com, events.k8s.io], resources: ["*"], verbs: ["*"]}
- {apiGroups: [""], resources: [configmaps], verbs: [`+verbs+`]}`), us)).To(Succeed())
		}
		role("get, create, patch")
		Expect(admin.Create(ctx, manifest("rbac.authorization.k8s.io/v1", "RoleBinding",
			"{roleRef: {kind: Role, name: app}, subjects: [{kind: User, name: limited}]}"))).To(Succeed())
		limited := rest.CopyConfig(server.Admin)
		limited.Impersonate.UserName = "limited"
		runController(limited, keepConfigMap)
		Eventually(readyMessage).Should(ContainSubstring(`cannot list resource "configmaps"`))
		role("get, create, patch, list, watch")
		restoresDrift()
	})

	It("skips an optional child, and makes and watches it once its CRD comes", func() {
		monitor := manifest("test.example.com/v1", "Monitor", "spec: {image: a}")
		runController(server.Admin, func(writer *apply.Writer) error {
			_, err := writer.Apply(ctx, client.ApplyConfigurationFromUnstructured(monitor), force, apply.Optional,
				apply.ReadyWhen(func(*unstructured.Unstructured) bool { return true }))
			return errors.Join(err, writer.Prune(ctx, monitor))
		})
		Eventually(readyMessage).Should(MatchRegexp("^Reconciled: .*Monitor .* is skipped, as its CRD is not installed"))
		install(anotherCRD("Monitor", "monitors"))
		Eventually(readyMessage).Should(Equal("Reconciled: All children are ready"))
		Expect(admin.Delete(ctx, fetch("test.example.com/v1", "Monitor"))).To(Succeed())
		Eventually(func() error { return admin.Get(ctx, key(), monitor.DeepCopy()) }).Should(Succeed())
	})

	It("makes a cluster-scoped child again", func() {
		child := clusterRole()
		runController(server.Admin, func(writer *apply.Writer) error {
			_, err := writer.Apply(ctx, child, force)
			return err
		})
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
		role := manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "{}")
		role.SetName(apply.UniqueName(owner))
		Expect(admin.Delete(ctx, role)).To(Succeed())
		Eventually(getClusterRole).Should(Succeed())
	})

	It("makes a child once that of the parent's predecessor is gone", func() {
		applied(configMap(data))
		edit(func(c *corev1.ConfigMap) { c.Finalizers = []string{"example.com/in-use"} })
		Expect(errors.Join(admin.Delete(ctx, owner), admin.Delete(ctx, get[corev1.ConfigMap]()))).To(Succeed())
		successor := newParent(name)
		runController(server.Admin, keepConfigMap)
		Eventually(readyMessage).ShouldNot(BeEmpty())
		Consistently(get[corev1.ConfigMap], time.Second).Should(HaveField("OwnerReferences", ConsistOf(HaveField("UID", owner.UID))))
		edit(func(c *corev1.ConfigMap) { c.Finalizers = nil })
		Eventually(exists[corev1.ConfigMap]).Should(BeTrue())
		Expect(get[corev1.ConfigMap]().OwnerReferences).To(ConsistOf(HaveField("UID", successor.UID)))
	})

	It("reads no new parent from the server, and any other before it makes a child again", func() {
		isParentRead := And(HaveField("Method", http.MethodGet), HaveField("Path", HaveSuffix("/parents/app")))
		var reads atomic.Value
		runController(server.Admin, func(writer *apply.Writer) error {
			wire.Reset()
			result, err := writer.Apply(ctx, configMap(data), force)
			if result.Action == apply.Created {
				reads.Store(wire.Requests())
			}
			return err
		})
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
		Expect(reads.Load()).NotTo(ContainElement(isParentRead))
		Expect(admin.Delete(ctx, get[corev1.ConfigMap]())).To(Succeed())
		Eventually(reads.Load).Should(ContainElement(isParentRead))
	})

	It("prunes the unlabelled children of an earlier operator, with one list for all parents", func() {
		for _, p := range []*parent.Parent{owner, newParent("second"), newParent("third")} {
			child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: p.Name}}
			Expect(ctrl.SetControllerReference(p, child, scheme)).To(Succeed())
			Expect(admin.Create(ctx, child, client.FieldOwner("old"))).To(Succeed())
		}
		must(reconcile().Status().Apply(ctx, owner.WithConditions(reconcile().Ready(errors.New("a reconcile that did not get to prune")))))
		runController(server.Admin, func(writer *apply.Writer) error {
			writer.MigrateFrom("old")
			return writer.Prune(ctx, &corev1.ConfigMap{})
		})
		Eventually(func() ([]corev1.ConfigMap, error) {
			list := &corev1.ConfigMapList{}
			err := admin.List(ctx, list, client.InNamespace(ns))
			return list.Items, err
		}).Should(BeEmpty())
		Expect(slices.DeleteFunc(wire.Requests(), func(r cluster.Request) bool { return r.Selector != "!"+apply.ParentLabel })).To(HaveLen(1))
	})

	It("finds a child of an earlier operator that is kept, and follows it", func() {
		child := manifest("batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}")
		createChild("old", child)
		runController(server.Admin, func(writer *apply.Writer) error {
			_, err := writer.Keep(ctx, job("a"))
			return err
		})
		Eventually(readyMessage, 5*time.Second).Should(HaveSuffix("is not complete yet"))
		completeJob()
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
	})

	It("stays in the manager's namespace, and stops watching an object that was in the way", func() {
		theirs := manifest("v1", "ConfigMap", "{}")
		Expect(admin.Create(ctx, theirs)).To(Succeed())
		runController(server.Admin, keepConfigMap)
		Eventually(readyMessage).Should(HavePrefix("NotOwned"))
		Expect(admin.Delete(ctx, theirs)).To(Succeed())
		restoresDrift()
		Eventually(wire.OpenWatches, 5*time.Second).Should(ConsistOf(
			HaveField("Path", HaveSuffix(ns+"/parents")), And(HaveField("Path", HaveSuffix(ns+"/configmaps")), HaveField("Selector", apply.ParentLabel))))
	})

	It("caches no child of another operator", func() {
		namespace := &corev1.Namespace{}
		Expect(admin.Get(ctx, client.ObjectKey{Name: ns}, namespace)).To(Succeed())
		must(new(apply.Applier).For(admin, namespace, "other").Apply(ctx, configMap(data).WithName("theirs")))
		applied(configMap(data))
		awaitWatches()
		var cached []string
		for _, store := range watches.Stores {
			cached = append(cached, store.ListKeys()...)
		}
		Expect(cached).To(ConsistOf(key().String()))
	})

	It("keeps no other reconcile waiting while a list is slow", func() {
		isListing, mayAnswer := make(chan struct{}), make(chan struct{})
		defer close(mayAnswer)
		wire.SetGate(func(request cluster.Request) error {
			if strings.HasSuffix(request.Path, "/secrets") && !request.Watch {
				close(isListing)
				<-mayAnswer
			}
			return nil
		})
		slow, other := reconcile(), newParent("other")
		go func(at client.ObjectKey) { _ = slow.GetAndWatch(ctx, at, &corev1.Secret{}) }(key())
		Eventually(isListing).Should(BeClosed())
		done := make(chan error, 1)
		go func(child runtime.ApplyConfiguration) { done <- applyAll(applier.For(operator, other, us), child) }(configMap(data))
		Eventually(done, 5*time.Second).Should(Receive(Succeed()))
	})

	It("sees an object come and change that the parent refers to", func() {
		var seen atomic.Value
		runController(server.Admin, func(writer *apply.Writer) error {
			secret := &corev1.Secret{}
			defer func() { seen.Store(string(secret.Data["key"])) }()
			return client.IgnoreNotFound(writer.GetAndWatch(ctx, key(), secret))
		})
		Eventually(readyMessage).Should(HavePrefix("Reconciled"))
		for _, value := range []string{"first", "second"} {
			Expect(admin.Apply(ctx, corev1ac.Secret(name, ns).WithData(map[string][]byte{"key": []byte(value)}), us)).To(Succeed())
			Eventually(seen.Load).Should(Equal(value))
		}
	})
})
