package check

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

func isIgnored(dir string) bool { return project.IsIgnored(dir) || dir == "bin" }

// walk visits the files below root, and goes on after an error. It enters each folder once, and follows
// symbolic links last, so that a file is met under its own name first. A broken link is visited as a file.
func walk(root string, skip func(dir string) bool, visit func(path string) error) error {
	var errs []error
	top, entered := realPath(root), map[string]bool{}
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		start, target := queue[0], realPath(queue[0])
		if info, err := os.Stat(start); start != root && (err != nil || info.Mode().IsRegular()) {
			errs = append(errs, visit(start))
			continue
		} else if start != root && (!info.IsDir() || skip(filepath.Base(start)) || isWithin(top, target)) {
			continue // a link to a folder above is a loop
		}
		_ = fs.WalkDir(os.DirFS(start), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				errs = append(errs, &fs.PathError{Op: "read", Path: start, Err: err})
			case entry.IsDir() && (entered[filepath.Join(target, path)] || path != "." && skip(entry.Name())):
				return fs.SkipDir
			case entry.IsDir():
				entered[filepath.Join(target, path)] = true
			case entry.Type() == fs.ModeSymlink:
				queue = append(queue, filepath.Join(start, path))
			case entry.Type().IsRegular():
				errs = append(errs, visit(filepath.Join(start, path)))
			}
			return nil
		})
	}
	return errors.Join(errs...)
}

// realPath is absolute and, if the file exists, free of symbolic links.
func realPath(path string) string {
	if !filepath.IsAbs(path) {
		dir, _ := os.Getwd()
		path = dir + string(filepath.Separator) + path // Join would take ".." back along a link
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

func isWithin(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// foldersAbove lists those of an absolute path, nearest first.
func foldersAbove(path string) (dirs []string) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		dirs = append(dirs, filepath.Dir(path))
	}
	return dirs
}
