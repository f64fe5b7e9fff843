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

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
)

// maxCopied keeps tools and data sets out of the copy. No scaffolding writes a file this large.
const maxCopied = 16 << 20

// Journal holds the state of a folder.
type Journal struct {
	roots   []string // the folder, then what its symbolic links lead to
	store   string
	entries map[string]entry
}

type entry struct {
	info   fs.FileInfo
	target string // of a symbolic link
	backup string // of a file
}

// Begin records the state of root. It follows each symbolic link to a file, and those to folders that
// are in or among the given ones of root. Any other may lead to much that is not the project's.
func Begin(root string, written ...string) (*Journal, error) {
	root, err := realPath(root)
	if err != nil {
		return nil, err
	}
	store, err := os.MkdirTemp("", "kubebuilder-ssa-journal-")
	if err != nil {
		return nil, err
	}
	j := &Journal{roots: []string{root}, store: store, entries: map[string]entry{}}
	err = j.walk(func(path string, info fs.FileInfo) (err error) {
		e := entry{info: info}
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			e.target, err = os.Readlink(path)
			j.follow(path, written)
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

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func isWithin(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

func (j *Journal) follow(link string, written []string) {
	target, err := realPath(link)
	if err != nil || slices.ContainsFunc(j.roots, func(root string) bool { return isWithin(target, root) || isWithin(root, target) }) {
		return
	}
	isWritten := !isWithin(link, j.roots[0]) ||
		slices.ContainsFunc(written, func(dir string) bool { return isWithin(link, filepath.Join(j.roots[0], dir)) })
	if info, err := os.Stat(target); err == nil && (info.Mode().IsRegular() || info.IsDir() && isWritten) {
		j.roots = append(j.roots, target)
	}
}

// walk also visits the roots that are added on the way.
func (j *Journal) walk(visit func(path string, info fs.FileInfo) error) error {
	store, err := os.Stat(j.store)
	if err != nil {
		return err
	}
	step := func(path string, info fs.FileInfo, err error) error {
		switch {
		case errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case info.IsDir() && (info.Name() == ".git" || info.Name() == "node_modules" || os.SameFile(info, store)):
			return filepath.SkipDir
		}
		return visit(path, info)
	}
	for i := 0; i < len(j.roots) && err == nil; i++ {
		err = filepath.Walk(j.roots[i], step)
	}
	return err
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
	data, err := os.ReadFile(e.backup)
	if err != nil {
		return err
	}
	return errors.Join(
		atomicfile.Write(afero.NewOsFs(), path, data, e.info.Mode().Perm()),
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
