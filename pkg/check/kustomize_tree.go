package check

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// kustomizeTrees finds the kustomizations that build a file. They may lie outside the inputs: a base does not name its overlays.
type kustomizeTrees struct {
	all      kustomizations
	named    []string // the paths that the user gave
	searched map[string]bool

	users   map[string][]*kustomization // by resource
	namedBy map[string]*kustomization   // by file that is not a resource
}

// refusal says why the insertions might change more than themselves in what kustomize builds, if they might.
func (t *kustomizeTrees) refusal(in *source, insertions []*insertion) string {
	file := realPath(in.name)
	above := t.all.above(file)
	t.search(append([]string{searchRoot(file, above)}, t.named...))
	if k := t.namedBy[file]; k != nil {
		return fmt.Sprintf("%s names this file, and not as a resource, so it may be a kustomize patch or a generator's input", relative(k.file))
	}
	if bytes.Contains(in.text, []byte("$patch")) {
		return "`$patch` shows that this file is a patch, and not a whole object"
	}
	builders, isSafe := t.builders(file, above), map[portList]bool{}
	for _, add := range insertions {
		if isSafe[add.list] {
			continue
		}
		if reason := add.list.interference(builders); reason != "" {
			return "what kustomize builds might change in other ways, since " + reason
		}
		isSafe[add.list] = true
	}
	return ""
}

func (t *kustomizeTrees) search(roots []string) {
	roots = slices.DeleteFunc(roots, func(root string) bool { return root == "" || t.searched[root] })
	if len(roots) == 0 {
		return
	}
	skip := func(dir string) bool { return dir == ".git" || dir == "node_modules" }
	for _, root := range roots {
		t.searched[root] = true
		// A folder that the user cannot read is none that they build.
		_ = walk(root, skip, func(path string) error {
			if slices.Contains(kustomizationNames, filepath.Base(path)) {
				t.all.in(realPath(filepath.Dir(path)))
			}
			return nil
		})
	}
	t.users, t.namedBy = map[string][]*kustomization{}, map[string]*kustomization{}
	for _, dir := range slices.Sorted(maps.Keys(t.all)) {
		if k := t.all[dir]; k != nil {
			for _, resource := range k.resources {
				t.users[resource] = append(t.users[resource], k)
			}
			for _, file := range k.otherFiles() {
				t.namedBy[file] = k
			}
		}
	}
}

// builders returns the kustomizations that include a file at any depth, and the components that those apply.
func (t *kustomizeTrees) builders(file string, above []*kustomization) (found []*kustomization) {
	add := func(more ...*kustomization) {
		for _, k := range more {
			if k != nil && !slices.Contains(found, k) {
				found = append(found, k)
			}
		}
	}
	add(t.users[file]...)
	for i := 0; i < len(found); i++ {
		add(t.users[filepath.Dir(found[i].file)]...)
	}
	for i := 0; i < len(found); i++ {
		for _, component := range found[i].field("components") {
			add(t.all.in(found[i].path(text(component))))
		}
	}
	for _, k := range above {
		if len(t.users[file]) == 0 && len(k.field("transformers")) > 0 { // one of which may load it as a patch
			add(k)
		}
	}
	return found
}

// searchRoot is the file's Git repository. Outside one, it is its module or the second folder above its
// outermost kustomization, whichever is larger.
func searchRoot(file string, above []*kustomization) string {
	for _, dir := range foldersAbove(file) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	var root string
	if len(above) > 0 {
		home, _ := os.UserHomeDir()
		tooWide := []string{"/", realPath(home), realPath(os.TempDir())}
		for i, dir := range foldersAbove(above[len(above)-1].file) {
			isWide := slices.Contains(tooWide, dir)
			if i > 2 || isWide && (i == 2 || dir == "/") {
				break
			}
			if root = dir; isWide {
				break
			}
		}
	}
	if module := moduleOf(filepath.Dir(file)); module != "" && (root == "" || isWithin(root, module)) {
		return module
	}
	return root
}

func relative(path string) string {
	if rel, err := filepath.Rel(realPath("."), path); err == nil {
		return rel
	}
	return path
}
