package check

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

const stdinPath, stdinName = "-", "<stdin>"

func (r *run) readPath(root string, stdin io.Reader, code *goInputs) error {
	if root == stdinPath {
		return r.readManifests(&source{name: stdinName, named: true}, stdin)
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

func (r *run) readFile(path string, named bool, code *goInputs) error {
	ext := strings.ToLower(filepath.Ext(path))
	switch _, err := os.Stat(path); {
	case err != nil && isLink(path):
		r.Summary.BrokenLinks++
		return nil
	case filepath.Base(path) == "go.mod":
		return r.checkGoMod(path)
	case ext == ".go":
		return code.add(path)
	case !named && !slices.Contains([]string{".yaml", ".yml", ".json"}, ext):
		return nil
	}
	target := realPath(path)
	if r.seen[target] {
		return nil
	}
	r.seen[target] = true
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	in := &source{name: path, named: named, isPatch: r.kustomizations.isPatch(target)}
	return errors.Join(r.readManifests(in, file), file.Close())
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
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
