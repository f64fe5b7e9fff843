package apply_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// The rules of a role, as a scaffold's markers give them.
const ofParents = `{apiGroups: [test.example.com], resources: [parents], verbs: [get, list, watch, patch]},
  {apiGroups: [test.example.com], resources: [parents/status], verbs: [patch]},
  {apiGroups: [test.example.com], resources: [parents/finalizers], verbs: [update]},
  {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}`

func may(verbs, resources string) string {
	return fmt.Sprintf(`{apiGroups: ["", apps, batch, events.k8s.io, rbac.authorization.k8s.io, storage.k8s.io], resources: [%s], verbs: [%s]}`, resources, verbs)
}

func mayWrite(resources string) string {
	return may("get, list, watch, create, patch, delete", resources)
}

// limitedTo returns the access of an operator that has these rules in the spec's namespace.
func limitedTo(rules ...string) *rest.Config {
	GinkgoHelper()
	grant("Role", append(rules, ofParents)...)
	limited := rest.CopyConfig(server.Admin)
	limited.Impersonate.UserName = ns
	Eventually(must(client.New(limited, client.Options{Scheme: scheme})).Get).WithArguments(ctx, key(), &parent.Parent{}).Should(Succeed())
	return limited
}

// grant gives that operator a Role or a ClusterRole.
func grant(kind string, rules ...string) {
	GinkgoHelper()
	for _, obj := range []*unstructured.Unstructured{
		manifest("rbac.authorization.k8s.io/v1", kind, "rules: ["+strings.Join(rules, ", ")+"]"),
		manifest("rbac.authorization.k8s.io/v1", kind+"Binding", fmt.Sprintf("{roleRef: {kind: %s, name: %s}, subjects: [{kind: User, name: %[2]s}]}", kind, ns)),
	} {
		obj.SetName(ns)
		Expect(admin.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), us)).To(Succeed())
	}
}
