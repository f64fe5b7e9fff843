package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

var ctx = context.Background()

// world is a cluster with a scaffolded operator in it.
type world struct {
	folder
	server   *cluster.Cluster
	admin    client.Client
	operator *project.Operator
}

func (f folder) deploy() *world {
	GinkgoHelper()
	f.run("make manifests generate")
	w := &world{folder: f, server: must(cluster.Start(f.Path("config/crd/bases")))}
	DeferCleanup(w.server.Stop)
	w.admin = must(client.New(w.server.Admin, client.Options{}))
	w.operator = must(f.Deploy(w.server, GinkgoWriter))
	DeferCleanup(w.operator.Close)
	return w
}

// createSample creates the scaffolded sample under a name.
func (w *world) createSample(name string) *unstructured.Unstructured {
	GinkgoHelper()
	return w.createFrom("config/samples/apps_v1_application.yaml", name)
}

func (w *world) createFrom(sample, name string) *unstructured.Unstructured {
	GinkgoHelper()
	app := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(w.read(sample)), app)).To(Succeed())
	app.SetName(name)
	app.SetNamespace(metav1.NamespaceDefault)
	Expect(w.admin.Create(ctx, app)).To(Succeed())
	return app
}

func (w *world) patch(obj client.Object, body string, opts ...client.PatchOption) {
	GinkgoHelper()
	Expect(w.admin.Patch(ctx, obj, client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(body)))), opts...)).To(Succeed())
}

// conditions returns a function for Eventually: the conditions of the current generation, as text.
func (w *world) conditions(app *unstructured.Unstructured) func() (string, error) {
	return func() (text string, err error) {
		err = w.admin.Get(ctx, client.ObjectKeyFromObject(app), app)
		conditions, _, _ := unstructured.NestedSlice(app.Object, "status", "conditions")
		for _, item := range conditions {
			if c := item.(map[string]any); c["observedGeneration"] == app.GetGeneration() {
				text += fmt.Sprintf("%s=%s %s: %s\n", c["type"], c["status"], c["reason"], c["message"])
			}
		}
		return strings.TrimSpace(text), err
	}
}

// awaitQuiet waits until the operator has written nothing for two seconds.
func (w *world) awaitQuiet() {
	GinkgoHelper()
	Eventually(func() int {
		before := len(w.operator.Writes())
		time.Sleep(2 * time.Second)
		return len(w.operator.Writes()) - before
	}).Should(BeZero())
}

func child[T any, P interface {
	*T
	client.Object
}](w *world, app client.Object) func() (P, error) {
	return func() (P, error) {
		obj := P(new(T))
		return obj, w.admin.Get(ctx, client.ObjectKeyFromObject(app), obj)
	}
}

func (w *world) remaining(app client.Object) func() []client.Object {
	return func() []client.Object {
		all := []client.Object{app.DeepCopyObject().(client.Object), &appsv1.Deployment{}, &corev1.Service{}, &corev1.ConfigMap{}}
		return slices.DeleteFunc(all, func(obj client.Object) bool {
			return apierrors.IsNotFound(w.admin.Get(ctx, client.ObjectKeyFromObject(app), obj))
		})
	}
}

var progressing = HavePrefix("Ready=False Progressing: Deployment default/")

