package apply_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

// serverCRD is a kind in a group of its own for each spec, since they change its definition.
type serverCRD struct {
	*apiextensionsv1.CustomResourceDefinition
}

const serverKind = "Server"

// newServerCRD takes the properties of the spec in v1, v2 and so on. The last version is stored.
func newServerCRD(conversion *apiextensionsv1.CustomResourceConversion, properties ...string) serverCRD {
	GinkgoHelper()
	crd := serverCRD{&apiextensionsv1.CustomResourceDefinition{}}
	Expect(yaml.Unmarshal(fmt.Appendf(nil, `{metadata: {name: servers.%s.example.com}, spec: {group: %[1]s.example.com,
  scope: Namespaced, names: {kind: Server, plural: servers}}}`, ns), crd.CustomResourceDefinition)).To(Succeed())
	for i, spec := range properties {
		crd.Spec.Versions = append(crd.Spec.Versions, serverVersion(fmt.Sprint("v", i+1), spec, ""))
	}
	crd.Spec.Versions[len(properties)-1].Storage = true
	crd.Spec.Conversion = conversion
	Expect(admin.Create(ctx, crd.CustomResourceDefinition)).To(Succeed())
	Eventually(func() error {
		return admin.Create(ctx, manifest(crd.at(fmt.Sprint("v", len(properties))), serverKind, "{}"), client.DryRunAll)
	}).Should(Succeed())
	return crd
}

func serverVersion(version, spec, status string) (out apiextensionsv1.CustomResourceDefinitionVersion) {
	GinkgoHelper()
	Expect(yaml.Unmarshal(fmt.Appendf(nil, `{name: %s, served: true, subresources: {status: {}}, schema: {openAPIV3Schema: {
  type: object, properties: {spec: {type: object, properties: {%s}}, status: {type: object, properties: {%s
    conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}}}`,
		version, spec, status), &out)).To(Succeed())
	return out
}

func (crd serverCRD) at(version string) string { return ns + ".example.com/" + version }

func (crd serverCRD) update(change func()) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		g.Expect(admin.Get(ctx, client.ObjectKeyFromObject(crd), crd.CustomResourceDefinition)).To(Succeed())
		change()
		g.Expect(admin.Update(ctx, crd.CustomResourceDefinition)).To(Succeed())
	}).Should(Succeed())
}

func (crd serverCRD) remove(version string) {
	GinkgoHelper()
	crd.update(func() {
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions,
			func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version })
	})
	Eventually(func() error { return admin.Get(ctx, key(), manifest(crd.at(version), serverKind, "{}")) }).ShouldNot(Succeed())
}

func (crd serverCRD) personWrites(version, body string) {
	GinkgoHelper()
	Expect(admin.Apply(ctx, config(crd.at(version), serverKind, body), client.FieldOwner("person"))).To(Succeed())
}

func versionsOf(obj client.Object) map[string]string {
	versions := map[string]string{}
	for _, entry := range obj.GetManagedFields() {
		versions[entry.Manager] = entry.APIVersion
	}
	return versions
}

const (
	portOnly   = "port: {type: integer}, note: {type: string}"
	withPolicy = portOnly + ", accessPolicy: {type: string, default: deny}"
)

var _ = DescribeTableSubtree("When managedFields name a version", func(removed bool, symptom string) {
	var crd serverCRD
	BeforeEach(func() { crd = newServerCRD(nil, portOnly, withPolicy) })
	upgrade := func() {
		GinkgoHelper()
		if removed {
			crd.remove("v1")
		}
		Eventually(func() error {
			return admin.Apply(ctx, config(crd.at("v2"), serverKind, "spec: {port: 81}"), us, force, client.DryRunAll)
		}).Should(MatchError(ContainSubstring(symptom)), "a plain apply should fail")
	}

	Context("on a child", func() {
		desired := func() runtime.ApplyConfiguration { return config(crd.at("v2"), serverKind, "spec: {port: 81}") }
		expectOwnersKept := func() {
			GinkgoHelper()
			live := fetch(crd.at("v2"), serverKind)
			Expect(live.Object["spec"]).To(And(HaveKeyWithValue("port", int64(81)), HaveKeyWithValue("note", "mine")))
			Expect(fieldsOf(live)).To(HaveKeyWithValue("person", ContainSubstring("f:note")))
			Expect(slices.DeleteFunc(wire.Writes(), func(r cluster.Request) bool { return r.Status >= 400 })).To(HaveLen(2))
		}

		It("the apply goes through, but not as a dry run", func() {
			applied(config(crd.at("v1"), serverKind, "spec: {port: 80}"))
			crd.personWrites("v1", "spec: {note: mine}")
			upgrade()
			_, err := reconcile().Apply(ctx, desired(), client.DryRunAll)
			Expect(apply.ReasonOf(err)).To(Equal(apply.ReasonNeedsMigration))
			Expect(wire.Writes()).To(BeEmpty())
			applied(desired())
			expectOwnersKept()
		})

		It("one patch serves a migration too", func() {
			createChild("old", manifest(crd.at("v1"), serverKind, "{metadata: {labels: {stale: label}}, spec: {port: 80}}"))
			crd.personWrites("v1", "spec: {note: mine}")
			upgrade()
			writer := reconcile()
			writer.MigrateFrom("old")
			Expect(must(writer.Apply(ctx, desired(), force)).Object.GetLabels()).NotTo(HaveKey("stale"))
			expectOwnersKept()
		})
	})

	DescribeTable("on the parent", func(write func(*apply.Writer) error) {
		crd.personWrites("v1", "spec: {port: 80}")
		upgrade()
		Expect(write(applier.For(operator, fetch(crd.at("v2"), serverKind), us))).To(Succeed())
		Expect(fieldsOf(fetch(crd.at("v2"), serverKind))).To(And(
			HaveKeyWithValue("person", ContainSubstring("f:port")), HaveKey(string(us))))
	},
		Entry("the status is applied", func(w *apply.Writer) error {
			_, err := w.Status().Apply(ctx, config(crd.at("v2"), serverKind, "status: {conditions: [{type: Ready}]}"), force)
			return err
		}),
		Entry("a finalizer costs no owner", func(w *apply.Writer) error { return w.AddFinalizer(ctx, "example.com/f") }),
	)
},
	Entry("that lacks a field", false, "field not declared in schema"),
	Entry("that was removed", true, "invalid group/version"),
)

