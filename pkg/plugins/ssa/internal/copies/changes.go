package copies

import (
	"maps"
	"slices"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

// Changes are to files that no one edits by hand.
type Changes struct {
	Write  map[string][]byte
	Remove []string
}

func (c *Changes) writeIfChanged(files afero.Fs, path, text string) {
	if present, err := textfile.Read(files, path); err != nil || present != text {
		c.Write[path] = []byte(text)
	}
}

// Commit makes them.
func (c *Changes) Commit(files afero.Fs) error {
	for _, path := range c.Remove {
		if err := files.Remove(path); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.Write)) {
		if err := atomicfile.Write(files, path, c.Write[path], machinery.DefaultFilePermission); err != nil {
			return err
		}
	}
	return nil
}