var _ = Describe("The scaffolded operator", Ordered, ContinueOnFailure, func() {
	var w *world
	BeforeAll(func() {
		f := initialized()
		f.run("kubebuilder-ssa" + application + " --ssa --owns Deployment,Service,ConfigMap --finalizer --migrate-from old-operator")
		f.run("kubebuilder-ssa edit --strict-validation")
		w = f.deploy()
	})
	BeforeEach(func() {
		w.operator.Reset()
		DeferCleanup(func() {
			w.operator.Kill()
			Expect(w.operator.Requests()).NotTo(ContainElement(HaveField("Status", http.StatusForbidden)))
		})
	})
	start := func() { Expect(w.operator.Start()).To(Succeed()) }
	running := func(name string) *unstructured.Unstructured {
		start()
		app := w.createSample(name)
		Eventually(w.conditions(app)).Should(progressing)
		return app
	}

	It("follows the spec, reports on it, and is silent after a restart", func() {
		app := running("follows")
		Expect(w.operator.Writes()).To(HaveLen(5), "the finalizer, three children and the status")
		deployment := must(child[appsv1.Deployment](w, app)())

		By("becoming Ready with its Deployment")
		deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
		Expect(w.admin.Status().Update(ctx, deployment)).To(Succeed())
		Eventually(w.conditions(app)).Should(HavePrefix("Ready=True"))

		By("rolling the pods on a new config")
		w.patch(app, "spec: {config: {GREETING: null, MODE: fast}}")
		Eventually(w.conditions(app)).Should(progressing)
		Expect(child[corev1.ConfigMap](w, app)()).To(HaveField("Data", map[string]string{"MODE": "fast"}))
		Expect(child[appsv1.Deployment](w, app)()).NotTo(HaveField("Spec.Template", deployment.Spec.Template))

		By("holding back what depends on a child that fails, and pruning nothing")
		deployment = must(child[appsv1.Deployment](w, app)())
		w.patch(app, `spec: {config: {"not a key": x}, port: 81}`)
		Eventually(w.conditions(app)).Should(MatchRegexp(`^Ready=False Invalid: ConfigMap default/follows: .*not a key.*Deployment .* waits`))
		Expect(child[corev1.Service](w, app)()).To(HaveField("Spec.Ports", ConsistOf(HaveField("Port", int32(81)))))
		w.patch(app, `spec: {port: null, replicas: 2}`)
		Eventually(child[appsv1.Deployment](w, app)).Should(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2))), "a scale-up waits for nothing")
		Expect(child[appsv1.Deployment](w, app)()).To(HaveField("Spec.Template", deployment.Spec.Template))
		Expect(w.remaining(app)()).To(HaveLen(4))

		w.patch(app, `spec: {config: {"not a key": null}}`)
		Eventually(w.conditions(app)).Should(progressing)
		Expect(child[appsv1.Deployment](w, app)()).To(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2))))
		Expect(w.remaining(app)()).NotTo(ContainElement(BeAssignableToTypeOf(&corev1.Service{})))

		w.operator.Kill()
		w.operator.Reset()
		start()
		Eventually(w.operator.Requests).Should(ContainElement(HaveField("Watch", true)))
		Consistently(w.operator.Writes, 3*time.Second).Should(BeEmpty())
	})

	It("has pods that pass the restricted Pod Security level", func() {
		template := must(child[appsv1.Deployment](w, running("restricted"))()).Spec.Template
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: "restricted", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
		}}
		Expect(w.admin.Create(ctx, namespace)).To(Succeed())
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod", Namespace: namespace.Name}, Spec: template.Spec}
		Expect(w.admin.Create(ctx, pod.DeepCopy(), client.DryRunAll)).To(Succeed())
		pod.Spec.SecurityContext = nil
		Expect(w.admin.Create(ctx, pod, client.DryRunAll)).To(MatchError(ContainSubstring("violates PodSecurity")))
	})

	It("has parents that do not count as up to date before their first reconcile", func() {
		Expect(w.createSample("unseen").Object["status"]).To(HaveKeyWithValue("observedGeneration", BeEquivalentTo(-1)))
		w.kubectl("delete application unseen")
	})

	It("says why a name does not suit a Service", func() {
		start()
		app := w.createSample(strings.Repeat("long.", 39) + "name")
		Eventually(w.conditions(app)).Should(HavePrefix("Ready=False Invalid: Service"))
		w.patch(app, "spec: {port: null}")
		Eventually(w.conditions(app)).Should(progressing)
	})

	It("converges when it is killed between any two writes", func() {
		for allowed := range 5 {
			name := fmt.Sprint("killed-", allowed)
			killed := make(chan struct{})
			kill := sync.OnceFunc(func() { close(killed) })
			w.operator.Reset()
			w.operator.SetGate(func(request cluster.Request) error {
				if request.IsWrite() && strings.Contains(request.Path, name) && len(w.operator.Writes()) >= allowed {
					kill()
					return errors.New("killed")
				}
				return nil
			})
			start()
			app := w.createSample(name)
			Eventually(killed).Should(BeClosed())
			w.operator.Kill()
			w.operator.SetGate(nil)
			start()
			Eventually(w.conditions(app)).Should(progressing)
			Expect(w.remaining(app)()).To(HaveLen(4))
			w.operator.Kill()
		}
	})

	It("takes over from an operator that used Create and Update", func() {
		template := must(child[appsv1.Deployment](w, running("model"))())
		w.operator.Kill()
		app := w.createSample("upgraded")
		runOldOperator(w, app, template)
		w.patch(must(child[corev1.ConfigMap](w, app)()), "data: {theirs: kept}", client.FieldOwner("person"))
		before := must(child[appsv1.Deployment](w, app)())

		start()
		Eventually(w.conditions(app)).Should(progressing)
		Expect(app.Object["status"]).To(HaveKeyWithValue("conditions", ConsistOf(HaveKeyWithValue("type", "Ready"), HaveKeyWithValue("type", "UpToDate"))))
		Eventually(child[corev1.ConfigMap](w, app)).Should(HaveField("Data", map[string]string{"GREETING": "hello", "theirs": "kept"}))
		Eventually(child[appsv1.Deployment](w, app)).Should(HaveField("Labels", Not(HaveKey("stale"))))
		after := must(child[appsv1.Deployment](w, app)())
		before.Spec.Template.Annotations = after.Spec.Template.Annotations // The checksum was copied from the model, whose ConfigMap has another name.
		Expect(after.Spec).To(Equal(before.Spec))
	})

	It("has every child removed with its parent, in the background and in the foreground", func() {
		DeferCleanup(must(w.server.StartWorkloads(io.Discard)))
		for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
			start()
			app := w.createSample(strings.ToLower(string(policy)))
			Eventually(w.conditions(app)).Should(HavePrefix("Ready=True"))
			w.operator.Reset()
			Expect(w.admin.Delete(ctx, app, client.PropagationPolicy(policy))).To(Succeed())
			Eventually(w.remaining(app)).Should(BeEmpty())
			Expect(w.operator.Writes()).To(HaveEach(HaveField("Path", ContainSubstring("/applications/"))))
			w.operator.Kill()
		}
	})

	It("restarts the pods when a build changes the ConfigMap", func() {
		app := running("rebuilt")
		before := must(child[appsv1.Deployment](w, app)()).Spec.Template
		w.operator.Kill()
		const builders, old = "internal/controller/application_children.go", "WithData(application.Spec.Config)"
		w.replace(builders, old, old+`.WithData(map[string]string{"BUILD": "second"})`)
		w.run("go build -o bin/manager cmd/main.go")
		w.patch(app, "metadata: {annotations: {kubebuilder-ssa/upgrade: now}}")
		start()
		Eventually(child[appsv1.Deployment](w, app)).ShouldNot(HaveField("Spec.Template", before))
	})

	It("does not count a server that never listens as ready", func() {
		DeferCleanup(must(w.server.StartWorkloads(io.Discard)))
		start()
		app := w.createSample("deaf")
		Eventually(w.conditions(app)).Should(HavePrefix("Ready=True"))
		w.patch(app, "spec: {image: "+node.DeafImage+"}")
		Eventually(w.conditions(app)).Should(progressing)
		Consistently(w.conditions(app), 2*time.Second).Should(progressing)
	})

	It("converges when the API server is restarted under it", func() {
		app := running("outage")
		Expect(w.server.RestartAPIServer()).To(Succeed())
		w.operator.Reset()
		w.patch(app, "spec: {image: after-the-outage}")
		Eventually(child[appsv1.Deployment](w, app), 2*time.Minute).Should(
			HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Image", "after-the-outage"))))
		w.operator.Reset() // RBAC may refuse requests while the server starts
	})
})

