package override_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/override"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

const (
	pod       = "/spec/template/spec"
	container = pod + "/containers/0"
)

var _ = DescribeTable("A patch", func(text, pointer, expected string) {
	patched, err := patch(childOf(statefulSet), 0, text)
	Expect(err).NotTo(HaveOccurred())
	Expect(content.List{at(patched, pointer)}).To(Equal(content.List{decode(expected)}))
},
	Entry("adds a sidecar last", inPod("containers: [{name: logs, image: logs}]"), pod+"/containers/1", "{name: logs, image: logs}"),
	Entry("merges an item by its key", inContainer("image: other"), container+"/ports", "[{containerPort: 53, protocol: TCP}]"),
	Entry("tells ports apart by their protocol", inContainer("ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, name: dns}]"),
		container+"/ports", "[{containerPort: 53, protocol: TCP, name: dns}, {containerPort: 53, protocol: UDP}]"),
	Entry("removes a field with null", inContainer("readinessProbe: null"), container+"/readinessProbe", "null"),
	Entry("leaves no null in a new item", inPod("containers: [{name: logs, image: logs, args: null}]"), pod+"/containers/1", "{name: logs, image: logs}"),
	Entry("deletes an item", inContainer("env: [{name: TOKEN, $patch: delete}]"), container+"/env", "[{name: MODE, value: fast}]"),
	Entry("replaces a list", inContainer("env: [{$patch: replace}, {name: A}]"), container+"/env", "[{name: A}]"),
	Entry("replaces a map", inContainer("readinessProbe: {$patch: replace, tcpSocket: {port: 1}}"), container+"/readinessProbe", "{tcpSocket: {port: 1}}"),
	Entry("replaces a probe of another sort, and keeps its times", inContainer("readinessProbe: {exec: {command: [ok]}}"),
		container+"/readinessProbe", "{exec: {command: [ok]}, periodSeconds: 5}"),
	Entry("replaces a volume of another sort", inPod("volumes: [{name: settings, emptyDir: {}}]"), pod+"/volumes", "[{name: settings, emptyDir: {}}]"),
	Entry("merges a volume of the same sort", inPod("volumes: [{name: settings, configMap: {optional: true}}]"),
		pod+"/volumes", "[{name: settings, configMap: {name: db, optional: true}}]"),
	Entry("replaces the source of a variable", inContainer("env: [{name: TOKEN, value: none}]"), container+"/env/1", "{name: TOKEN, value: none}"),
	Entry("drops what another strategy forbids", "spec: {updateStrategy: {type: OnDelete}}", "/spec/updateStrategy", "{type: OnDelete}"),
	Entry("may have the name that kustomize asks for", "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: not-used}}", "/metadata/name", "db"),
	Entry("merges a claim template by its name", "spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast}}]}",
		"/spec/volumeClaimTemplates/0/spec", "{accessModes: [ReadWriteOnce], storageClassName: fast}"),
	Entry("may be a JSON patch", "[{op: add, path: /metadata/annotations/a~1b, value: c}]", "/metadata/annotations", "{a/b: c}"),
	Entry("may be empty", "# not now", "/spec/serviceName", "db"),
	Entry("may have a byte-order mark, CRLF and empty documents", "\uFEFF---\r\n---\r\nspec:\r\n  replicas: 3\r\n---\r\n", "/spec/replicas", "3"),
)

var _ = DescribeTable("A patch of a custom kind", func(hasSchema bool, text, pointer, expected string) {
	c := childOf(widget)
	if hasSchema {
		c.Schema = content.AsMap(decode(`properties: {spec: {properties: {tags: {x-kubernetes-list-type: set},
  parts: {x-kubernetes-list-map-keys: [id, side], items: {properties: {side: {default: left}}}}}}}`))
	}
	patched, err := patch(c, 0, text)
	Expect(err).NotTo(HaveOccurred())
	Expect(at(patched, pointer)).To(Equal(decode(expected)))
},
	Entry("follows all its keys, and their defaults", true, "spec: {parts: [{id: 1, side: left, size: 2}, {id: 1, side: right}]}",
		"/spec/parts", "[{id: 1, name: a, side: left, size: 2}, {id: 1, side: right}]"),
	Entry("adds to a set", true, "spec: {tags: [b, a]}", "/spec/tags", "[a, b]"),
	Entry("replaces a list that has no keys", true, "spec: {plain: [{name: b}]}", "/spec/plain", "[{name: b}]"),
	Entry("merges by name if there is no schema", false, "spec: {plain: [{name: b}]}", "/spec/plain", "[{name: a}, {name: b}]"),
)

