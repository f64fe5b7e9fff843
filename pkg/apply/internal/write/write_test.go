package write_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

func TestWrite(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "write")
}

func object(apiVersion, kind, body string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s}", apiVersion, kind, body), obj)).To(Succeed())
	obj.SetNamespace("default")
	obj.SetName("app")
	return obj
}

const marks = `"f:metadata": {"f:labels": {"f:kubebuilder-ssa/parent-uid": {}}, "f:annotations": {"f:kubebuilder-ssa/fingerprint-06e55b63": {}},
  "f:ownerReferences": {'k:{"uid":"parent"}': {}}}`

func entry(manager, operation, apiVersion, fields string) (e metav1.ManagedFieldsEntry) {
	GinkgoHelper()
	Expect(yaml.Unmarshal(fmt.Appendf(nil, "{manager: %s, operation: %s, apiVersion: %s, fieldsV1: {%s}}", manager, operation, apiVersion, fields), &e)).To(Succeed())
	return e
}

// script is a server that gives fixed answers, and notes what it is asked. It shows which requests a decision
// leads to. What the real server makes of them is for the tests of apply.
type script struct {
	server.Server
	writer  write.Engine
	req     write.Request
	desired *unstructured.Unstructured
	live    *unstructured.Unstructured
	parents map[types.UID]string
	// errs has the error for the first time that a call is made.
	errs  map[string]error
	calls []string
	sent  *unstructured.Unstructured
}

func newScript(desired *unstructured.Unstructured) *script {
	s := &script{desired: desired, errs: map[string]error{}}
	s.req = write.Request{Resource: server.Resource{IsNamespaced: true, IsBuiltin: true}, Force: true}
	s.writer = write.Engine{Server: s, Written: &write.WrittenParent{}, Policy: ownership.Policy{
		Parent: &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "app", UID: "parent"}},
		Scheme: clientgoscheme.Scheme, Manager: "operator", Notes: map[string]string{},
	}}
	s.writer.Policy.Parent.SetManagedFields([]metav1.ManagedFieldsEntry{entry("person", "Update", "v1", `"f:spec": {}`)})
	return s
}

// run returns the calls that observe, those that write after a bar, and the reason of any failure.
func (s *script) run() string {
	s.req.Target = server.Target{GVK: s.desired.GroupVersionKind(), NamespacedName: client.ObjectKeyFromObject(s.desired)}
	s.req.JSON, _ = s.desired.MarshalJSON()
	s.calls = nil
	plan, err := s.writer.Observe(context.Background(), s.req)
	if err == nil && plan.Need != decide.Nothing {
		s.calls = append(s.calls, "|")
		_, err = s.writer.Apply(context.Background(), s.req, plan.Live)
	}
	if err != nil {
		s.calls = append(s.calls, string(failure.ReasonOf(err)))
	}
	return strings.Join(s.calls, " ")
}

func (s *script) call(name string) error {
	s.calls = append(s.calls, name)
	defer delete(s.errs, name)
	return s.errs[name]
}

func (s *script) IsDryRun() bool { return false }

func (s *script) Read(context.Context, server.Target, string) (client.Object, error) {
	if s.live == nil {
		return nil, nil
	}
	return s.live, nil
}

func (*script) IsKnownMissing(context.Context, server.Target) bool { return false }

func (s *script) Get(context.Context, server.Target) (client.Object, error) {
	if s.live == nil {
		return nil, s.call("Get")
	}
	return s.live, s.call("Get")
}

func (s *script) Parent(_ context.Context, parent client.Object) (client.Object, error) {
	if slices.Contains(s.calls, "Parent") {
		return parent, nil
	}
	return parent, s.call("Parent")
}

func (s *script) Parents(context.Context, client.Object) (server.Parents, error) {
	return server.Parents{Names: s.parents}, s.call("Parents")
}

func (s *script) HasSubresource(context.Context, server.Target, string) (bool, error) {
	return false, nil
}

