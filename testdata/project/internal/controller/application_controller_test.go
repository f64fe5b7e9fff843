package controller

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	apiv1 "example.com/demo/api/v1"
	apiv1ac "example.com/demo/api/v1/applyconfiguration/api/v1"
	"example.com/demo/internal/apply"
)

var _ = Describe("ApplicationReconciler", func() {
	var (
		reconciler  *ApplicationReconciler
		application *apiv1.Application
	)

	// reconcile also reads the Application again.
	reconcile := func() {
		GinkgoHelper()
		key := client.ObjectKeyFromObject(application)
		Expect(reconciler.Reconcile(ctx, ctrl.Request{NamespacedName: key})).To(BeZero())
		Expect(k8sClient.Get(ctx, key, application)).To(Succeed())
	}
	childKey := func() client.ObjectKey {
		return client.ObjectKey{Namespace: application.Namespace, Name: application.Name}
	}

	BeforeEach(func() {
		reconciler = &ApplicationReconciler{Client: k8sClient, Scheme: k8sClient.Scheme()}
		application = &apiv1.Application{}
		application.SetGenerateName("test-")
		application.SetNamespace(metav1.NamespaceDefault)
		application.Spec.Image = "example.com/application:1"
		port := int32(8080)
		application.Spec.Port = &port
		application.Spec.Config = map[string]string{"A": "1", "B": "2", "C": "3"}
		Expect(k8sClient.Create(ctx, application)).To(Succeed())
		DeferCleanup(func() { Expect(client.IgnoreNotFound(k8sClient.Delete(ctx, application))).To(Succeed()) })
		reconcile()
	})

	It("applies the status under its field owner", func() {
		applied, err := apiv1ac.ExtractApplicationStatus(application, string(applicationFieldOwner))
		Expect(err).NotTo(HaveOccurred())
		Expect(applied.Status.ObservedGeneration).To(HaveValue(Equal(application.Generation)))
		Expect(applied.Status.Conditions).To(ConsistOf(HaveField("Type", HaveValue(Equal("Ready")))))
	})

	It("keeps the condition of another writer", func() {
		other := apiv1ac.Application(application.Name, application.Namespace).
			WithStatus(apiv1ac.ApplicationStatus().
				WithObservedGeneration(-1). // so that the reconciler has to write again
				WithConditions(metav1ac.Condition().
					WithType("Audited").
					WithStatus(metav1.ConditionTrue).
					WithReason("Passed").
					WithMessage("").
					WithLastTransitionTime(metav1.Now())))
		Expect(k8sClient.Status().Apply(ctx, other, client.FieldOwner("auditor"), client.ForceOwnership)).To(Succeed())

		reconcile()
		Expect(application.Status.ObservedGeneration).To(Equal(application.Generation))
		Expect(meta.IsStatusConditionTrue(application.Status.Conditions, "Audited")).To(BeTrue())
	})

	It("changes nothing on a second reconcile, also after a restart", func() {
		objects := func() []client.Object {
			all := []client.Object{&corev1.ConfigMap{}, &corev1.Service{}, &appsv1.Deployment{}}
			for _, child := range all {
				Expect(k8sClient.Get(ctx, childKey(), child)).To(Succeed())
			}
			return slices.Concat(all, []client.Object{application.DeepCopy()})
		}
		before := objects()
		time.Sleep(time.Second) // timestamps tick in seconds, and a faster test would hide a write
		reconciler = &ApplicationReconciler{Client: k8sClient, Scheme: k8sClient.Scheme()}
		reconcile()
		Expect(objects()).To(Equal(before))
	})

	It("runs in a manager, which sees a child go", func() {
		mgr, err := ctrl.NewManager(cfg, ctrl.Options{Scheme: k8sClient.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}})
		Expect(err).NotTo(HaveOccurred())
		Expect((&ApplicationReconciler{Client: mgr.GetClient(), Scheme: mgr.GetScheme()}).SetupWithManager(mgr)).To(Succeed())
		mgrCtx, stop := context.WithCancel(ctx)
		stopped := make(chan error)
		go func() { stopped <- mgr.Start(mgrCtx) }()
		defer func() {
			stop()
			Expect(<-stopped).To(Succeed())
		}()

		application.Status.ObservedGeneration = -1
		Expect(k8sClient.Status().Update(ctx, application)).To(Succeed())
		Eventually(func() (int64, error) {
			err := k8sClient.Get(ctx, client.ObjectKeyFromObject(application), application)
			return application.Status.ObservedGeneration, err
		}, time.Minute).Should(Equal(application.Generation))

		child := &corev1.ConfigMap{}
		Expect(k8sClient.Get(ctx, childKey(), child)).To(Succeed())
		Expect(k8sClient.Delete(ctx, child)).To(Succeed())
		Eventually(func() error { return k8sClient.Get(ctx, childKey(), child) }, time.Minute).Should(Succeed())
	})

	It("builds the same children each time", func() {
		first := applicationChildren(application)
		for range 20 {
			Expect(applicationChildren(application)).To(Equal(first))
		}
	})

	DescribeTable("marks a child, and makes it again once it is deleted", func(child client.Object) {
		Expect(k8sClient.Get(ctx, childKey(), child)).To(Succeed())
		Expect(child.GetLabels()).To(HaveKeyWithValue(apply.ParentLabel, string(application.UID)))

		Expect(k8sClient.Delete(ctx, child)).To(Succeed())
		reconcile()
		Expect(k8sClient.Get(ctx, childKey(), child)).To(Succeed())
	},
		Entry("ConfigMap", &corev1.ConfigMap{}),
		Entry("Service", &corev1.Service{}),
		Entry("Deployment", &appsv1.Deployment{}),
	)

	It("restores the image, and keeps a replica count that someone else set", func() {
		workload := &appsv1.Deployment{}
		Expect(k8sClient.Get(ctx, childKey(), workload)).To(Succeed())
		*workload.Spec.Replicas = 3
		workload.Spec.Template.Spec.Containers[0].Image = "example.com/application:edited"
		Expect(k8sClient.Update(ctx, workload)).To(Succeed())

		reconcile()
		Expect(k8sClient.Get(ctx, childKey(), workload)).To(Succeed())
		Expect(workload.Spec.Template.Spec.Containers[0].Image).To(Equal(application.Spec.Image))
		Expect(workload.Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
	})

	It("deletes the Service once there is no port", func() {
		application.Spec.Port = nil
		Expect(k8sClient.Update(ctx, application)).To(Succeed())
		reconcile()
		Expect(k8sClient.Get(ctx, childKey(), &corev1.Service{})).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})
})
