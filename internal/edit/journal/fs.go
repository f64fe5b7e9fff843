package journal

import (
	"io/fs"
	"os"

	"github.com/spf13/afero"
)

// These are the methods of afero.Fs by which kubebuilder and our plugin write.

// OpenFile records a file that is opened for writing, once it is closed.
func (j *Journal) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	if flag&(os.O_WRONLY|os.O_RDWR) == 0 {
		return j.OsFs.OpenFile(name, flag, perm)
	}
	done, err := j.open(name)
	if err != nil {
		return nil, err
	}
	file, err := j.OsFs.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return trackedFile{file, done}, nil
}

type trackedFile struct {
	afero.File
	done func()
}

func (f trackedFile) Close() error {
	defer f.done()
	return f.File.Close()
}

// MkdirAll records the folders that it makes.
func (j *Journal) MkdirAll(path string, perm fs.FileMode) error {
	return j.Track(path, func() error { return os.MkdirAll(path, perm) })
}

// Remove records a file.
func (j *Journal) Remove(name string) error {
	return j.Track(name, func() error { return os.Remove(name) })
}

// RemoveAll records a file. No command removes a folder.
func (j *Journal) RemoveAll(name string) error {
	return j.Track(name, func() error { return os.RemoveAll(name) })
}
