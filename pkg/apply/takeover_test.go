package apply_test

import (
	"encoding/base64"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

// release makes an object as a program with Helm built in does.
func release(manager client.FieldOwner, config runtime.ApplyConfiguration) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{Object: must(runtime.DefaultUnstructuredConverter.ToUnstructured(config))}
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": ns}))
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
	Expect(admin.Create(ctx, obj, manager)).To(Succeed())
	return obj
}

// limitServices sets a quota. This cluster has no controller that would count for it.
func limitServices(count int) {
	GinkgoHelper()
	quota := manifest("v1", "ResourceQuota", fmt.Sprintf("spec: {hard: {services: '%d'}}", count))
	Expect(admin.Create(ctx, quota)).To(Succeed())
	Expect(admin.Status().Patch(ctx, quota, mergePatch(fmt.Sprintf("status: {hard: {services: '%d'}, used: {services: '0'}}", count)))).To(Succeed())
	tooMany := manifest("v1", "Service", "spec: {ports: [{port: 80}]}")
	if count == 0 {
		Eventually(func() error { return admin.Create(ctx, tooMany.DeepCopy(), client.DryRunAll) }).Should(MatchError(ContainSubstring("exceeded quota")))
	} else {
		time.Sleep(200 * time.Millisecond) // No dry run shows when the server has seen a quota that has room.
	}
}

