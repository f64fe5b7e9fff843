package applygen

import (
	"errors"
	"maps"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Generate works out the apply configurations of every API package below dir. It writes nothing.
// header, usually a licence comment, starts each file.
func Generate(dir, header string) (*Changes, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	project, err := scan(dir)
	if err != nil {
		return nil, err
	}

	// The loader is not safe for concurrent use, so only emit runs in parallel.
	var (
		models = map[string][]*model{} // by output folder, which API packages may share
		notes  []string
		errs   []error
	)
	for _, moduleDir := range slices.Sorted(maps.Keys(project.apiPackages)) {
		mod, err := load(moduleDir, project.apiPackages[moduleDir])
		if err != nil {
			errs = append(errs, err)
			continue
		}
		for _, api := range mod.apis {
			models[api.outputDir] = append(models[api.outputDir], newModel(mod, api))
		}
		notes = append(notes, mod.notes...)
		errs = append(errs, mod.errs...)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	out := &output{header: header, files: map[string][]byte{}}
	for _, sharing := range models {
		group.Go(func() error { return out.emit(sharing) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	changes, err := compare(dir, out.files, project.generated)
	if err != nil {
		return nil, err
	}
	changes.Notes = notes
	return changes, nil
}
