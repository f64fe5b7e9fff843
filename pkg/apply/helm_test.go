package apply_test

import (
	"os"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

var chart = fstest.MapFS{
	"Chart.yaml": {Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")},
	"templates/all.yaml": {Data: []byte(`apiVersion: v1
kind: ConfigMap
metadata: {name: app, annotations: {helm.sh/resource-policy: keep}}
data: {a: "1", dropped: "2"}
---
apiVersion: v1
kind: Secret
metadata: {name: app}
data: {password: {{ randAlphaNum 12 | b64enc }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: 3
  selector: {matchLabels: {app.kubernetes.io/name: web, app.kubernetes.io/instance: app}}
  template:
    metadata: {labels: {app.kubernetes.io/name: web, app.kubernetes.io/instance: app, helm.sh/chart: web-1.0.0}}
    spec: {containers: [{name: web, image: "web:1"}]}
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
	data := map[string]string{"a": "1"}
	fromHelm := func() *apply.Writer {
		writer := reconcile()
		writer.MigrateFrom("helm")
		return writer
	}

	DescribeTable("are taken over from a Helm release of the parent's name, with no roll", func(flags string) {
		helm("install app chart " + flags)
		before := get[appsv1.Deployment]()
		_ = refused(deployment(), apply.ReasonNotOwned)
		for range 2 {
			restart()
			writer := fromHelm()
			must(writer.Apply(ctx, configMap(data), force))
			must(writer.Apply(ctx, deployment(), force))
			must(writer.Apply(ctx, config("v1", "Secret", "type: Opaque"), force))
			Expect(get[corev1.Secret]().Data).To(HaveKey("password"), "which the chart made, and nobody else has")
			Expect(get[appsv1.Deployment]()).To(And(HaveField("UID", before.UID), HaveField("Spec", before.Spec), HaveField("OwnerReferences", HaveLen(1))))
			Expect(get[corev1.ConfigMap]()).To(And(HaveField("Data", data), HaveField("Annotations", HaveKeyWithValue("helm.sh/resource-policy", "keep"))))
		}
		Expect(wire.Writes()).To(BeEmpty())

		By("keeping those when MigrateFrom goes, and comes back with a rollback")
		for _, writer := range []func() *apply.Writer{reconcile, fromHelm} {
			must(writer().Apply(ctx, deployment(), force))
			must(writer().Apply(ctx, config("v1", "Secret", "type: Opaque"), force))
		}
		Expect(get[corev1.Secret]().Data).To(HaveKey("password"))
		Expect(get[appsv1.Deployment]().Spec).To(Equal(before.Spec))

		By("retiring the release as the manual says")
		Expect(admin.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(ns), client.MatchingLabels{"owner": "helm", "name": name})).To(Succeed())
		Expect(helm("list --short")).To(BeEmpty())
		Expect(fromHelm().Prune(ctx, &corev1.ConfigMap{})).To(Succeed())
		Expect(exists[corev1.ConfigMap]()).To(BeTrue(), "the chart asked to keep it")
	}, Entry("that was applied", ""), Entry("that was created, as by Helm 3", "--server-side=false"))

	It("are not taken from another release", func() {
		helm("install other chart")
		_, err := fromHelm().Apply(ctx, deployment(), force)
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonNotOwned))
	})

	It("are taken over once an annotation names the parent, and keep what is not the operator's", func() {
		Expect(admin.Create(ctx, manifest("v1", "ConfigMap", `{metadata: {annotations: {kubebuilder-ssa/adopt: Parent/other}}, data: {a: "1", theirs: "2"}}`))).To(Succeed())
		Expect(refused(configMap(data), apply.ReasonNotOwned)).To(MatchError(HaveSuffix("kubebuilder-ssa/adopt=Parent/app")))
		edit(func(c *corev1.ConfigMap) { c.Annotations[apply.AdoptAnnotation] = "Parent/app" })
		applied(configMap(data))
		applied(configMap(nil))
		Expect(get[corev1.ConfigMap]()).To(And(HaveField("Data", map[string]string{"theirs": "2"}), HaveField("OwnerReferences", HaveLen(1))))
	})
})