var _ = Describe("Behind a conversion webhook that renames a field", func() {
	var crd serverCRD
	BeforeEach(func() {
		url, ca := serveWebhook(func(review *apiextensionsv1.ConversionReview) {
			review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: "Success"}}
			for _, raw := range review.Request.Objects {
				obj := &unstructured.Unstructured{}
				Expect(obj.UnmarshalJSON(raw.Raw)).To(Succeed())
				obj.SetAPIVersion(review.Request.DesiredAPIVersion)
				from, to := "comment", "note"
				if review.Request.DesiredAPIVersion == crd.at("v3") {
					from, to = to, from
				}
				if spec, ok := obj.Object["spec"].(map[string]any); ok && spec[from] != nil {
					spec[to] = spec[from]
					delete(spec, from)
				}
				review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: obj})
			}
		})
		crd = newServerCRD(&apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: &url, CABundle: ca},
				ConversionReviewVersions: []string{"v1"},
			},
		}, portOnly, portOnly, "port: {type: integer}, comment: {type: string}")
		DeferCleanup(func() error { return admin.Delete(ctx, crd.CustomResourceDefinition) })
		applied(config(crd.at("v1"), serverKind, "spec: {port: 80}"))
		crd.personWrites("v2", "spec: {note: mine}")
	})

	DescribeTable("entries that the server can convert are left alone", func(removeV1 bool) {
		if removeV1 {
			crd.remove("v1")
		}
		applied(config(crd.at("v3"), serverKind, "spec: {port: 81}"))
		live := fetch(crd.at("v3"), serverKind)
		Expect(live.Object["spec"]).To(HaveKeyWithValue("comment", "mine"))
		Expect(versionsOf(live)).To(Equal(map[string]string{string(us): crd.at("v3"), "person": crd.at("v2")}))
	}, Entry("while all versions are served", false), Entry("also when another was removed", true))
})

var _ = Describe("When the operator is newer than the CRD", func() {
	var crd serverCRD
	BeforeEach(func() { crd = newServerCRD(nil, portOnly) })
	upgradeCRD := func() {
		crd.update(func() { crd.Spec.Versions[0].Schema = serverVersion("v1", withPolicy, "phase: {type: string},").Schema })
	}

	It("the error for a child names the field, and it recovers", func() {
		desired := config(crd.at("v1"), serverKind, "spec: {accessPolicy: allow}")
		Expect(refused(desired, apply.ReasonOutdatedCRD)).To(MatchError(MatchRegexp(`upgrade the CRD.*\.spec\.accessPolicy`)))
		upgradeCRD()
		Eventually(func() (apply.Result, error) { return reconcile().Apply(ctx, desired) }).Should(HaveField("Action", apply.Created))
	})

	It("the parent's condition names a status field, and it recovers", func() {
		crd.personWrites("v1", "spec: {port: 80}")
		report := func() error {
			_, err := applier.For(operator, fetch(crd.at("v1"), serverKind), us).Status().Apply(ctx,
				config(crd.at("v1"), serverKind, `status: {phase: Up, conditions: [{type: Ready, status: "True"}]}`), force)
			return err
		}
		Expect(apply.ReasonOf(report())).To(Equal(apply.ReasonOutdatedCRD))
		Expect(fetch(crd.at("v1"), serverKind).Object["status"]).To(HaveKeyWithValue("conditions", ConsistOf(And(
			HaveKeyWithValue("status", "False"), HaveKeyWithValue("message", MatchRegexp(`upgrade the CRD.*\.status\.phase`))))))
		upgradeCRD()
		Eventually(report).Should(Succeed())
	})
})

var _ = Describe("A child with no owner reference", func() {
	var crd serverCRD
	var elsewhere string
	child := func(version string) *unstructured.Unstructured {
		obj := manifest(crd.at(version), serverKind, "spec: {port: 80}")
		obj.SetNamespace(elsewhere)
		return obj
	}
	desired := func(version string) runtime.ApplyConfiguration {
		return apply.With(client.ApplyConfigurationFromUnstructured(child(version)), apply.OwnByLabel, apply.Optional)
	}
	getChild := func() error { return admin.Get(ctx, client.ObjectKeyFromObject(child("v2")), child("v2")) }
	BeforeEach(func() {
		crd, elsewhere = newServerCRD(nil, portOnly, portOnly), newNamespace()
		applied(desired("v1"))
	})

	It("is not pruned while it is built at a version that is not served yet", func() {
		writer := reconcile()
		Expect(writer.Apply(ctx, desired("v3"))).To(HaveField("Action", apply.Skipped))
		Expect(writer.Prune(ctx, child("v3"), child("v1"))).To(Succeed())
		Expect(getChild()).To(Succeed())
		Expect(*writer.Ready().Message).To(HaveSuffix("is skipped, as its CRD does not serve v3"))
	})

	It("goes with the parent after the version that it was made at is removed", func() {
		crd.remove("v1")
		deleteParent()
		Expect(getChild()).To(beGone)
	})
})
