package apply_test

import (
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = DescribeTableSubtree("A dry run", func(byClient bool) {
	dryRun := func(config runtime.ApplyConfiguration) (*apply.Writer, apply.Result, error) {
		writer, options := reconcile(), []client.ApplyOption{force, client.DryRunAll}
		if byClient { // behind another wrapper, so that its type tells nothing
			writer, options = applier.For(client.WithFieldOwner(client.NewDryRunClient(operator), "other"), owner, us), options[:1]
		}
		result, err := writer.Apply(ctx, config, options...)
		return writer, result, err
	}
	said := func(config runtime.ApplyConfiguration) apply.Action {
		GinkgoHelper()
		_, result, err := dryRun(config)
		Expect(err).NotTo(HaveOccurred())
		Expect(wire.Writes()).To(BeEmpty())
		return result.Action
	}

	It("says what the real apply then does, and is not counted", func() {
		for _, data := range []map[string]string{onlyA, onlyA, aAndB} {
			counts := counted(apply.Created) + counted(apply.Configured)
			action := said(configMap(data))
			Expect(counted(apply.Created) + counted(apply.Configured)).To(Equal(counts))
			Expect(applied(configMap(data))).To(Equal(action))
		}
	})

	It("prunes nothing", func() {
		applied(service(80))
		writer, _, err := dryRun(configMap(onlyA))
		logging, lines := logged()
		Expect(errors.Join(err, writer.Prune(logging, &corev1.Service{}))).To(Succeed())
		Expect(exists[corev1.Service]()).To(BeTrue())
		Expect(*lines).NotTo(ContainElement(ContainSubstring(`"Pruned`)))
	})

	It("leaves no refusal remembered", func() {
		_, _, err := dryRun(service(0))
		Expect(err).To(HaveOccurred())
		_ = refused(service(0), apply.ReasonInvalid)
		Expect(wire.Writes()).To(HaveLen(1))
	})

	It("does not guess the outcome of a write that needs another first", func() {
		applied(withReplicas(4))
		_, _, err := dryRun(deployment())
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonNeedsMigration))
	})
}, Entry("by option", false), Entry("by client", true))

var _ = It("A dry run that the real apply follows does not stop pruning", func() {
	applied(service(80))
	writer := reconcile()
	Expect(writer.Apply(ctx, configMap(map[string]string{"not a key": ""}), client.DryRunAll)).Error().To(HaveOccurred())
	must(writer.Apply(ctx, configMap(onlyA)))
	Expect(writer.Prune(ctx, &corev1.Service{})).To(Succeed())
	Expect(exists[corev1.Service]()).To(BeFalse())
})
