package check

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An analyzer sees one package and what it imports. But main.go, which configures the client and
// the cache, imports the controllers, and RBAC markers may stand anywhere. So these search the module.

// moduleFiles returns the text of the files that wanted selects by name.
func moduleFiles(module string, wanted func(name string) bool) []string {
	var texts []string
	// Go skips folders such as _deploy and _hack, but their roles and scripts are in use.
	skip := func(dir string) bool { return isIgnored(dir) && dir[0] != '_' }
	// What cannot be read cannot be taken into account.
	_ = walk(module, skip, func(path string) error {
		if !wanted(filepath.Base(path)) {
			return nil
		}
		src, err := os.ReadFile(path)
		texts = append(texts, string(src))
		return err
	})
	return texts
}

// moduleCode returns the text of the module's Go files, less tests and generated code.
func (c *goPass) moduleCode() []string {
	return slices.DeleteFunc(moduleFiles(c.module(), func(name string) bool {
		return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
	}), func(text string) bool { return strings.Contains(text[:min(len(text), 2048)], "// Code generated ") })
}

func (c *goPass) module() string {
	dir := filepath.Dir(c.Fset.File(c.Files[0].Pos()).Name())
	return cmp.Or(moduleOf(dir), dir)
}

// buildFilesMention also looks in the module above, whose Makefile may serve an API module.
func buildFilesMention(module, word string) bool {
	return slices.ContainsFunc(moduleFiles(cmp.Or(moduleOf(filepath.Dir(module)), module), func(name string) bool {
		return strings.HasPrefix(name, "Makefile") || strings.HasPrefix(name, "Taskfile") ||
			slices.Contains([]string{".mk", ".sh", ".go"}, filepath.Ext(name))
	}), func(text string) bool { return strings.Contains(text, word) })
}
