// Package atomicfile has the one function by which every command writes a file.
package atomicfile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/spf13/afero"
)

// tracker is the disk with a journal.
type tracker interface {
	Track(path string, write func() error) error
}

// Write gives a file new content, whole or not at all, and makes its folder if need be.
// A file that exists keeps its mode and its links. A new one gets perm.
func Write(files afero.Fs, path string, data []byte, perm fs.FileMode) error {
	if t, ok := files.(tracker); ok {
		return t.Track(path, func() error { return Write(afero.NewOsFs(), path, data, perm) })
	}
	if err := files.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if files.Name() != afero.NewOsFs().Name() { // a view, whose changes are written later
		return afero.WriteFile(files, path, data, perm)
	}
	// Opening it refuses a file that is read-only, which a rename would not.
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return rename(path, data, perm)
	} else if err != nil {
		return err
	}
	return errors.Join(replace(file, data), file.Close())
}

func replace(file *os.File, data []byte) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Sys().(*syscall.Stat_t).Nlink > 1 {
		return overwrite(file, data)
	}
	target, err := filepath.EvalSymlinks(file.Name())
	if err != nil {
		return err
	}
	return rename(target, data, info.Mode().Perm())
}

func rename(path string, data []byte, perm fs.FileMode) error {
	if err := renameio.WriteFile(path, data, perm, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: cmp.Or(errors.Unwrap(err), err)} // and not the temporary file's name
	}
	return nil
}

// overwrite is for a file with hard links, which a rename would part from it. After a failure it puts the old content back.
func overwrite(file *os.File, data []byte) error {
	old, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, 0); err != nil {
		data = old
		_, _ = file.WriteAt(old, 0) // which gets at least as far as the write that failed
	}
	return errors.Join(err, file.Truncate(int64(len(data))))
}
