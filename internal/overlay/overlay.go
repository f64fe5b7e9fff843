package overlay

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/afero"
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

// Remove notes that a file is to go. It can still be read.
func (o *FS) Remove(name string) error {
	o.removed[filepath.Clean(name)] = true
	return nil
}

// RemoveAll is Remove, for a file that may be absent.
func (o *FS) RemoveAll(name string) error { return o.Remove(name) }

// Change is a file that differs from the disk.
type Change struct {
	Path          string
	Before, After []byte // nil for a file that is added, or removed
}

// Changes lists the changes, by path.
func (o *FS) Changes() ([]Change, error) {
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
		after[path] = nil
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
func (c Change) Commit() error {
	if c.After == nil {
		return os.Remove(c.Path)
	}
	if err := os.MkdirAll(filepath.Dir(c.Path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(c.Path, c.After, 0o644) // a file that exists keeps its mode
}

// WriteDiff prints the change as a unified diff.
func (c Change) WriteDiff(out io.Writer) error {
	from, to := "a/"+c.Path, "b/"+c.Path
	if c.Before == nil {
		from = os.DevNull
	} else if c.After == nil {
		to = os.DevNull
	}
	_, err := fmt.Fprint(out, udiff.Unified(from, to, string(c.Before), string(c.After)))
	return err
}
