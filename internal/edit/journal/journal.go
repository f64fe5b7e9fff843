package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// maxCopied keeps tools and data sets out of the copy. No scaffolding writes a file this large.
const maxCopied = 16 << 20

// Journal holds the state of a folder.
type Journal struct {
	root, store string
	entries     map[string]entry
}

type entry struct {
	info   fs.FileInfo
	target string // of a symbolic link
	backup string // of a file
}

// Begin records the state of root.
func Begin(root string) (*Journal, error) {
	store, err := os.MkdirTemp("", "kubebuilder-ssa-journal-")
	if err != nil {
		return nil, err
	}
	j := &Journal{root: root, store: store, entries: map[string]entry{}}
	err = j.walk(func(path string, info fs.FileInfo) (err error) {
		e := entry{info: info}
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			e.target, err = os.Readlink(path)
		case info.Mode().IsRegular() && info.Size() <= maxCopied:
			e.backup = filepath.Join(store, strconv.Itoa(len(j.entries)))
			if err = copyFile(path, e.backup); errors.Is(err, fs.ErrPermission) {
				e.backup, err = "", nil // what we cannot read, no step of ours edits
			}
		}
		j.entries[path] = e
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot back up the project: %w", err), j.Discard())
	}
	return j, nil
}

func (j *Journal) walk(visit func(path string, info fs.FileInfo) error) error {
	store, err := os.Stat(j.store)
	if err != nil {
		return err
	}
	return filepath.Walk(j.root, func(path string, info fs.FileInfo, err error) error {
		switch {
		case errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case info.IsDir() && (info.Name() == ".git" || info.Name() == "node_modules" || os.SameFile(info, store)):
			return filepath.SkipDir
		}
		return visit(path, info)
	})
}

// Discard keeps the changes, and deletes the copy.
func (j *Journal) Discard() error { return os.RemoveAll(j.store) }

// Rollback returns the folder to the recorded state. If that fails the copy is kept, and the error names it.
func (j *Journal) Rollback() error {
	errs := []error{j.walk(func(path string, info fs.FileInfo) error {
		if before, ok := j.entries[path]; ok && before.info.Mode().Type() == info.Mode().Type() {
			return nil
		}
		if err := os.RemoveAll(path); err != nil || !info.IsDir() {
			return err
		}
		return filepath.SkipDir
	})}
	for _, path := range slices.Sorted(maps.Keys(j.entries)) { // folders before what they hold
		errs = append(errs, j.entries[path].restore(path))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("cannot undo every change, and keep the earlier files in %s: %w", j.store, err)
	}
	return j.Discard()
}

func (e entry) restore(path string) error {
	now, err := os.Lstat(path)
	switch {
	case e.info.IsDir():
		return os.MkdirAll(path, e.info.Mode().Perm())
	case e.target != "":
		if target, _ := os.Readlink(path); target == e.target {
			return nil
		}
		_ = os.Remove(path) // if it is there
		return os.Symlink(e.target, path)
	case e.backup == "":
		return nil
	case err == nil && now.Size() == e.info.Size() && now.Mode() == e.info.Mode() && now.ModTime().Equal(e.info.ModTime()):
		return nil
	}
	return errors.Join(
		copyFile(e.backup, path),
		os.Chmod(path, e.info.Mode().Perm()),
		os.Chtimes(path, e.info.ModTime(), e.info.ModTime()),
	)
}

func copyFile(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	dst, err := os.Create(to)
	if err != nil {
		return errors.Join(err, src.Close())
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close(), src.Close())
}
