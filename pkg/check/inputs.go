package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

const stdinPath = "-"

func (r *run) readPath(root string, stdin io.Reader, code *goInputs) error {
	if root == stdinPath {
		return r.readManifests("<stdin>", stdin, true)
	}
	root = strings.TrimSuffix(root, "/...") // as the go command writes a folder
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.readFile(filepath.Clean(root), true, code)
	}
	return walk(root, isIgnored, func(path string) error { return r.readFile(path, false, code) })
}

func isIgnored(dir string) bool { return project.IsIgnored(dir) || dir == "bin" }

// walk visits the files below root, and goes on after an error.
func walk(root string, skip func(dir string) bool, visit func(path string) error) error {
	var errs []error
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", root, err))
		case entry.IsDir() && path != "." && skip(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			errs = append(errs, visit(filepath.Join(root, path)))
		}
		return nil
	})
	return errors.Join(errs...)
}

func (r *run) readFile(path string, named bool, code *goInputs) error {
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case filepath.Base(path) == "go.mod":
		return r.checkGoMod(path)
	case ext == ".go":
		return code.add(path)
	case r.sources[path] != nil || !named && !slices.Contains([]string{".yaml", ".yml", ".json"}, ext):
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(r.readManifests(path, file, named), file.Close())
}

func (r *run) checkGoMod(path string) error {
	src, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	mod, err := modfile.Parse(path, src, nil)
	r.each(path, func(rule *Rule, report *reporter) {
		if err == nil && rule.goMod != nil {
			rule.goMod(report, mod)
		}
	})
	return err
}
