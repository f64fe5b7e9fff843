package check

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// kustomization is what such a file says about other files. All paths are real ones.
type kustomization struct {
	file      string
	text      []byte
	node      *yaml.Node // nil if it does not parse
	resources []string   // files and folders, components included
	patches   []patch
}

type patch struct {
	name         string // for messages
	file, inline string // one of the two
	target       *yaml.Node
}

// kustomizations are those read so far, by folder, with nil for a folder that has none.
type kustomizations map[string]*kustomization

func (all kustomizations) in(dir string) *kustomization {
	if _, isRead := all[dir]; !isRead {
		all[dir] = nil
		for _, name := range kustomizationNames {
			if src, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				all[dir] = parseKustomization(filepath.Join(dir, name), src)
			}
		}
	}
	return all[dir]
}

func (all kustomizations) above(file string) (found []*kustomization) {
	for _, dir := range foldersAbove(file) {
		if k := all.in(dir); k != nil {
			found = append(found, k)
		}
	}
	return found
}

// isPatch looks only upwards, since kustomize loads no file from outside a kustomization's folder by default.
func (all kustomizations) isPatch(file string) bool {
	return slices.ContainsFunc(all.above(file), func(k *kustomization) bool {
		return slices.ContainsFunc(k.patches, func(p patch) bool { return p.file == file })
	})
}

func parseKustomization(file string, src []byte) *kustomization {
	k := &kustomization{file: file, text: src}
	if roots, _ := parseAll(src); len(roots) > 0 {
		k.node = roots[0]
	}
	for _, resource := range slices.Concat(k.field("resources"), k.field("bases"), k.field("components")) {
		k.resources = append(k.resources, k.path(text(resource)))
	}
	for _, entry := range k.field("patchesStrategicMerge") {
		if strings.Contains(text(entry), ": ") {
			k.patches = append(k.patches, patch{inline: text(entry)})
		} else {
			k.patches = append(k.patches, patch{file: k.path(text(entry))})
		}
	}
	for _, entry := range slices.Concat(k.field("patches"), k.field("patchesJson6902")) {
		p := patch{inline: text(get(entry, "patch")), target: get(entry, "target")}
		if p.inline == "" {
			p.file = k.path(text(get(entry, "path")) + text(entry)) // before v4, an entry was a path
		}
		k.patches = append(k.patches, p)
	}
	for i, p := range k.patches {
		if k.patches[i].name = "a patch in " + relative(file); p.file != "" {
			k.patches[i].name = "the patch " + relative(p.file)
		}
	}
	return k
}

// field returns the items of a list. Kustomize ignores the case of its name.
func (k *kustomization) field(name string) []*yaml.Node {
	for key, value := range entries(k.node) {
		if strings.EqualFold(text(key), name) {
			return items(value)
		}
	}
	return nil
}

func (k *kustomization) path(name string) string {
	if filepath.IsAbs(name) {
		return realPath(name)
	}
	return realPath(filepath.Join(filepath.Dir(k.file), name))
}

var fileName = regexp.MustCompile(`[^\s"',=#\[\]{}]+\.(?i:ya?ml|json)\b`)

// otherFiles returns those that it names other than as resources: as patches, for generators, or in a line that is commented out.
func (k *kustomization) otherFiles() (files []string) {
	for _, name := range fileName.FindAll(k.text, -1) {
		files = append(files, k.path(string(name)))
	}
	for _, resource := range k.resources {
		if i := slices.Index(files, resource); i >= 0 {
			files = slices.Delete(files, i, i+1)
		}
	}
	for _, p := range k.patches {
		files = append(files, p.file)
	}
	return files
}

// parseAll returns the roots of a small file's documents.
func parseAll(src []byte) (all []*yaml.Node, err error) {
	limits := aliases{uses: map[place]int{}}
	for doc := range documents(src) {
		roots, err := doc.parse()
		if err == nil {
			err = limits.expand(&yaml.Node{Content: roots}, 0, false)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, roots...)
	}
	return all, nil
}
