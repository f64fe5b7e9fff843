package controller

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	apiv1 "example.com/demo/api/v1"
	apiv1ac "example.com/demo/api/v1/applyconfiguration/api/v1"
	"example.com/demo/internal/apply/applytest"
)

// These tests start from each Application in config/samples, so they go on working when the spec and the builders change.
// If a sample names a Secret or another object, put that into the same file.
var _ = Describe("ApplicationReconciler", func() {
	samples, samplesErr := applytest.Samples[apiv1.Application]("../../config/samples", apiv1.GroupVersion)
	var cluster *applytest.Cluster

	BeforeEach(func() {
		Expect(samplesErr).NotTo(HaveOccurred())
		var err error
		cluster, err = applytest.New(cfg, k8sClient.Scheme(), func(c client.Client) reconcile.Reconciler {
			return &ApplicationReconciler{Client: c, Scheme: c.Scheme()}
		})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.CleanUp)
	})

	// start creates a copy of a sample, and reconciles it until nothing is left to do.
	start := func(sample applytest.Sample[apiv1.Application]) *apiv1.Application {
		GinkgoHelper()
		Expect(cluster.CreateFixtures(ctx, sample.Fixtures)).To(Succeed())
		application := sample.Parent.DeepCopy()
		Expect(k8sClient.Create(ctx, application)).To(Succeed())
		Expect(cluster.ReconcileUntilQuiet(ctx, application)).To(Succeed())
		return application
	}

	for _, sample := range samples {
		Context("with "+sample.Name, func() {
			It("becomes ready", func() {
				application := start(sample)
				Expect(application.Status.ObservedGeneration).To(Equal(application.Generation))
				Expect(meta.FindStatusCondition(application.Status.Conditions, "Ready")).To(HaveField("Status", metav1.ConditionTrue))
			})

			It("writes nothing at rest, or after a restart", func() {
				Expect(cluster.CheckAtRest(ctx, start(sample))).To(Succeed())
			})

			It("repairs drift", func() {
				Expect(cluster.CheckRepairsDrift(ctx, start(sample))).To(Succeed())
			})

			It("comes to the same result whichever write fails", func() {
				Expect(cluster.CheckSurvivesFailedWrites(ctx, start(sample))).To(Succeed())
			})
		})
	}

	It("keeps the condition of another writer", func() {
		application := start(samples[0])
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

		Expect(cluster.ReconcileUntilQuiet(ctx, application)).To(Succeed())
		Expect(application.Status.ObservedGeneration).To(Equal(application.Generation))
		Expect(meta.IsStatusConditionTrue(application.Status.Conditions, "Audited")).To(BeTrue())
	})

	It("runs in a manager", func() {
		application := start(samples[0])
		application.Status.ObservedGeneration = -1
		Expect(k8sClient.Status().Update(ctx, application)).To(Succeed())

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

		Eventually(func() (int64, error) {
			err := k8sClient.Get(ctx, client.ObjectKeyFromObject(application), application)
			return application.Status.ObservedGeneration, err
		}, time.Minute).Should(Equal(application.Generation))
	})
})
