package diff

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

var _ = Describe("A diff", func() {
	BeforeEach(func() { grant("*") })

	It("shows, and does not send, a write that may not honour a dry run", func() {
		text := textOf(diffOf(func(ctx context.Context, mgr manager.Manager, _ *apply.Writer, _ *parent.Parent) error {
			raw := must(kubernetes.NewForConfig(mgr.GetConfig())).CoreV1().RESTClient()
			return errors.Join(
				raw.Put().AbsPath("/apis/machines.example.com/v1/namespaces", ns, "machines/db/stop").Body([]byte("{}")).Do(ctx).Error(),
				raw.Post().Namespace(ns).Resource("pods").Name("db").SubResource("reboot").Body([]byte("{}")).Do(ctx).Error())
		}))
		Expect(text).To(And(ContainSubstring("db/stop: a PUT that was not sent"), ContainSubstring("db/reboot: a POST"), HaveSuffix("Errors: 0.\n")))
		Expect(os.ReadFile(auditLog)).NotTo(MatchRegexp("machines|reboot"))
	})

	It("lists a parent that is being deleted, and does not reconcile it", func() {
		owner.Finalizers = []string{"example.com/cleanup"}
		Expect(errors.Join(admin.Update(ctx, owner), admin.Delete(ctx, owner))).To(Succeed())
		result := diffOf(func(context.Context, manager.Manager, *apply.Writer, *parent.Parent) error {
			return errors.New("cleaned up")
		})
		Expect(textOf(result)).To(ContainSubstring("it is being deleted, so it is not reconciled"))
		Expect(result.exitCode()).To(BeZero())
	})

	It("says that pods restart under RollPods, though the strategy is OnDelete", func() {
		rolled := func(image string) []runtime.ApplyConfiguration {
			labels := map[string]string{"a": "b"}
			pod := corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("db").WithImage(image))
			set := appsv1ac.StatefulSet("db", ns).WithSpec(appsv1ac.StatefulSetSpec().
				WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).WithSpec(pod)))
			return []runtime.ApplyConfiguration{apply.With(set, apply.RollPods(apply.Members{}))}
		}
		Expect(new(apply.Applier).For(admin, owner, us).Sync(ctx, rolled("first"))).To(Succeed())
		Expect(textOf(diffOf(func(ctx context.Context, _ manager.Manager, writer *apply.Writer, _ *parent.Parent) error {
			return writer.Sync(ctx, rolled("second"))
		}))).To(ContainSubstring("which rolls its pods"))
	})

	It("masks a Secret's value wherever it is copied to", func() {
		const value = "p@ss/word-one"
		Expect(admin.Create(ctx, &corev1.Secret{ObjectMeta: named("given"), StringData: map[string]string{"key": value}})).To(Succeed())
		text := textOf(diffOf(func(ctx context.Context, mgr manager.Manager, writer *apply.Writer, p *parent.Parent) error {
			given := &corev1.Secret{}
			if err := mgr.GetClient().Get(ctx, client.ObjectKey{Namespace: ns, Name: "given"}, given); err != nil {
				return err
			}
			read := string(given.Data["key"])
			return errors.Join(fmt.Errorf("cannot log in with %s", read), applying(
				corev1ac.ConfigMap("app", ns).WithData(map[string]string{"url": "db://u:" + url.QueryEscape(read) + "@host", "plain": read}),
				corev1ac.Secret("app", ns).WithAnnotations(map[string]string{"tool.example.com/original": "word-two"}))(ctx, mgr, writer, p))
		}))
		Expect(text).To(And(ContainSubstring("db://u:(secret 1)@host"), Not(ContainSubstring("word-"))))
	})

	It("takes a change of owners alone for none", func() {
		Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("app"), Data: map[string]string{"a": "1"}}, client.FieldOwner("old"))).To(Succeed())
		result := diffOf(func(ctx context.Context, mgr manager.Manager, _ *apply.Writer, _ *parent.Parent) error {
			return mgr.GetClient().Patch(ctx, &corev1.ConfigMap{ObjectMeta: named("app")},
				client.RawPatch(types.JSONPatchType, []byte(`[{"op": "replace", "path": "/metadata/managedFields/0/manager", "value": "new"}]`)))
		})
		Expect(result.exitCode()).To(BeZero(), textOf(result))
	})

	It("names a change of scale, and counts the restart of a child that waits", func() {
		scaled := func(image string, count int32) *appsv1ac.DeploymentApplyConfiguration {
			desired := deployment(image, "a")
			desired.Spec.WithReplicas(count)
			return desired
		}
		Expect(forReal(applying(scaled("web:1", 3)))).To(Succeed())
		Expect(textOf(diffOf(applying(scaled("web:1", 1))))).To(ContainSubstring("app, which scales it from 3 to 1\n"))
		first := deployment("web:1", "a").WithName("first")
		Expect(textOf(diffOf(applying(first, apply.With(scaled("web:2", 3), apply.After(first)))))).To(ContainSubstring("1 rolling pods, 1 waiting"))
	})

	It("tells a parent that was failing already from an error of the new code", func() {
		invalid := applying(corev1ac.ConfigMap("Invalid", ns))
		Expect(forReal(func(ctx context.Context, _ manager.Manager, writer *apply.Writer, p *parent.Parent) error {
			_, err := writer.Status().Apply(ctx, p.WithConditions(writer.Ready(invalid(ctx, nil, writer, p))))
			return err
		})).To(Succeed())
		result := diffOf(invalid)
		Expect(textOf(result)).To(HaveSuffix("Errors: 0. Failing already: 1.\n"))
		Expect(result.exitCode()).To(BeZero())
		Expect(diffOf(applying(corev1ac.ConfigMap("Other", ns))).exitCode()).To(Equal(2))
	})

	It("takes a binding to a role that is new, and a CRD in protobuf", func() {
		Expect(admin.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: ns}, Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{"*"}, Resources: []string{"clusterroles", "customresourcedefinitions"}, Verbs: []string{"get", "create"},
		}, {APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"get"}}}})).To(Succeed())
		binding := &rbacv1.ClusterRoleBinding{RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: ns}, Subjects: []rbacv1.Subject{{Kind: "User", Name: differ}}}
		binding.Name = ns
		Expect(admin.Create(ctx, binding)).To(Succeed())
		DeferCleanup(admin.Delete, ctx, binding)
		// A role with bind would pass without the lookup of the rules.
		Expect(admin.Update(ctx, &rbacv1.Role{ObjectMeta: named(differ), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: operatorVerbs},
		}})).To(Succeed())
		text := textOf(diffOf(func(ctx context.Context, mgr manager.Manager, _ *apply.Writer, _ *parent.Parent) error {
			protobuf := rest.CopyConfig(mgr.GetConfig())
			protobuf.ContentType = runtime.ContentTypeProtobuf
			crd := parent.CRD()
			crd.Name, crd.Spec.Group = "parents.other.example.com", "other.example.com"
			return errors.Join(must(client.New(protobuf, client.Options{Scheme: scheme})).Create(ctx, crd),
				mgr.GetClient().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "new"}}),
				mgr.GetClient().Create(ctx, &rbacv1.RoleBinding{ObjectMeta: named("new"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "new"}}))
		}))
		Expect(text).To(HaveSuffix("Objects: 3 to create. Errors: 0.\n"))
	})
})
