package overlay

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
)

// FS reads from the disk what has not been written to it.
type FS struct {
	afero.Fs
	layer   afero.Fs
	removed map[string]bool
}

// New returns a view of the working directory.
func New() *FS {
	layer := afero.NewMemMapFs()
	return &FS{Fs: afero.NewCopyOnWriteFs(afero.NewOsFs(), layer), layer: layer, removed: map[string]bool{}}
}

// Remove notes that a file is to go. Stat then fails, and its folder no longer lists it.
func (o *FS) Remove(name string) error {
	o.removed[filepath.Clean(name)] = true
	return o.layer.RemoveAll(name)
}

func (o *FS) isGone(name string) bool {
	isWrittenAgain, _ := afero.Exists(o.layer, name)
	return o.removed[filepath.Clean(name)] && !isWrittenAgain
}

// Stat fails for a file that was removed.
func (o *FS) Stat(name string) (fs.FileInfo, error) {
	if o.isGone(name) {
		return o.layer.Stat(name)
	}
	return o.Fs.Stat(name)
}

// Open returns a file, or a folder that does not list what was removed.
func (o *FS) Open(name string) (afero.File, error) {
	file, err := o.Fs.Open(name)
	if err != nil {
		return nil, err
	}
	return listing{File: file, isGone: func(entry string) bool { return o.isGone(filepath.Join(name, entry)) }}, nil
}

type listing struct {
	afero.File
	isGone func(entry string) bool
}

func (l listing) Readdir(count int) ([]fs.FileInfo, error) {
	entries, err := l.File.Readdir(count)
	return slices.DeleteFunc(entries, func(entry fs.FileInfo) bool { return l.isGone(entry.Name()) }), err
}

func (l listing) Readdirnames(count int) ([]string, error) {
	names, err := l.File.Readdirnames(count)
	return slices.DeleteFunc(names, l.isGone), err
}

// RemoveAll is Remove, for a file that may be absent.
func (o *FS) RemoveAll(name string) error { return o.Remove(name) }

// Scaffold runs a subcommand on the view, and lists what it would change, by path.
func (o *FS) Scaffold(subcommand plugin.Scaffolder) ([]Change, error) {
	if first, ok := subcommand.(plugin.HasPreScaffold); ok {
		if err := first.PreScaffold(machinery.Filesystem{FS: o}); err != nil {
			return nil, err
		}
	}
	if err := subcommand.Scaffold(machinery.Filesystem{FS: o}); err != nil {
		return nil, err
	}
	return o.changes()
}

// Change is a file that differs from the disk.
type Change struct {
	Path          string
	Before, After []byte // nil for a file that is added, or removed
}

func (o *FS) changes() ([]Change, error) {
	after := map[string][]byte{}
	err := afero.Walk(o.layer, ".", func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			after[path], err = afero.ReadFile(o.layer, path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for path := range o.removed {
		if o.isGone(path) {
			after[path] = nil
		}
	}
	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(after)) {
		before, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !bytes.Equal(before, after[path]) {
			changes = append(changes, Change{path, before, after[path]})
		}
	}
	return changes, nil
}

// Commit makes the change on the disk.
func (c Change) Commit(disk afero.Fs) error {
	if c.After == nil {
		return disk.Remove(c.Path)
	}
	return atomicfile.Write(disk, c.Path, c.After, 0o644)
}

// WriteDiff prints the change as a unified diff.
func (c Change) WriteDiff(out io.Writer) error {
	from, to := "a/"+c.Path, "b/"+c.Path
	if c.Before == nil {
		from = os.DevNull
	} else if c.After == nil {
		to = os.DevNull
	}
	return difflib.WriteUnifiedDiff(out, difflib.UnifiedDiff{A: lines(c.Before), B: lines(c.After), FromFile: from, ToFile: to, Context: 3})
}

func lines(data []byte) []string {
	all := slices.Collect(strings.Lines(string(data)))
	if last := len(all) - 1; last >= 0 && !strings.HasSuffix(all[last], "\n") {
		all[last] += "\n\\ No newline at end of file\n"
	}
	return all
}
