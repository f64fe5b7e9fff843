package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
)

// state is all of a file or a folder. It is zero for one that is absent.
type state struct {
	exists   bool
	mode     fs.FileMode
	modified time.Time
	data     []byte
}

func read(path string) state {
	info, err := os.Stat(path)
	if err != nil {
		return state{}
	}
	data, _ := os.ReadFile(path) // A folder has none, and what cannot be read is not written either.
	return state{true, info.Mode(), info.ModTime(), data}
}

func readAll(paths []string) map[string]state {
	states := make(map[string]state, len(paths))
	for _, path := range paths {
		states[path] = read(path)
	}
	return states
}

func (s state) equals(other state) bool {
	return s.exists == other.exists && s.mode == other.mode && bytes.Equal(s.data, other.data)
}

// change is one write of the command's.
type change struct {
	path          string
	before, after state
}

// undo leaves a file that someone has changed since, and a folder that someone has put a file in.
func (c *change) undo() (isUndone bool, err error) {
	switch {
	case !read(c.path).equals(c.after):
		return false, nil
	case c.after.mode.IsDir():
		return os.Remove(c.path) == nil, nil
	case !c.before.exists:
		return true, os.Remove(c.path)
	case c.before.mode.IsDir():
		return true, os.MkdirAll(c.path, c.before.mode.Perm())
	}
	return true, errors.Join(
		atomicfile.Write(afero.NewOsFs(), c.path, c.before.data, c.before.mode.Perm()),
		os.Chmod(c.path, c.before.mode.Perm()),
		os.Chtimes(c.path, c.before.modified, c.before.modified),
	)
}
