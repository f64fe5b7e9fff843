package diff

import (
	"context"
	"errors"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

func applying(children ...runtime.ApplyConfiguration) logic {
	return func(ctx context.Context, _ manager.Manager, writer *apply.Writer, _ *parent.Parent) error {
		var err error
		for _, child := range children {
			_, childErr := writer.Apply(ctx, child, client.ForceOwnership)
			err = errors.Join(err, childErr)
		}
		return errors.Join(err, writer.Prune(ctx))
	}
}

// forReal reconciles once.
func forReal(body logic) error {
	Expect(admin.Get(ctx, client.ObjectKeyFromObject(owner), owner)).To(Succeed())
	return body(ctx, nil, new(apply.Applier).For(admin, owner, us), owner)
}

var _ = Describe("A diff", func() {
	It("lets no write of the reconciler's own pass, and shows each", func() {
		grant("*")
		pod := &corev1.Pod{ObjectMeta: named("pod"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "c"}}}}
		Expect(forReal(applying(deployment("web:1", "a")))).To(Succeed())
		for _, obj := range []client.Object{pod, &corev1.ConfigMap{ObjectMeta: named("updated")}, &corev1.ConfigMap{ObjectMeta: named("deleted")},
			&corev1.ServiceAccount{ObjectMeta: named("one-of-all")}} {
			Expect(admin.Create(ctx, obj)).To(Succeed())
		}
		before := snapshot()

		result := diffOf(func(ctx context.Context, mgr manager.Manager, _ *apply.Writer, p *parent.Parent) error {
			defer GinkgoRecover()
			c, clientset := mgr.GetClient(), must(kubernetes.NewForConfig(mgr.GetConfig()))
			made, updated := &corev1.ConfigMap{ObjectMeta: named("made")}, &corev1.ConfigMap{ObjectMeta: named("updated"), Data: map[string]string{"a": "1"}}
			Expect(c.Create(ctx, made)).To(Succeed())
			Expect(c.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("made")})).To(MatchError(apierrors.IsAlreadyExists, "IsAlreadyExists"))
			Expect(c.Create(ctx, updated.DeepCopy())).To(MatchError(apierrors.IsAlreadyExists, "IsAlreadyExists"))
			Expect(c.Update(ctx, updated)).To(Succeed())
			Expect(c.Patch(ctx, updated, client.RawPatch(types.StrategicMergePatchType, []byte(`{"data": {"b": "2"}}`)))).To(Succeed())
			Expect(clientset.CoreV1().ConfigMaps(ns).Get(ctx, "updated", metav1.GetOptions{})).To(HaveField("Data", HaveLen(2)))
			Expect(clientset.CoreV1().ConfigMaps(ns).Delete(context.Background(), "deleted", metav1.DeleteOptions{GracePeriodSeconds: new(int64)})).To(Succeed())
			Expect(c.DeleteAllOf(ctx, &corev1.ServiceAccount{}, client.InNamespace(ns))).To(Succeed())
			Expect(c.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{})).To(Succeed())
			Expect(c.SubResource("scale").Update(ctx, &appsv1.Deployment{ObjectMeta: named("app")},
				client.WithSubResourceBody(&autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: 7}}))).To(Succeed())
			Expect(clientset.CoreV1().RESTClient().Post().Namespace(ns).Resource("pods").Name("pod").SubResource("exec").Do(ctx).Error()).To(
				MatchError(ContainSubstring("no dry run")))
			mgr.GetEventRecorder("test").Eventf(p, nil, corev1.EventTypeNormal, "Tested", "Test", "an event")
			p.Finalizers = []string{"example.com/test"}
			Expect(c.Update(ctx, p)).To(Succeed())
			p.Status.Phase = "Running"
			return c.Status().Update(ctx, p)
		})
		Expect(snapshot()).To(BeComparableTo(before))
		Expect(admin.Get(ctx, client.ObjectKeyFromObject(pod), pod)).To(Succeed())
		Expect(strings.ReplaceAll(textOf(result), ns+"/", "")).To(And(
			ContainSubstring("== Parent app\ncreate ConfigMap made\n"), ContainSubstring("+data:\n+  a: \"1\"\n+  b: \"2\"\n"),
			ContainSubstring("delete ConfigMap deleted\n"), ContainSubstring("delete ServiceAccount one-of-all\n"),
			ContainSubstring("request Eviction pod/eviction\n"), ContainSubstring("+  replicas: 7\n"), ContainSubstring("+  - example.com/test\n"),
			HaveSuffix("Parents: 1. Objects: 1 to create, 3 to change, 2 to delete, 1 to request. Errors: 0.\n")))
		Expect(result.exitCode()).To(Equal(1))
	})

	It("says what rolls, and what is taken from whom", func() {
		grant(operatorVerbs...)
		Expect(forReal(applying(deployment("web:1", "a")))).To(Succeed())
		Expect(diffOf(applying(deployment("web:1", "a"))).exitCode()).To(BeZero())
		Expect(admin.Apply(ctx, deployment("edited", "a"), client.FieldOwner("person"), client.ForceOwnership)).To(Succeed())
		Expect(textOf(diffOf(applying(deployment("web:2", "a"))))).To(And(
			ContainSubstring(", which rolls its pods\n  takes from person: .spec.template.spec.containers[name=\"web\"].image\n"),
			ContainSubstring("-      - image: edited\n+      - image: web:2\n"), Not(ContainSubstring("kubebuilder-ssa/fingerprint"))))
	})

	It("shows no value of a Secret, also when that is refused", func() {
		grant(operatorVerbs...)
		secret := func(value string) *corev1ac.SecretApplyConfiguration {
			return corev1ac.Secret("app", ns).WithStringData(map[string]string{"changed": value, "same": "hunter0"})
		}
		Expect(forReal(applying(secret("hunter1")))).To(Succeed())
		text := textOf(diffOf(applying(secret("hunter2"),
			corev1ac.Secret("bad", ns).WithType(corev1.SecretTypeDockerConfigJson).WithStringData(map[string]string{corev1.DockerConfigJsonKey: "hunter3"}))))
		Expect(text).To(And(ContainSubstring("+  changed: '*** (after)'\n   same: '***'\n"), ContainSubstring("refuse Secret"), Not(MatchRegexp("hunter|aHVud"))))
	})

	It("tells a child that waits, one that is skipped and one that is refused", func() {
		grant(operatorVerbs...)
		Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("theirs")})).To(Succeed())
		monitor := apply.Kind("monitoring.example.com/v1", "Monitor")
		monitor.SetNamespace(ns)
		monitor.SetName("app")
		first := deployment("web:1", "a")
		result := diffOf(applying(first, apply.With(corev1ac.ConfigMap("later", ns), apply.After(first)),
			apply.With(apply.FromObject(monitor), apply.Optional), corev1ac.ConfigMap("theirs", ns), corev1ac.ConfigMap("Invalid", ns)))
		Expect(result.Summary.Actions).To(Equal(map[action]int{created: 1, waiting: 1, skipped: 1, refused: 2}), textOf(result))
		Expect(textOf(result)).To(And(ContainSubstring("waits for Deployment app"), ContainSubstring("was not made for this parent")))
		Expect(result.exitCode()).To(Equal(2))
	})

	It("starts again on an object that changes meanwhile", func() {
		grant(operatorVerbs...)
		Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("busy")})).To(Succeed())
		tries := 0
		result := diffOf(func(ctx context.Context, mgr manager.Manager, _ *apply.Writer, _ *parent.Parent) error {
			read := &corev1.ConfigMap{}
			err := mgr.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: ns, Name: "busy"}, read)
			if tries++; tries == 1 {
				err = admin.Patch(ctx, read.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"data": {"theirs": "1"}}`)))
			}
			wanted := read.DeepCopy()
			wanted.Labels = map[string]string{"a": "b"}
			return errors.Join(err, mgr.GetClient().Patch(ctx, wanted, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{})))
		})
		Expect(tries).To(Equal(2))
		Expect(result.exitCode()).To(Equal(1), textOf(result))
	})

	DescribeTable("takes the parents that the flags and the predicates select", func(change func(*settings, *builder.Builder), names ...string) {
		grant(operatorVerbs...)
		newParent("labelled", map[string]string{"tier": "a"})
		var seen []string
		diffOf(func(_ context.Context, _ manager.Manager, _ *apply.Writer, p *parent.Parent) error {
			seen = append(seen, p.Name)
			return nil
		}, change)
		Expect(seen).To(HaveExactElements(names))
	},
		Entry("all", func(*settings, *builder.Builder) {}, "app", "labelled"),
		Entry("a name", func(s *settings, _ *builder.Builder) { s.name = "app" }, "app"),
		Entry("a namespace", func(s *settings, _ *builder.Builder) { s.namespace = "other" }),
		Entry("a selector", func(s *settings, _ *builder.Builder) { s.selector = "tier=a" }, "labelled"),
		Entry("a predicate", func(_ *settings, b *builder.Builder) {
			b.WithEventFilter(predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetName() == "app" }))
		}, "app"),
	)

	DescribeTable("is an error", func(verbs string, body logic, change func(*settings, *builder.Builder), message string) {
		grant(strings.Fields(verbs)...)
		result := diffOf(body, change)
		Expect(textOf(result)).To(ContainSubstring(message))
		Expect(result.exitCode()).To(Equal(2))
	},
		Entry("for a parent that hangs", "get", logic(func(context.Context, manager.Manager, *apply.Writer, *parent.Parent) error { select {} }),
			func(s *settings, _ *builder.Builder) { s.timeout = time.Second }, "did not end within 1s"),
		Entry("for one that panics", "get", logic(func(context.Context, manager.Manager, *apply.Writer, *parent.Parent) error { panic("oops") }),
			func(*settings, *builder.Builder) {}, "panic: oops"),
		Entry("without the verb for a write", "get list watch", logic(func(ctx context.Context, mgr manager.Manager, w *apply.Writer, p *parent.Parent) error {
			return applying(deployment("web:1", "a"))(ctx, mgr, w, p)
		}), func(*settings, *builder.Builder) {}, `cannot patch resource "deployments"`),
		Entry("without the verb for a watch", "get", applying(), func(_ *settings, b *builder.Builder) { b.Owns(&corev1.Secret{}) }, `resource "secrets"`),
		Entry("without a CRD", "get", applying(), func(_ *settings, b *builder.Builder) { b.Owns(apply.Kind("absent.example.com/v1", "Absent")) },
			"a CRD is not installed: Absent.absent.example.com"),
		Entry("for a name that no parent has", "get", applying(), func(s *settings, _ *builder.Builder) { s.name = "typo" }, `no parent named "typo"`),
	)
})

var _ = DescribeTable("The operator runs for real", func(line string, isAllowed bool) {
	Expect(settings{}.check(strings.Fields(line)) == nil).To(Equal(isAllowed))
},
	Entry(nil, "--leader-elect --diff-interval=1m --diff=false", true),
	Entry(nil, "-diff-name=a", false), Entry(nil, "--diff-namespace a", false), Entry(nil, "diff", false), Entry(nil, "run --diff", false),
)