func (s *script) Try(_ context.Context, _ server.Object, step server.Step) (*unstructured.Unstructured, error) {
	reply := s.live
	if patch, isPatch := step.(server.Patch); isPatch {
		reply = &unstructured.Unstructured{Object: patch.To}
	}
	return reply, s.call("try" + reflect.TypeOf(step).Name())
}

func (s *script) Do(_ context.Context, to server.Object, steps ...server.Step) (client.Object, error) {
	for _, step := range steps {
		if err := s.call(reflect.TypeOf(step).Name()); err != nil {
			return to.Live, err
		}
		switch step := step.(type) {
		case server.Apply:
			s.sent, to.Live = step.Object, step.Object
		case server.Delete:
			to.Live = nil
		}
	}
	return to.Live, nil
}

var _ = DescribeTable("The requests for a child", func(outcome string, changes ...func(*script)) {
	s := newScript(object("apps/v1", "Deployment", "spec: {replicas: 2, secretName: key}"))
	s.run()
	s.live = s.sent
	s.live.SetManagedFields([]metav1.ManagedFieldsEntry{entry("operator", "Apply", "apps/v1", marks+`, "f:spec": {"f:replicas": {}, "f:secretName": {}}`)})
	for _, change := range changes {
		change(s)
	}
	Expect(s.run()).To(Equal(outcome))
},
	Entry("that is up to date", ""),
	Entry("that changes", "Get | Apply", changed),
	Entry("that is absent", "Get | Parent Apply", absent),
	Entry("of a new parent", "Get | Apply", absent, func(s *script) { s.writer.IsNewParent = true }),
	Entry("whose parent is gone", "Get | Parent Deleting", absent, func(s *script) { s.errs["Parent"] = failure.ErrDeleting }),
	Entry("that has no owner reference, and is not listed on the parent", "Get | Parent PatchMetadata Apply", absent,
		func(s *script) { s.req.Mode = ownership.ByLabel }),
	Entry("that is ordered after another", "Get | Waiting", changed, func(s *script) { s.req.WaitsFor = failure.Errorf(failure.Waiting, "waits") }),
	Entry("that cannot change", "Get | Apply Invalid", changed, immutable),
	Entry("and may be replaced", "Get | Apply Parent tryCreate Delete Reread Apply", changed, immutable, replaceable),
	Entry("but not by an invalid one", "Get | Apply Parent tryCreate Invalid", changed, immutable, replaceable,
		func(s *script) { s.errs["tryCreate"] = s.errs["Apply"] }),
	Entry("unless it is to be kept", "tryPatch Get | tryPatch Apply Invalid", changed, immutable, replaceable,
		func(s *script) { s.live.SetAnnotations(map[string]string{ownership.PruneAnnotation: "disabled"}) }),
	Entry("that is someone else's", "NotOwned", detached, func(s *script) { s.live.SetLabels(nil) }),
	Entry("that is being deleted", "", changed, func(s *script) { s.live.SetDeletionTimestamp(&metav1.Time{Time: time.Unix(1, 0)}) }),
	Entry("that has no managedFields", "Get tryApply Get | Apply", func(s *script) { s.live.SetManagedFields(nil) }),
	Entry("that stops setting replicas", "Get | PatchMetadata Apply", withoutReplicas),
	Entry("and has an entry of another version", "Get | tryApply PatchMetadata Apply", withoutReplicas, alsoOwnedAtBeta),
	Entry("whose entry cannot be converted", "Get | Apply PatchMetadata Apply", changed, alsoOwnedAtBeta, func(s *script) {
		s.errs["Apply"] = apierrors.NewInternalError(errors.New("request to convert CR to an invalid group/version"))
	}),
	Entry("whose entries cannot be trusted", "Get | Apply", alsoOwnedAtBeta, func(s *script) { liveSpec(s)["replicas"] = int64(9) }),
	Entry("that lacks a field which we own", "", dropped),
	Entry("when it is time to send that again", "Get | Apply", dropped, func(s *script) { s.req.Last.IsExpired = true }),
	Entry("that was restored", "Parent Parents Get | PatchMetadata Apply", restored),
	Entry("whose old parent lives", "Parent Parents NotOwned", restored, func(s *script) { s.parents = map[types.UID]string{"parent": "Service other"} }),
	Entry("that refers to one which failed", "Get | Waiting", changed, unwritten("Secret")),
	Entry("and does not change", "", unwritten("Secret")),
	Entry("that only shares a name with one which failed", "Get | Apply", changed, unwritten("ConfigMap")),
	Entry("that is fought over", "Get | Contested", changed, func(s *script) { s.req.Last.Contested = failure.Errorf(failure.Contested, "wait") }),
	Entry("of a custom kind, whose spec is emptied", "Get | tryApply tryPatch tryPatch Patch Apply", func(s *script) {
		s.req.IsBuiltin, s.desired = false, object("apps/v1", "Deployment", "spec: {}")
	}),
)

