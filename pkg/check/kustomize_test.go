package check_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

var tcpLine = regexp.MustCompile(`(?m)^ *protocol: TCP\n`)

// build returns what kustomize builds, less `protocol: TCP`.
func build(dir string) (string, error) {
	objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return "", err
	}
	return tcpLine.ReplaceAllString(string(must(objects.AsYaml())), ""), nil
}

var _ = Describe("A kustomize tree", func() {
	const (
		head    = "apiVersion: v1\nkind: Service\nmetadata: {name: db}\n"
		base    = "apps/db/base/service.yaml"
		overlay = "clusters/prod"
		layer   = overlay + "/kustomization.yaml"
		patch   = overlay + "/patch.yaml"
		onBase  = "resources: [../../apps/db/base]\n"
		patched = onBase + "patches: [{path: patch.yaml}]\n"
		byIndex = onBase + "patches: [{path: patch.yaml, target: {kind: Serv.*}}]\n"
	)
	service := func(ports string) string { return head + "spec: {ports: [" + ports + "]}\n" }
	retarget, label := service("{port: 5432, targetPort: 6432}"), head+"spec: {selector: {a: b}}\n"
	enter := func(changes files) files {
		tree := files{
			"apps/db/base/kustomization.yaml": "resources: [service.yaml]\n",
			base:                              service("{name: sql, port: 5432, targetPort: 1}, {name: stats, port: 9187}"),
		}
		maps.Copy(tree, changes)
		tree.enter()
		return tree
	}

	DescribeTable("builds the same after a fix, whichever part is named", func(changes files, reason string) {
		for _, named := range []string{".", base, filepath.Dir(base), overlay} {
			tree := enter(changes)
			before := must(build(overlay))
			report := fix(named)
			Expect(build(overlay)).To(Equal(before), named)
			if named != overlay && reason == "" {
				Expect(report.FixedFiles).To(ConsistOf(base))
				continue
			}
			for path, content := range tree {
				Expect(read(path)).To(Equal(content))
			}
			if named != overlay {
				Expect(report.Findings).To(HaveEach(HaveField("NotFixed", ContainSubstring(reason))))
			}
		}
	},
		Entry("with no patch", files{layer: onBase + "namePrefix: prod-\n"}, ""),
		Entry("with a patch of other fields", files{layer: patched, patch: label}, ""),
		Entry("with a JSON patch", files{layer: byIndex, patch: "- {op: add, path: /spec/ports/0/nodePort, value: 30000}"}, ""),
		Entry("with a patch of another kind's ports", files{
			layer:                 "resources: [../../apps/db/base, pod.yaml]\npatches: [{path: patch.yaml}]\n",
			overlay + "/pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c}]}}",
			patch:                 "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, ports: [{containerPort: 1}]}]}}",
		}, ""),
		Entry("with a patch of a port", files{layer: patched, patch: retarget}, patch),
		Entry("with one that deletes a port", files{layer: patched, patch: service("{port: 9187, $patch: delete}")}, patch),
		Entry("with one in the old field", files{layer: onBase + "patchesStrategicMerge: [patch.yaml]\n", patch: retarget}, patch),
		Entry("with an inline one", files{layer: onBase + fmt.Sprintf("patches: [{patch: %q}]\n", retarget)}, layer),
		Entry("with one in a component", files{
			layer:                     onBase + "components: [../../_pool]\n",
			"_pool/kustomization.yml": "kind: Component\npatches: [{path: p.yaml}]\n", "_pool/p.yaml": retarget,
		}, "_pool/p.yaml"),
		Entry("with one in a transformer", files{
			layer: onBase + "transformers: [t.yaml]\n", patch: retarget,
			overlay + "/t.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: patch.yaml}",
		}, "transformers"),
		Entry("with one two layers up", files{
			layer: "resources: [../all]\npatches: [{path: patch.yaml}]\n", patch: retarget, "clusters/all/Kustomization": onBase,
		}, patch),
		Entry("with two ports of one number", files{
			base: service("{name: a, port: 53, protocol: UDP}, {name: b, port: 53}"), layer: patched, patch: label,
		}, patch),
		Entry("with a JSON patch that tests a port", files{
			layer: byIndex, patch: "- {op: test, path: /spec/ports/1, value: {name: stats, port: 9187}}",
		}, patch),
		Entry("with a replacement that selects by protocol", files{
			base: service("{name: a, port: 1}, {name: b, port: 2, protocol: TCP}"),
			layer: onBase + "replacements: [{source: {kind: Service}, " +
				"targets: [{select: {kind: Service}, fieldPaths: ['spec.ports.[protocol=TCP].name']}]}]\n",
		}, "replacements"),
		Entry("with a generator that reads the file", files{
			"apps/db/base/kustomization.yaml": "configMapGenerator: [{name: c, files: [key=service.yaml]}]\n", layer: onBase,
		}, "not as a resource"),
	)

	It("builds the same after a fix, for random ports and patches", func() {
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		port := func() string {
			return fmt.Sprintf("{name: p%d, port: %d%s}", random.Int(), 1+random.IntN(4), pick("", "", ", protocol: TCP", ", protocol: UDP"))
		}
		for range 100 {
			var patches []string
			for range 1 + random.IntN(2) {
				patches = append(patches, fmt.Sprintf("{target: {kind: Service}, patch: %q}", pick(label, label, service(port()),
					"- {op: add, path: /spec/ports/-, value: "+port()+"}", "- {op: replace, path: /spec/ports/0/port, value: 2}",
					"- {op: remove, path: /spec/ports/0}")))
			}
			tree := enter(files{
				base:  service(port() + ", " + port() + pick("", ", "+port())),
				layer: onBase + "patches: [" + strings.Join(patches, ", ") + "]\n",
			})
			if before, err := build(overlay); err == nil {
				fix(".")
				Expect(build(overlay)).To(Equal(before), tree[base]+tree[layer])
			}
		}
	})

	It("is found outside a repository too", func() {
		files{
			"x/base/db/kustomization.yaml": "resources: [s.yaml]\n", "x/base/db/s.yaml": service("{port: 5432}"),
			"x/prod/kustomization.yaml": "resources: [../base/db]\npatches: [{path: p.yaml}]\n", "x/prod/p.yaml": retarget,
		}.enter()
		Expect(os.Remove(".git")).To(Succeed())
		GinkgoT().Chdir("x/base/db")
		Expect(fix("s.yaml").Findings).To(ConsistOf(HaveField("NotFixed", ContainSubstring("../../prod/p.yaml"))))
	})

	It("keeps a patch that is commented out", func() {
		enter(files{layer: onBase + "#patches:\n#- path: patch.yaml\n", patch: retarget})
		Expect(fix(overlay).Findings).To(ConsistOf(HaveField("NotFixed", ContainSubstring("may be a kustomize patch"))))
	})

	DescribeTable("has patches that are not judged as whole objects", func(content string) {
		enter(files{layer: patched, patch: content})
		Expect(fix(patch)).To(And(HaveField("Findings", BeEmpty()), HaveField("Summary.Patches", 1)))
	},
		Entry("ports", service("{port: 1, name: a}, {port: 1, targetPort: 2}")),
		Entry("a removed key", "{apiVersion: v1, kind: Secret, stringData: {old: null}}"),
		Entry("a schema", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {versions: [
  {schema: {openAPIV3Schema: {properties: {list: {items: {properties: {a: {}}}}}}}}]}}`),
	)

	It("is fixed if it is kubebuilder's own", func() {
		config := os.DirFS(must(filepath.Abs("../../testdata/project/config")))
		files{}.enter()
		Expect(os.CopyFS("config", config)).To(Succeed())
		changed := []string{"config/default/metrics_service.yaml", "config/manager/manager.yaml"}
		for _, path := range changed {
			Expect(os.WriteFile(path, []byte(tcpLine.ReplaceAllString(read(path), "")), 0o644)).To(Succeed())
		}
		before := must(build("config/default"))
		Expect(fix("config").FixedFiles).To(Equal(changed))
		Expect(build("config/default")).To(Equal(before))
	})
})
