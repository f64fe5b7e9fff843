package apply_test

import (
	"os"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

var chart = fstest.MapFS{
	"Chart.yaml": {Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")},
	"templates/all.yaml": {Data: []byte(`apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Values.name | default "app" }}, annotations: {helm.sh/resource-policy: keep}}
data: {a: "1" {{ if .Values.auth }}, auth: hunter2{{ end }} }
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Values.name | default "app" }}}
data: {password: {{ randAlphaNum 12 | b64enc }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Values.name | default "app" }}, labels: {helm.sh/chart: web-1.0.0}}
spec:
  replicas: 3
  selector: {matchLabels: {app.kubernetes.io/name: web, app.kubernetes.io/instance: app {{ if .Values.tier }}, tier: a{{ end }} }}
  template:
    metadata:
      labels: {app.kubernetes.io/name: web, app.kubernetes.io/instance: app, helm.sh/chart: web-1.0.0 {{ if .Values.tier }}, tier: a{{ end }} }
      annotations: {checksum/config: abc {{ if .Values.hashes }}, confsum: {{ sha256sum "a" | trunc 63 }}, settings: "{{ adler32sum "abc" }}"{{ end }} }
    spec: {containers: [{name: web, image: {{ .Values.image | default "web:1" }} {{ if .Values.auth }}, env: [{name: AUTH, value: hunter2}]{{ end }} }]}
{{- if .Values.autoscaler }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: app}
spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: app}}
{{- end }}
`)},
}

func helm(line string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(dir+"/chart", chart)).To(Succeed())
	p := &project.Project{Dir: dir, Env: []string{"KUBECONFIG=" + server.Kubeconfig, "HELM_NAMESPACE=" + ns, "HOME=" + dir}}
	return must(p.Run("helm " + line))
}

var _ = Describe("Objects that exist already", func() {
	secret := func() runtime.ApplyConfiguration { return config("v1", "Secret", "type: Opaque") }
	fromHelm := func() *apply.Writer {
		writer := reconcile()
		writer.MigrateFrom("helm")
		return writer
	}
	// takeOver reconciles once as a scaffold does, and returns the Ready condition.
	takeOver := func(children ...runtime.ApplyConfiguration) string {
		GinkgoHelper()
		_ = syncWith(fromHelm(), children...)
		return readyMessage()
	}
	withChecksum := func(data map[string]string) runtime.ApplyConfiguration {
		d := deployment()
		d.Spec.Template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: apply.Checksum(data)})
		return d
	}

	DescribeTable("are taken over from a Helm release of the parent's name, with no roll", func(flags string) {
		helm("install app chart --set hashes=true " + flags)
		before := get[appsv1.Deployment]()
		_ = refused(deployment(), apply.ReasonNotOwned)
		for range 2 {
			restart()
			Expect(takeOver(job("hook"), configMap(onlyA), withChecksum(onlyA), secret())).To(HavePrefix("Progressing: Deployment"))
			Expect(get[corev1.Secret]().Data).To(HaveKey("password"), "which the chart made, and nobody else has")
			Expect(get[appsv1.Deployment]()).To(And(HaveField("UID", before.UID), HaveField("Spec", before.Spec), HaveField("OwnerReferences", HaveLen(1))))
			Expect(get[corev1.ConfigMap]()).To(And(HaveField("Data", onlyA), HaveField("Annotations", HaveKeyWithValue("helm.sh/resource-policy", "keep"))))
			Expect(exists[batchv1.Job]()).To(BeFalse(), "since Helm has run it")
		}
		Expect(wire.Writes()).To(BeEmpty())

		By("keeping those when MigrateFrom goes, and comes back with a rollback")
		for _, writer := range []func() *apply.Writer{reconcile, fromHelm} {
			Expect(applyAll(writer(), withChecksum(onlyA), secret())).To(Succeed())
		}
		Expect(get[corev1.Secret]().Data).To(HaveKey("password"))
		Expect(get[appsv1.Deployment]().Spec).To(Equal(before.Spec))

		By("restarting the pods once the configuration changes")
		takeOver(configMap(aAndB), withChecksum(aAndB))
		Expect(get[appsv1.Deployment]().Spec.Template.Annotations).To(HaveKey(apply.ChecksumAnnotation))

		By("retiring the release as the manual says")
		Expect(admin.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(ns), client.MatchingLabels{"owner": "helm", "name": name})).To(Succeed())
		Expect(helm("list --short")).To(BeEmpty())
		Expect(fromHelm().Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeTrue(), "the chart asked to keep it")
	}, Entry("that was applied", ""), Entry("that was created, as by Helm 3", "--server-side=false"))

	DescribeTable("are all left alone while one differs, and are overwritten with consent", func(flags string) {
		helm("install app chart --set auth=true,image=web:2,autoscaler=true " + flags)
		scaled := deployment()
		scaled.Spec.WithReplicas(1)
		children := []runtime.ApplyConfiguration{service(80), secret(), configMap(onlyA), scaled}
		lines := strings.Split(strings.ReplaceAll(takeOver(children...), ns+"/", ""), "\n")
		Expect(lines).To(HaveExactElements(HavePrefix("TakeoverBlocked: "),
			"ConfigMap app: data.auth would be removed",
			"Deployment app: spec.replicas would change from 3 to 1",
			"Deployment app: spec.template.spec.containers[web].env would be removed",
			"Deployment app: spec.template.spec.containers[web].image would change from web:2 to web:1",
			"Deployment app: spec.replicas is managed by HorizontalPodAutoscaler app; leave it out of the parent's spec",
			"Service app: would be created"))
		Expect(get[corev1.Secret]().OwnerReferences).To(BeEmpty())
		Expect(exists[corev1.Service]()).To(BeFalse())

		annotate(owner, apply.TakeoverAnnotation, "overwrite")
		Expect(takeOver(children...)).To(HavePrefix("Progressing"))
		Expect(liveContainer()).To(And(HaveField("Image", "web:1"), HaveField("Env", BeEmpty())))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(onlyA))
		Expect(exists[corev1.Service]()).To(BeTrue())
	}, Entry("if they were applied", ""), Entry("if they were created", "--server-side=false"))

	It("are all left alone while one cannot be built for want of a Secret", func() {
		helm("install app chart")
		from := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "given"}, Key: "password"}
		Expect(takeOver(configMap(onlyA), apply.With(secret(), apply.ExpandSecret("password", from)), deployment())).
			To(MatchRegexp("^TakeoverBlocked: .*Secret given"))
		Expect(get[corev1.ConfigMap]().OwnerReferences).To(BeEmpty())
	})

	It("come to rest while one of them waits for another child", func() {
		helm("install app chart")
		first := apply.With(configMap(onlyA), apply.ReadyWhen(func(*corev1.ConfigMap) bool { return false }))
		children := []runtime.ApplyConfiguration{first, apply.With(deployment(), apply.After(first))}
		message := takeOver(children...)
		writer := fromHelm()
		Expect(message).To(HavePrefix(*writer.Ready(writer.Sync(ctx, children, force)).Reason))
		Expect(get[appsv1.Deployment]().OwnerReferences).To(HaveLen(1), "a takeover is never half done")
	})

	It("are all left alone, also with consent, if the server refuses one", func() {
		helm("install app chart --set tier=true")
		annotate(owner, apply.TakeoverAnnotation, "overwrite")
		Expect(takeOver(configMap(aAndB), deployment())).To(MatchRegexp("^Invalid: .*selector.*Nothing is taken over"))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(onlyA))
	})

	It("are taken over by a reconciler that applies them one by one, when it prunes", func() {
		helm("install app chart")
		oneByOne := func(data map[string]string) {
			writer := fromHelm()
			Expect(applyAll(writer, job("hook"), configMap(data), deployment())).To(Succeed())
			Expect(*writer.Ready().Message).To(ContainSubstring("neither Sync nor Prune"))
			Expect(wire.Writes()).To(BeEmpty())
			Expect(writer.Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
		}
		oneByOne(aAndB)
		Expect(wire.Writes()).To(BeEmpty())
		oneByOne(onlyA)
		Expect(get[appsv1.Deployment]().OwnerReferences).To(HaveLen(1))
		Expect(exists[batchv1.Job]()).To(BeFalse())
	})

	It("are not doubled if the release has other names", func() {
		helm("install app chart --set name=other")
		Expect(takeOver(configMap(onlyA), deployment())).To(HaveSuffix("Deployment " + ns + "/app: would be created"))
		Expect(exists[appsv1.Deployment]()).To(BeFalse())
	})

	It("do not hold back a parent that has no release", func() {
		Expect(fromHelm().Apply(ctx, configMap(onlyA), force)).To(HaveField("Action", apply.Created))
	})

	It("are not taken from another release", func() {
		helm("install other chart")
		_, err := fromHelm().Apply(ctx, deployment(), force)
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonNotOwned))
	})

	It("are taken over once an annotation names the parent, and keep what is not the operator's", func() {
		Expect(admin.Create(ctx, manifest("v1", "ConfigMap", `{metadata: {annotations: {kubebuilder-ssa/adopt: Parent/other}}, data: {a: "1", theirs: "2"}}`))).To(Succeed())
		Expect(refused(configMap(onlyA), apply.ReasonNotOwned)).To(MatchError(HaveSuffix("kubebuilder-ssa/adopt=Parent/app")))
		edit(func(c *corev1.ConfigMap) { c.Annotations[apply.AdoptAnnotation] = "Parent/app" })
		Expect(applied(configMap(onlyA))).To(Equal(apply.Deferred), "Apply cannot know of the other children")
		Expect(synced(configMap(onlyA))).To(Succeed())
		applied(configMap(nil))
		Expect(get[corev1.ConfigMap]()).To(And(HaveField("Data", map[string]string{"theirs": "2"}), HaveField("OwnerReferences", HaveLen(1))))
	})
})