func liveSpec(s *script) content.Map { return content.AsMap(s.live.Object["spec"]) }
func changed(s *script)              { s.desired.SetLabels(map[string]string{"new": "label"}) }
func absent(s *script)               { s.live = nil }
func detached(s *script)             { s.live.SetOwnerReferences(nil) }
func dropped(s *script)              { delete(liveSpec(s), "secretName") }
func withoutReplicas(s *script)      { unstructured.RemoveNestedField(s.desired.Object, "spec", "replicas") }

func immutable(s *script) {
	cause := field.Invalid(field.NewPath("spec"), "", "field is immutable")
	s.errs["Apply"] = failure.Errorf(failure.Invalid, "%w", apierrors.NewInvalid(schema.GroupKind{}, "app", field.ErrorList{cause}))
}

func replaceable(s *script) {
	s.req.Replace, s.errs["tryCreate"] = true, apierrors.NewAlreadyExists(schema.GroupResource{}, "app")
}

func alsoOwnedAtBeta(s *script) {
	s.live.SetManagedFields(append(s.live.GetManagedFields(), entry("person", "Update", "apps/v1beta1", `"f:spec": {"f:paused": {}}`)))
}

func restored(s *script) {
	detached(s)
	s.writer.Policy.Parent.SetUID("restored")
	s.live.SetManagedFields([]metav1.ManagedFieldsEntry{entry("backup", "Update", "apps/v1", marks)})
}

func unwritten(kind string) func(*script) {
	return func(s *script) {
		s.req.Unwritten = []server.Target{{GVK: schema.GroupVersionKind{Kind: kind}, NamespacedName: client.ObjectKey{Namespace: "default", Name: "key"}}}
	}
}

// These were computed by the first release. Another value would write to every child in every cluster.
var _ = DescribeTable("The fingerprint", func(apiVersion, kind, body, fingerprint string, migrateFrom ...string) {
	s := newScript(object(apiVersion, kind, body))
	if s.req.IsBuiltin = !strings.Contains(apiVersion, "."); len(migrateFrom) > 0 {
		s.writer.Policy.MigrateFrom = migrateFrom
	}
	s.run()
	Expect(s.sent.GetAnnotations()).To(HaveKeyWithValue("kubebuilder-ssa/fingerprint-06e55b63", fingerprint))
},
	Entry("of data", "v1", "ConfigMap", `data: {a: "<1>"}`, "57a5e0c79af521c2e89bdf93b0295d72"),
	Entry("under MigrateFrom", "v1", "ConfigMap", `data: {a: "<1>"}`, "aca08545ed025a6ad5381f378d73088e", "manager", "old"),
	Entry("of a Secret's keys", "v1", "Secret", "stringData: {b: x}, data: {a: eA==}", "150d0a05183fd00c566fd2269be53eab"),
	Entry("of blanks", "v1", "Pod", `metadata: {labels: {}}, spec: {ports: [{port: 80, protocol: ""}]}, status: {}`, "2ba41c6670ac3e75e957aaaeecc30da8"),
	Entry("of an empty spec", "example.com/v1", "Widget", "spec: {}", "951095604cff568668fb904de22fd768"),
)
