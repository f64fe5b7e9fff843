package scaffolds

import (
	"maps"
	"slices"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
)

// changes are to files that no one edits by hand.
type changes struct {
	write  map[string][]byte
	remove []string
}

func (c changes) commit(files afero.Fs) error {
	for _, path := range c.remove {
		if err := files.Remove(path); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.write)) {
		if err := atomicfile.Write(files, path, c.write[path], machinery.DefaultFilePermission); err != nil {
			return err
		}
	}
	return nil
}
