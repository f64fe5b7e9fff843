package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// files are a chart's, by their paths. A packed subchart counts as its folder.
type files map[string][]byte

const (
	maxBytes = 100 << 20
	// Helm loads no larger file, so one that is there is listed in .helmignore.
	maxFileBytes = 5 << 20
	// maxDepth ends a loop of links.
	maxDepth = 32
)

var errTooLarge = fmt.Errorf("the chart has more than %d MiB, or folders more than %d deep, which is past the limit", maxBytes>>20, maxDepth)

type fileReader struct {
	files files
	size  int64
}

// readFiles follows links, as Helm does.
func readFiles(dir string) (files, error) {
	r := &fileReader{files: files{}}
	return r.files, r.addFolder(dir, "")
}

func (r *fileReader) addFolder(root, folder string) error {
	if strings.Count(folder, "/") > maxDepth {
		return errTooLarge
	}
	entries, err := os.ReadDir(filepath.Join(root, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, statErr := os.Stat(filepath.Join(root, name))
		switch {
		case statErr != nil || entry.Name() == ".git": // Helm says so itself, if it needs a link that is broken.
		case info.IsDir():
			err = r.addFolder(root, name)
		case info.Mode().IsRegular() && info.Size() <= maxFileBytes:
			err = r.addFile(root, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *fileReader) addFile(root, name string) error {
	file, err := os.Open(filepath.Join(root, name))
	if err != nil {
		return err
	}
	return errors.Join(r.add(name, file), file.Close())
}

func (r *fileReader) add(name string, content io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(content, maxBytes-r.size+1))
	if err != nil {
		return err
	}
	r.size += int64(len(data))
	if r.size > maxBytes {
		return errTooLarge
	}
	if path.Ext(name) != ".tgz" || path.Base(path.Dir(name)) != "charts" {
		r.files[name] = data
		return nil
	}
	if err := r.unpack(strings.TrimSuffix(name, ".tgz"), data); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (r *fileReader) unpack(folder string, data []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	archive := tar.NewReader(unzipped)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		_, name, _ := strings.Cut(header.Name, "/") // An archive has one folder, named for its chart.
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(name) {
			continue
		}
		if err := r.add(path.Join(folder, name), archive); err != nil {
			return err
		}
	}
}

// templates returns the names of those that Helm runs, and of those that a template may run with tpl.
func (f files) templates() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool {
		isTemplate := strings.Contains("/"+name, "/templates/") && path.Base(name) != "NOTES.txt"
		mayBeRun := strings.Contains("/"+name, "/files/") && bytes.Contains(f[name], []byte("{{"))
		return !isTemplate && !mayBeRun
	})
}

func (f files) write(dir string) error {
	for name, data := range f {
		target := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(target, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