// runOldOperator reconciles once as an operator without SSA does, under the name that its user agent gives it.
func runOldOperator(w *world, app *unstructured.Unstructured, model *appsv1.Deployment) {
	GinkgoHelper()
	config := rest.CopyConfig(w.server.Admin)
	config.UserAgent = "old-operator/v1"
	old := must(client.New(config, client.Options{}))
	name := metav1.ObjectMeta{Name: app.GetName(), Namespace: app.GetNamespace()}

	configMap := &corev1.ConfigMap{ObjectMeta: name}
	must(controllerutil.CreateOrUpdate(ctx, old, configMap, func() error {
		configMap.Data = map[string]string{"GREETING": "hello", "stale": "key"}
		return controllerutil.SetControllerReference(app, configMap, old.Scheme())
	}))
	deployment := &appsv1.Deployment{ObjectMeta: name}
	for _, replicas := range []int32{1, 5} { // a Create, then an Update
		must(controllerutil.CreateOrUpdate(ctx, old, deployment, func() error {
			spec := strings.ReplaceAll(string(must(yaml.Marshal(model.Spec))), ": "+model.Name+"\n", ": "+app.GetName()+"\n")
			Expect(yaml.Unmarshal([]byte(spec), &deployment.Spec)).To(Succeed())
			deployment.Labels, deployment.Spec.Replicas = map[string]string{"stale": "label"}, &replicas
			return controllerutil.SetControllerReference(app, deployment, old.Scheme())
		}))
	}
	app.Object["status"] = map[string]any{"conditions": []any{map[string]any{
		"type": "Synced", "status": "True", "reason": "Old", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z",
	}}}
	Expect(old.Status().Update(ctx, app)).To(Succeed())
}

var _ = It("A strict manager refuses to write a field that its CRD lacks, unless it is told not to", func() {
	f := stock()
	f.replace(applicationAPI, "\tFoo *string", "\tNew string `json:\"new,omitempty\"`\n\tFoo *string")
	f.replace("config/samples/apps_v1_application.yaml", "spec:\n", "spec: {}\n")
	f.replace("internal/controller/application_controller.go", "\t// TODO(user): your logic here\n", `	app := &appsv1.Application{}
	if err := r.Get(ctx, req.NamespacedName, app); err != nil {
		return ctrl.Result{}, err
	}
	app.Spec.New = "field"
	if err := r.Update(ctx, app); err != nil {
		return ctrl.Result{}, err
	}
`)
	f.replace("Makefile", "config=config/crd/bases", "config=bin/newer-crds") // which leaves the CRD as it was
	f.run("kubebuilder-ssa edit --strict-validation")
	once := f.files()
	f.run("kubebuilder-ssa edit --strict-validation")
	Expect(differences(once, f.files())).To(BeEmpty())

	w := f.deploy()
	w.createSample("lagging")
	for flag, status := range map[string]int{"--strict-validation": http.StatusBadRequest, "--strict-validation=false": http.StatusOK} {
		w.operator.Reset()
		Expect(w.operator.Start(flag)).To(Succeed())
		Eventually(w.operator.Writes).Should(ContainElement(HaveField("Status", status)))
		w.operator.Kill()
	}
})
