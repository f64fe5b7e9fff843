package apply_test

import (
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// anotherCRD defines a kind like Parent.
func anotherCRD(kind, plural string) *apiextensionsv1.CustomResourceDefinition {
	crd := parent.CRD()
	crd.Name, crd.Spec.Names = plural+"."+crd.Spec.Group, apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural}
	return crd
}

var _ = Describe("A change to an immutable field", func() {
	binding := func(kind, role string) runtime.ApplyConfiguration {
		return config("rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {kind: "+kind+", name: "+role+"}")
	}

	It("replaces the child on opt-in only, and only with a valid one", func() {
		applied(binding("Role", "a"))
		_ = refused(binding("Role", "b"), apply.ReasonInvalid)
		_ = refused(replacing(binding("Nonsense", "b")), apply.ReasonInvalid)
		_, err := reconcile().Apply(ctx, replacing(binding("Role", "b")), force, client.DryRunAll)
		Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonNeedsMigration))
		Expect(get[rbacv1.RoleBinding]().RoleRef.Name).To(Equal("a"))

		Expect(applied(replacing(binding("Role", "b")))).To(Equal(apply.Created))
		Expect(get[rbacv1.RoleBinding]().RoleRef.Name).To(Equal("b"))
	})

	It("does not replace a child that someone has asked to keep", func() {
		applied(binding("Role", "a"))
		edit(func(b *rbacv1.RoleBinding) { b.Annotations[apply.PruneAnnotation] = "disabled" })
		_ = refused(replacing(binding("Role", "b")), apply.ReasonInvalid)
	})

	statefulSet := func(selector, labels, policy string) runtime.ApplyConfiguration {
		return replacing(config("apps/v1", "StatefulSet", `spec:
  serviceName: app
  podManagementPolicy: `+policy+`
  selector: {matchLabels: {`+selector+`}}
  template: {metadata: {labels: {`+labels+`}}, spec: {containers: [{name: db, image: db}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`))
	}
	const ordered, parallel = "OrderedReady", "Parallel"
	set := func(policy string) runtime.ApplyConfiguration { return statefulSet("app: db", "app: db", policy) }

	It("does not replace a StatefulSet with one that would not find its pods", func() {
		const more = "app: db, tier: data"
		applied(set(ordered))
		Expect(refused(statefulSet(more, more, ordered), apply.ReasonInvalid)).To(MatchError(ContainSubstring("would not match the new selector")))
		Expect(get[appsv1.StatefulSet]().DeletionTimestamp).To(BeNil())
		applied(statefulSet("app: db", more, ordered))
		_ = refused(statefulSet(more, more, ordered), apply.ReasonWaiting)
		Expect(admin.Status().Patch(ctx, get[appsv1.StatefulSet](), mergePatch("status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1}"))).To(Succeed())
		applied(statefulSet(more, more, ordered))
		Expect(get[appsv1.StatefulSet]().DeletionTimestamp).NotTo(BeNil())
	})

	It("replaces a child that someone has made again with our fingerprint", func() {
		applied(set(ordered))
		copied := get[appsv1.StatefulSet]()
		Expect(admin.Delete(ctx, copied)).To(Succeed())
		copied.ResourceVersion, copied.ManagedFields = "", nil
		copied.Spec.PodManagementPolicy = parallel
		Expect(admin.Create(ctx, copied, client.FieldOwner("person"))).To(Succeed())
		applied(set(ordered))
		Expect(get[appsv1.StatefulSet]().DeletionTimestamp).NotTo(BeNil())
	})

	It("keeps the replica count of a child that is replaced after another was made", func() {
		applied(deployment())
		Expect(admin.Patch(ctx, get[appsv1.Deployment](), mergePatch("spec: {replicas: 20}"), client.FieldOwner("autoscaler"))).To(Succeed())
		relabelled := deployment()
		relabelled.Spec.Selector.WithMatchLabels(map[string]string{"tier": "web"})
		relabelled.Spec.Template.WithLabels(map[string]string{"tier": "web"})
		readyAfter(configMap(nil), replacing(relabelled))
		Expect(get[appsv1.Deployment]().Spec).To(And(HaveField("Selector.MatchLabels", HaveKey("tier")), HaveField("Replicas", HaveValue(BeEquivalentTo(20)))))
	})

	It("keeps a StatefulSet's pods, claims and replica count", withWorkloads, func() {
		dependents := func() (uids []string, err error) {
			pods, claims := &corev1.PodList{}, &corev1.PersistentVolumeClaimList{}
			err = errors.Join(admin.List(ctx, pods, client.InNamespace(ns)), admin.List(ctx, claims, client.InNamespace(ns)))
			for _, pod := range pods.Items {
				uids = append(uids, string(pod.UID))
			}
			for _, claim := range claims.Items {
				uids = append(uids, string(claim.UID))
			}
			return uids, err
		}
		applied(set(ordered))
		Expect(admin.Patch(ctx, get[appsv1.StatefulSet](), mergePatch("spec: {replicas: 2}"), client.FieldOwner("autoscaler"))).To(Succeed())
		Eventually(dependents).Should(HaveLen(4))
		before, old := must(dependents()), get[appsv1.StatefulSet]().UID

		Eventually(func() string {
			restart()
			return readyAfter(set(parallel))
		}).Should(HavePrefix("Reconciled"))
		Expect(get[appsv1.StatefulSet]()).To(And(HaveField("UID", Not(Equal(old))), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2)))))
		Expect(dependents()).To(Equal(before))
		Expect(fetchParent().GetAnnotations()).To(BeEmpty())
	})
})

var _ = DescribeTable("A custom child with a scale subresource keeps a count that is no longer set", func(kind, field string) {
	crd := anotherCRD(kind, strings.ToLower(kind)+"s")
	version := &crd.Spec.Versions[0]
	version.Schema.OpenAPIV3Schema.Properties["spec"].Properties[field] = apiextensionsv1.JSONSchemaProps{Type: "integer"}
	version.Schema.OpenAPIV3Schema.Properties["spec"].Properties["timeout"] = apiextensionsv1.JSONSchemaProps{Type: "integer"}
	version.Subresources.Scale = &apiextensionsv1.CustomResourceSubresourceScale{SpecReplicasPath: ".spec." + field, StatusReplicasPath: ".status.count"}
	install(crd)
	applied(config("test.example.com/v1", kind, "spec: {image: a, timeout: 5, "+field+": 4}"))
	applied(config("test.example.com/v1", kind, "spec: {image: a}"))
	Expect(fetch("test.example.com/v1", kind).Object["spec"]).To(And(HaveKeyWithValue(field, BeEquivalentTo(4)), Not(HaveKey("timeout"))))
}, Entry("at spec.replicas", "Pool", "replicas"), Entry("at another path", "Herd", "instances"))
