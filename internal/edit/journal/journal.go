package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/afero"
)

// Journal is the disk, seen from the working directory. Until Begin it records nothing.
type Journal struct {
	afero.OsFs
	isActive bool
	// stamps tell whether a file is still as it was when the command started, or as the command left it.
	stamps  map[string]stamp
	written []*change
}

type stamp struct {
	size     int64
	modified time.Time
	isDir    bool
}

func stampOf(path string) (stamp, bool) {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}, false
	} else if info.IsDir() {
		return stamp{isDir: true}, true
	}
	return stamp{size: info.Size(), modified: info.ModTime()}, true
}

// NoteFiles notes the size and time of each file. Call it before the command reads any.
func (j *Journal) NoteFiles() {
	j.stamps = map[string]stamp{}
	for _, path := range list(".") {
		j.stamps[path], _ = stampOf(path)
	}
}

// list returns all below a folder, but what no command writes to. It follows a symbolic link only one level down.
func list(dir string) (paths []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error { // What cannot be read is not written either.
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		} else if err == nil {
			paths = append(paths, filepath.Join(dir, name))
		}
		if err == nil && dir == "." && entry.Type() == fs.ModeSymlink && slices.Contains([]string{"api", "config", "internal"}, name) {
			paths = append(paths, list(name)...)
		}
		return nil
	})
	return paths
}

// Begin starts recording.
func (j *Journal) Begin() { j.isActive = true }

// Track makes a write to one file. It refuses if someone has changed the file since the command may have read it.
func (j *Journal) Track(path string, write func() error) error {
	done, err := j.open(path)
	if err != nil {
		return err
	}
	defer done()
	return write()
}

func (j *Journal) open(path string) (done func(), err error) {
	if path = filepath.Clean(path); !j.isActive {
		return func() {}, nil
	}
	noted, wasThere := j.stamps[path]
	if now, isThere := stampOf(path); (now != noted || isThere != wasThere) && !now.isDir && (wasThere || j.stamps[filepath.Dir(path)].isDir) {
		return nil, fmt.Errorf("%s changed while the command ran; run it again", path)
	}
	paths := []string{path}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		paths = append(paths, dir)
	}
	before := readAll(paths)
	return func() { j.record(before, paths) }, nil
}

// Around runs a step that writes past the journal. Its changes to the selected files are taken for the command's.
func (j *Journal) Around(mayWrite func(path string) bool, step func() error) error {
	if !j.isActive {
		return step()
	}
	selected := func() []string {
		return slices.DeleteFunc(list("."), func(path string) bool {
			s, _ := stampOf(path)
			return !s.isDir && !mayWrite(path)
		})
	}
	before, earlier := readAll(selected()), len(j.written)
	err := step()
	for _, c := range j.written[earlier:] { // The step has written these through the journal.
		if mayWrite(c.path) || c.after.mode.IsDir() {
			before[c.path] = c.after
		}
	}
	// A new folder is the step's only if it holds a file of the step's.
	paths := slices.Collect(maps.Keys(before))
	for _, path := range selected() {
		if s, _ := stampOf(path); !s.isDir {
			for ; path != "."; path = filepath.Dir(path) {
				paths = append(paths, path)
			}
		}
	}
	j.record(before, slices.DeleteFunc(paths, func(path string) bool { return before[path].mode.IsDir() }))
	return err
}

func (j *Journal) record(before map[string]state, paths []string) {
	slices.Sort(paths) // A folder comes before what it holds.
	for _, path := range slices.Compact(paths) {
		if after := read(path); !after.equals(before[path]) {
			j.written = append(j.written, &change{path, before[path], after})
		}
		if now, isThere := stampOf(path); isThere && (now.isDir || !read(path).equals(before[path]) || !now.modified.Equal(before[path].modified)) {
			j.stamps[path] = now
		} else if !isThere {
			delete(j.stamps, path)
		}
	}
}

// Commit keeps the command's writes, and removes the folders that they have emptied. Until now, a rollback might have needed those.
func (j *Journal) Commit() {
	j.isActive = false
	for _, c := range j.written {
		if c.after.exists {
			continue
		}
		// Rmdir refuses a folder that holds anything.
		for dir := filepath.Dir(c.path); dir != "."; dir = filepath.Dir(dir) {
			if syscall.Rmdir(dir) != nil {
				break
			}
		}
	}
}

// Rollback undoes the command's writes. It returns the files that differ from the start all the same, through others' work.
func (j *Journal) Rollback() (others []string, err error) {
	j.isActive = false
	for _, c := range slices.Backward(j.written) {
		isUndone, undoErr := c.undo()
		if err = errors.Join(err, undoErr); isUndone {
			j.stamps[c.path], _ = stampOf(c.path)
		} else if !c.after.mode.IsDir() {
			others = append(others, c.path)
		}
	}
	for _, path := range append(list("."), slices.Collect(maps.Keys(j.stamps))...) {
		if now, _ := stampOf(path); now != j.stamps[path] && !now.isDir && !j.stamps[path].isDir {
			others = append(others, path)
		}
	}
	slices.Sort(others)
	return slices.Compact(others), err
}