var _ = Describe("A takeover", func() {
	// takeOver reconciles a few times, and returns the Ready condition.
	takeOver := func(children ...runtime.ApplyConfiguration) string {
		GinkgoHelper()
		for range 3 {
			writer := reconcile()
			writer.MigrateFrom("helm")
			_ = syncWith(writer, children...) // The condition shows any error.
		}
		return readyMessage()
	}
	allowOverwrite := func() { annotate(owner, apply.TakeoverAnnotation, "overwrite") }

	DescribeTable("overwrites nothing if a missing child cannot be made", func(reason string, missing func() []runtime.ApplyConfiguration) {
		release("helm", configMap(onlyA))
		allowOverwrite()
		Expect(takeOver(append([]runtime.ApplyConfiguration{configMap(aAndB)}, missing()...)...)).To(ContainSubstring(reason))
		Expect(get[corev1.ConfigMap]()).To(And(HaveField("Data", onlyA), HaveField("OwnerReferences", BeEmpty())))
	},
		Entry("as it is invalid", "Invalid", func() []runtime.ApplyConfiguration { return []runtime.ApplyConfiguration{service(0)} }),
		Entry("as it is over its quota", "exceeded quota", func() []runtime.ApplyConfiguration {
			limitServices(0)
			return []runtime.ApplyConfiguration{service(80)}
		}),
		Entry("as two are over it together", "exceeded quota", func() []runtime.ApplyConfiguration {
			limitServices(1)
			return []runtime.ApplyConfiguration{service(80), service(80).WithName("second")}
		}),
	)

	It("makes a binding together with its role", func() {
		runAs(limitedTo(mayWrite("configmaps, roles, rolebindings")))
		release("helm", configMap(onlyA))
		allowOverwrite()
		binding := config("rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {kind: Role, name: app, apiGroup: rbac.authorization.k8s.io}")
		Expect(takeOver(configMap(onlyA), binding, config("rbac.authorization.k8s.io/v1", "Role", "{}"))).To(HavePrefix("Reconciled"))
	})

	It("that is over backs off from a quota, though the release has left an object", func() {
		release("helm", configMap(onlyA))
		release("helm", configMap(onlyA).WithName("left"))
		Expect(takeOver(configMap(onlyA))).To(HavePrefix("Reconciled"))
		limitServices(0)
		children := []runtime.ApplyConfiguration{service(80), configMap(onlyA)}
		runController(server.Admin, func(writer *apply.Writer) error {
			writer.MigrateFrom("helm")
			return writer.Sync(ctx, children, force)
		})
		Eventually(readyMessage).Should(ContainSubstring("exceeded quota"))
		Eventually(func() int {
			wire.Reset()
			time.Sleep(time.Second)
			return len(wire.Requests())
		}, 10*time.Second).Should(BeZero())
	})

	DescribeTable("runs no Job", func(offer func()) {
		offer()
		allowOverwrite()
		Expect(takeOver(job("seed"), configMap(aAndB))).To(HavePrefix("Reconciled"))
		Expect(get[corev1.ConfigMap]().Data).To(Equal(aAndB))
		Expect(exists[batchv1.Job]()).To(BeFalse())
	},
		Entry("that Helm has run and deleted", func() { release("helm", configMap(onlyA)) }),
		Entry("that comes before the first object with the annotation", func() {
			Expect(admin.Create(ctx, manifest("v1", "ConfigMap", "metadata: {annotations: {kubebuilder-ssa/adopt: Parent/app}}"))).To(Succeed())
		}),
		Entry("that has completed with another image", func() {
			release("helm", configMap(onlyA))
			release("helm", job("older"))
			completeJob()
		}),
	)

	It("finds no difference in a hook's Job that has completed", func() {
		hook := manifest("batch/v1", "Job", `{metadata: {annotations: {helm.sh/hook: post-install}, labels: {app.kubernetes.io/instance: app}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`)
		desired := hook.DeepCopy()
		desired.SetAnnotations(nil)
		Expect(admin.Create(ctx, hook, client.FieldOwner("helm"))).To(Succeed())
		completeJob()
		Expect(takeOver(client.ApplyConfigurationFromUnstructured(desired))).To(HavePrefix("Reconciled"))
		Expect(get[batchv1.Job]()).To(And(HaveField("UID", hook.GetUID()), HaveField("OwnerReferences", HaveLen(1))))
	})

	It("finds no difference in the labels that the server gives a Job that has none", func() {
		desired := config("batch/v1", "Job", "spec: {template: {metadata: {labels: {a: b}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}")
		offered := &unstructured.Unstructured{Object: must(runtime.DefaultUnstructuredConverter.ToUnstructured(desired))}
		offered = offered.DeepCopy()
		offered.SetAnnotations(map[string]string{apply.AdoptAnnotation: "Parent/app"})
		Expect(admin.Create(ctx, offered, client.FieldOwner("helm"))).To(Succeed())
		completeJob()
		Expect(takeOver(desired)).To(HavePrefix("Reconciled"))
		Expect(get[batchv1.Job]().UID).To(Equal(offered.GetUID()))
	})

	DescribeTable("knows Helm under another name", func(manager client.FieldOwner) {
		installed := deployment()
		containerOf(installed).WithArgs("--auth")
		release(manager, installed)
		Expect(takeOver(deployment())).To(MatchRegexp(`(?s)^TakeoverBlocked: .*args would be removed`))
		allowOverwrite()
		takeOver(deployment())
		Expect(liveContainer().Args).To(BeEmpty())
	}, Entry(nil, client.FieldOwner("helm-controller")), Entry(nil, client.FieldOwner("helm-operator")))

	It("keeps the version labels of a claim template, also through later versions", func() {
		ofChart := func(version string) runtime.ApplyConfiguration {
			set := database("db", "1Gi")
			set.Spec.VolumeClaimTemplates[0].WithLabels(map[string]string{"helm.sh/chart": "db-" + version, "app.kubernetes.io/version": version})
			return set
		}
		release("helm", ofChart("1"))
		before := get[appsv1.StatefulSet]().Spec
		for _, version := range []string{"2", "3"} {
			Expect(takeOver(ofChart(version))).To(HavePrefix("Progressing"))
			Expect(get[appsv1.StatefulSet]()).To(And(HaveField("Spec", before), HaveField("OwnerReferences", HaveLen(1))))
		}
	})

	It("leaves a placeholder caBundle to its injector", func() {
		// Its rule matches no resource, so the server never calls it.
		webhook := func(bundle string) *unstructured.Unstructured {
			obj := manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", `webhooks:
- {name: gate.example.com, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore,
   clientConfig: {caBundle: `+bundle+`, url: "https://127.0.0.1:1"},
   rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nones]}]}`)
			obj.SetName(ns)
			return obj
		}
		desired := apply.With(client.ApplyConfigurationFromUnstructured(webhook("Cg==")), apply.OwnByLabel)
		live := release("helm", client.ApplyConfigurationFromUnstructured(webhook("Cg==")))
		DeferCleanup(admin.Delete, ctx, live)
		for _, certificate := range []string{"first", "renewed"} {
			bundle := base64.StdEncoding.EncodeToString([]byte("-----BEGIN CERTIFICATE-----\n" + certificate))
			injected := webhook(bundle)
			Expect(admin.Get(ctx, client.ObjectKeyFromObject(live), live)).To(Succeed())
			Expect(unstructured.SetNestedField(live.Object["webhooks"].([]any)[0].(map[string]any), bundle, "clientConfig", "caBundle")).To(Succeed())
			Expect(admin.Update(ctx, live, client.FieldOwner("injector"))).To(Succeed())
			Expect(takeOver(desired)).To(HavePrefix("Reconciled"))
			Expect(wire.Writes()).To(BeEmpty())
			Expect(admin.Get(ctx, client.ObjectKeyFromObject(live), injected)).To(Succeed())
			Expect(injected.Object["webhooks"]).To(ConsistOf(HaveKeyWithValue("clientConfig", HaveKeyWithValue("caBundle", bundle))))
		}
	})
})

var _ = Describe("A restored parent", func() {
	It("runs no Job again in another namespace, also one that names the namespace", func() {
		seed := func() runtime.ApplyConfiguration { return job("registry." + ns + ".svc/seed") }
		Expect(synced(seed())).To(Succeed())
		completeJob()
		Expect(synced(seed())).To(Succeed())

		backup := fetchParent()
		ns = newNamespace()
		restored := manifest("test.example.com/v1", "Parent", "{}")
		restored.SetAnnotations(backup.GetAnnotations())
		Expect(admin.Create(ctx, restored)).To(Succeed())
		runAs(server.Admin)
		for range 2 {
			Expect(synced(seed())).To(Succeed())
			Expect(exists[batchv1.Job]()).To(BeFalse())
		}
		Expect(synced(job("newer"))).To(Succeed())
		Expect(exists[batchv1.Job]()).To(BeTrue())
	})

	It("runs a Job for upgrades when that changes, and not at the install or the restore", func() {
		children := func(image string) []runtime.ApplyConfiguration {
			return []runtime.ApplyConfiguration{apply.With(job(image), apply.SkipAtInstall), apply.With(configMap(onlyA), apply.AfterJobs)}
		}
		Expect(synced(children("v1")...)).To(Succeed())
		restoreFromBackup(fetchParent(), fetch("v1", "ConfigMap"))
		Expect(synced(children("v1")...)).To(Succeed())
		Expect(exists[batchv1.Job]()).To(BeFalse())
		Expect(synced(children("v2")...)).To(Succeed())
		Expect(exists[batchv1.Job]()).To(BeTrue())
	})
})
