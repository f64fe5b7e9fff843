package applygen

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

var generatedByAnyTool = regexp.MustCompile(`(?m)^// Code generated .* DO NOT EDIT\.$`)

// Changes is what it takes to bring a project's apply configurations up to date.
// Paths are relative to the project's folder.
type Changes struct {
	// Write holds the files that are missing or differ.
	Write map[string][]byte
	// Remove lists files of an earlier run that are no longer wanted.
	Remove []string
	// Notes name each type that can have no apply configuration, with its position.
	Notes []string
	// Kinds are all those of the packages that have apply configurations, up to date or not.
	Kinds []Kind
}

func (p *project) compare(wanted map[string][]byte) (*Changes, error) {
	changes := &Changes{Write: map[string][]byte{}}
	var errs []error
	for _, file := range slices.Sorted(maps.Keys(wanted)) {
		rel, current, err := p.read(file)
		current = bytes.ReplaceAll(current, []byte("\r\n"), []byte("\n")) // as git may check it out
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			errs = append(errs, err)
		case len(current) > 0 && !generatedByAnyTool.Match(current):
			errs = append(errs, fmt.Errorf("%s is in the way, and was not generated; move or rename it", file))
		case !bytes.Equal(current, wanted[file]):
			changes.Write[rel] = wanted[file]
		}
	}
	for _, file := range p.generated {
		if wanted[filepath.Join(p.dir, file)] == nil {
			changes.Remove = append(changes.Remove, file)
		}
	}
	return changes, errors.Join(errs...)
}

// commit makes the changes below the working directory. Each file is replaced in one step.
func (c *Changes) commit() error {
	for file, src := range c.Write {
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		// Go ignores a file of this name, and the next run reuses one that an interruption leaves.
		scratch := filepath.Join(filepath.Dir(file), ".applygen.tmp")
		if err := os.WriteFile(scratch, src, 0o644); err != nil {
			return err
		}
		if err := os.Rename(scratch, file); err != nil {
			return err
		}
	}
	for _, file := range c.Remove {
		if err := os.Remove(file); err != nil {
			return err
		}
		for dir := filepath.Dir(file); os.Remove(dir) == nil; { // which fails unless it is empty
			dir = filepath.Dir(dir)
		}
	}
	return nil
}
