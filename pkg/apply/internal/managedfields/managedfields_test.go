package managedfields_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

func TestManagedFields(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "managedfields")
}

var (
	us    = managedfields.Applier{Manager: "us", APIVersion: "v1"}
	pathA = fieldpath.MakePathOrDie("spec", "a")
)

// entries reads lines of a manager and its FieldsV1. "us" applies, and the others update.
func entries(lines ...string) managedfields.Entries {
	GinkgoHelper()
	var encoded []metav1.ManagedFieldsEntry
	for _, line := range lines {
		manager, fields, _ := strings.Cut(line, " ")
		operation := map[bool]string{true: "Apply", false: "Update"}[manager == us.Manager]
		var entry metav1.ManagedFieldsEntry
		Expect(yaml.Unmarshal(fmt.Appendf(nil, "{manager: %s, operation: %s, apiVersion: v1, fieldsV1: %s}", manager, operation, fields), &entry)).To(Succeed())
		encoded = append(encoded, entry)
	}
	decoded, err := managedfields.Decode(encoded)
	Expect(err).NotTo(HaveOccurred())
	return decoded
}

// summary goes through the stored form.
func summary(all managedfields.Entries) (lines []string) {
	GinkgoHelper()
	encoded, err := all.Encode()
	Expect(err).NotTo(HaveOccurred())
	decoded, err := managedfields.Decode(encoded)
	Expect(err).NotTo(HaveOccurred())
	for _, entry := range decoded {
		lines = append(lines, fmt.Sprintf("%s@%s %s", entry.Manager, entry.APIVersion, managedfields.Loss{Fields: entry.Fields}.Paths()))
	}
	return lines
}

func object(text string) content.Map {
	GinkgoHelper()
	var obj content.Map
	Expect(yaml.Unmarshal([]byte(text), &obj)).To(Succeed())
	return obj
}

var _ = DescribeTable("Fields move", func(move func(managedfields.Entries) managedfields.Entries, after ...string) {
	before := entries(`us {"f:spec": {"f:b": {}}}`, `them {"f:spec": {"f:a": {"f:x": {}}, "f:c": {}}}`)
	unchanged := summary(before)
	Expect(summary(move(before))).To(Equal(after))
	Expect(summary(before)).To(Equal(unchanged))
},
	Entry("by Transfer, with all that is in them", func(e managedfields.Entries) managedfields.Entries { return e.Transfer(us, pathA) },
		"us@v1 .spec.a, .spec.b, .spec.a.x", "them@v1 .spec.c"),
	Entry("by Move, which drops an entry that it empties", func(e managedfields.Entries) managedfields.Entries {
		return e.Move(us, func(entry managedfields.Entry) *fieldpath.Set { return entry.Fields })
	}, "us@v1 .spec.b, .spec.c, .spec.a.x"),
	Entry("by Release, to nobody", func(e managedfields.Entries) managedfields.Entries {
		return e.Release(func(entry managedfields.Entry) *fieldpath.Set { return managedfields.Within(entry.Fields, pathA) })
	}, "us@v1 .spec.b", "them@v1 .spec.c"),
	Entry("by Relabel, to another version", func(e managedfields.Entries) managedfields.Entries { return e.Relabel([]string{"v1"}, "v2") },
		"us@v2 .spec.b", "them@v2 .spec.c, .spec.a.x"),
)

const (
	scalar = `{"f:spec": {"f:a": {}}}`
	ports  = `{"f:ports": {'k:{"port":80,"protocol":"TCP"}': {".": {}, "f:port": {}}, 'k:{"port":81,"protocol":"TCP"}': {".": {}, "f:port": {}}}}`
)

var _ = DescribeTable("OwnsExactly", func(own, desired, live string, isOwned bool) {
	Expect(entries("us "+own).OwnsExactly(us, object(desired), object(live))).To(Equal(isOwned))
},
	Entry("whatever the value", scalar, "spec: {a: 1}", "spec: {a: 2, default: 3}", true),
	Entry("not a field that was taken", scalar, "spec: {a: 1, b: 1}", "spec: {a: 1, b: 1}", false),
	Entry("not a field that is no longer wanted", scalar, "{}", "spec: {a: 1}", false),
	Entry("not an atomic value that lost a member", scalar, "spec: {a: {x: 1, z: 1}}", "spec: {a: {x: 1}}", false),
	Entry("items whose key was defaulted", ports, "ports: [{port: 80}, {port: 81}]", "ports: [{port: 80, protocol: TCP}, {port: 81, protocol: TCP}]", true),
	Entry("not items in another order", ports, "ports: [{port: 80}, {port: 81}]", "ports: [{port: 81, protocol: TCP}, {port: 80, protocol: TCP}]", false),
)

var _ = DescribeTable("Merge", func(desired string, merged string) {
	all := entries(`us {"f:spec": {"f:b": {}, "f:env": {'k:{"name":"ours"}': {".": {}, "f:name": {}}}}}`,
		`them {"f:spec": {"f:a": {}, "f:env": {'k:{"name":"theirs"}': {".": {}, "f:name": {}}}}}`)
	result, foreign := all.Merge(us, object(desired), object("spec: {a: 1, b: 1, default: 1, env: [{name: ours}, {name: theirs}]}"))
	Expect(result).To(Equal(object(merged)))
	Expect(fmt.Sprint(foreign)).To(Equal(`[.spec.a .spec.env[name="theirs"]]`))
},
	Entry("sets, adds and keeps", "spec: {b: 2, env: [{name: ours, value: v}, {name: new}]}",
		"spec: {a: 1, b: 2, default: 1, env: [{name: ours, value: v}, {name: theirs}, {name: new}]}"),
	Entry("removes what we drop", "spec: {}", "spec: {a: 1, default: 1, env: [{name: theirs}]}"),
)

var _ = It("Losses and Added tell what an apply took, and what it put back", func() {
	before := entries(`them {"f:spec": {"f:a": {}, "f:shared": {}}}`)
	after := entries(`us {"f:spec": {"f:a": {}, "f:shared": {}, "f:removed": {}}}`, `them {"f:spec": {"f:shared": {}}}`)
	Expect(managedfields.Losses(us, before, after)).To(ConsistOf(And(HaveField("Manager", "them"), HaveField("Paths()", ".spec.a"))))
	Expect(managedfields.Added(us, before, after).String()).To(Equal(".spec.removed"))
})
