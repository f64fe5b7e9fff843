package apply_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

func job(image string) runtime.ApplyConfiguration {
	return config("batch/v1", "Job", "spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: "+image+"}]}}}")
}

func setJobStatus(status string) {
	GinkgoHelper()
	Expect(admin.Status().Patch(ctx, get[batchv1.Job](), mergePatch("status: {startTime: '2026-01-01T00:00:00Z', "+status+"}"))).To(Succeed())
}

func completeJob() {
	setJobStatus(`ready: 0, active: 0, completionTime: '2026-01-01T00:00:00Z',
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`)
}

func removeJob() {
	GinkgoHelper()
	Expect(admin.Delete(ctx, get[batchv1.Job](), client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
}

// readyAfter runs a reconcile of some children, and returns its Ready condition as text.
func readyAfter(children ...runtime.ApplyConfiguration) string {
	writer := reconcile()
	err := applyAll(writer, children...)
	if err == nil {
		err = writer.Prune(ctx, &batchv1.Job{}, &corev1.ConfigMap{})
	}
	ready := writer.Ready(err)
	return *ready.Reason + ": " + *ready.Message
}

var _ = Describe("Ready", func() {
	It("tells a Job that failed from one that runs", func() {
		Expect(readyAfter(job("a"))).To(Equal("Progressing: Job " + ns + "/app is not complete yet"))
		setJobStatus(`conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True", message: too many retries}]`)
		Expect(readyAfter(job("a"))).To(Equal("ChildFailed: Job " + ns + "/app has failed: too many retries"))
	})

	It("tells of a Deployment past its deadline, and of a claim that is not bound", func() {
		claim := config("v1", "PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
		Expect(readyAfter(claim, deployment())).To(MatchRegexp("^Progressing: PersistentVolumeClaim .* is not bound yet; Deployment"))
		Expect(admin.Status().Patch(ctx, get[appsv1.Deployment](), mergePatch(`status: {observedGeneration: 1,
  conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: timed out}]}`))).To(Succeed())
		Expect(readyAfter(claim, deployment())).To(MatchRegexp("^ChildFailed: Deployment .* has failed: timed out"))
	})

	It("follows a custom child's conditions and generation", func() {
		child := func(image string) runtime.ApplyConfiguration {
			obj := manifest("test.example.com/v1", "Parent", "spec: {image: "+image+"}")
			obj.SetName("inner")
			return client.ApplyConfigurationFromUnstructured(obj)
		}
		inner := must(reconcile().Apply(ctx, child("a"))).Object
		report := func(status string) {
			Expect(admin.Status().Patch(ctx, inner, mergePatch(`status: {conditions: [{type: Ready, status: "`+status+
				`", reason: R, message: syncing, observedGeneration: 1, lastTransitionTime: '2026-01-01T00:00:00Z'}]}`))).To(Succeed())
		}
		Expect(readyAfter(child("a"))).To(HaveSuffix("has no status yet"))
		hasImage := apply.ReadyWhen(func(p *parent.Parent) bool { return p.Spec.Image == "a" })
		Expect(readyAfter(apply.With(child("a"), hasImage), config("test.example.com/v1", "Widget", "{}"))).To(HavePrefix("Reconciled"))
		report("False")
		Expect(readyAfter(child("a"))).To(HaveSuffix("is not ready yet: syncing"))
		report("True")
		Expect(readyAfter(child("a"))).To(HavePrefix("Reconciled"))
		Expect(readyAfter(child("b"))).To(HaveSuffix("its controller has not seen yet"))
	})
})

var _ = Describe("A child that comes after another", func() {
	It("is neither made nor changed nor pruned until that is ready", func() {
		children := func(version string) []runtime.ApplyConfiguration {
			return []runtime.ApplyConfiguration{job(version), apply.With(configMap(map[string]string{"v": version}), apply.After(job(version)))}
		}
		Expect(readyAfter(children("a")...)).To(MatchRegexp("^Progressing: .*ConfigMap .* waits for Job app to be ready"))
		Expect(exists[corev1.ConfigMap]()).To(BeFalse())
		completeJob()
		Expect(readyAfter(children("a")...)).To(HavePrefix("Reconciled"))

		Expect(readyAfter(children("b")...)).To(HavePrefix("Progressing"))
		Expect(get[corev1.ConfigMap]().Data).To(HaveKeyWithValue("v", "a"))
		completeJob()
		Expect(readyAfter(children("b")...)).To(HavePrefix("Reconciled"))
		Expect(get[corev1.ConfigMap]().Data).To(HaveKeyWithValue("v", "b"))
	})

	It("keeps a Secret's values until then", func() {
		secret := func(value string) runtime.ApplyConfiguration {
			return config("v1", "Secret", "stringData: {password: "+value+"}")
		}
		applied(secret("old"))
		Expect(readyAfter(job("a"), apply.With(secret("new"), apply.After(job("a"))))).To(ContainSubstring("waits for Job"))
		Expect(get[corev1.Secret]().Data).To(HaveKeyWithValue("password", BeEquivalentTo("old")))
	})

	It("may be fields on someone else's object", func() {
		Expect(admin.Apply(ctx, service(80), client.FieldOwner("person"))).To(Succeed())
		cutOver := apply.With(config("v1", "Service", "spec: {selector: {version: new}}"), apply.FieldsOnly, apply.After(job("a")))
		Expect(readyAfter(job("a"), cutOver)).To(ContainSubstring("waits for Job"))
		Expect(get[corev1.Service]().Spec.Selector).To(BeEmpty())
		completeJob()
		Expect(readyAfter(job("a"), cutOver)).To(HavePrefix("Reconciled"))
		Expect(get[corev1.Service]().Spec.Selector).To(HaveLen(1))
	})
})