var _ = DescribeTable("A patch at fault is named, and the others are applied", func(text, cause string) {
	patched, err := patch(childOf(statefulSet), 0, "spec: {replicas: 3}", text)
	Expect(err).To(MatchError(And(HavePrefix("patches[1] "), ContainSubstring(cause))))
	Expect(patch(childOf(statefulSet), 0, "spec: {replicas: 3}")).To(Equal(patched))
},
	Entry(nil, "spec: {", "does not parse"),
	Entry(nil, "replicas", "must be an object"),
	Entry(nil, "{spec: {}, spec: {}}", "already set"),
	Entry(nil, "spec: {}\n---\nspec: {}", "several YAML documents"),
	Entry(nil, "[{op: turn, path: /spec}]", "does not parse"),
	Entry(nil, "[{op: remove, path: /spec/paused}]", "cannot be applied"),
	Entry(nil, "[{op: replace, path: '', value: 1}]", "cannot be applied"),
	Entry(nil, "[{op: add, path: /spec/x/2000000000/y, value: 1}]", "cannot be applied"),
	Entry(nil, "[{op: test, path: /spec/volumeClaimTemplates, value: [null]}]", "cannot be applied"),
	Entry(nil, "spec: {replica: 3}", `unknown field "spec.replica"`),
	Entry(nil, inContainer("env: [{name: PORT, value: 80}]"), "env.value of type string"),
	Entry(nil, inPod("containers: [{name: bd, args: [a]}]"), "the container bd is new"),
	Entry(nil, inPod("containers: [{image: logs}]"), "lacks name"),
	Entry(nil, inPod("tolerations: [{key: a, $patch: delete}]"), "has no merge key"),
	Entry(nil, inPod("$retainKeys: [containers]"), "not supported"),
	Entry(nil, "$patch: delete", "cannot delete a child"),
	Entry("an alias that grows", "{a: &a "+strings.Repeat("x", 10_000)+", b: ["+strings.Repeat("*a, ", 50)+"]}", "expands"),
	Entry("a copy that grows", "["+strings.Repeat("{op: copy, from: /spec, path: /spec/volumeClaimTemplates/-}, ", 50)+"]", "cannot be applied"),
)

var _ = Describe("Common metadata", func() {
	It("changes no key of the builder's, and nothing but the child's own metadata", func() {
		c := childOf(statefulSet)
		patched, err := override.New(map[string]string{"app": "other", "team": "a"}, map[string]string{"note": "b"}, nil, 0).Apply(c)
		Expect(err).NotTo(HaveOccurred())
		Expect(patched["metadata"]).To(Equal(decode("{name: db, namespace: shop, labels: {app: db, team: a}, annotations: {note: b}}")))
		Expect(patched["spec"]).To(Equal(c.Content["spec"]))
	})

	It("leaves out and names an entry that is invalid or not allowed", func() {
		set := override.New(map[string]string{"team": "a b", "good": "a"}, map[string]string{"kubebuilder-ssa/hold": "yes"}, nil, 0)
		Expect(set.Check(nil)).To(MatchError(And(ContainSubstring(`labels["team"] is invalid`), ContainSubstring(`hold"] is not allowed`))))
		Expect(set.Apply(childOf(service))).To(HaveKeyWithValue("metadata", decode("{name: db, namespace: shop, labels: {good: a}}")))
	})

	It("reaches a child outside the namespace only if that is allowed", func() {
		c, labels := childOf(service), map[string]string{"team": "a"}
		c.Requires = override.OtherNamespaces
		Expect(override.New(labels, nil, nil, 0).Apply(c)).To(Equal(c.Content))
		Expect(override.New(labels, nil, nil, override.OtherNamespaces).Apply(c)).NotTo(Equal(c.Content))
	})
})

var _ = It("A patch that matches no child is told which there are", func() {
	set := override.New(nil, nil, []override.Patch{{Kind: "Service"}, {Kind: "Service", Name: "other"}}, 0)
	Expect(set.Check([]server.Target{childOf(service).Target})).
		To(MatchError("patches[1] matches no child: it is for Service other, and the children are Service db"))
})
