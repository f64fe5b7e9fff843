package applygen

import (
	"errors"
	"io/fs"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Generate works out the apply configurations of every API package below dir. It writes nothing.
//
// files is the content of dir, as os.DirFS gives it or with edits that are not saved yet. Those must
// not change a package's imports. header, usually a licence comment, starts each generated file.
func Generate(dir string, files fs.FS, header string) (*Changes, error) {
	project, err := scan(dir, files, enablingMarker, generateMarker)
	if err != nil {
		return nil, err
	}

	// The loader is not safe for concurrent use, so only emit runs in parallel.
	var (
		models = map[string][]*model{} // by output folder, which API packages may share
		kinds  []Kind
		notes  []string
		errs   []error
	)
	for _, moduleDir := range slices.Sorted(maps.Keys(project.apiPackages)) {
		mod, err := project.load(moduleDir)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		for _, api := range mod.apis {
			if api.kinds != nil {
				m := newModel(mod, api)
				models[api.outputDir], kinds = append(models[api.outputDir], m), append(kinds, m.describeKinds()...)
			}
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

	changes, err := project.compare(out.files)
	if err != nil {
		return nil, err
	}
	changes.Notes, changes.Kinds = notes, kinds
	return changes, nil
}

// FindKinds returns the kinds below dir that have CRDs, enabled or not. files is as for Generate.
// If some module cannot be read, it returns those of the others beside the error.
func FindKinds(dir string, files fs.FS) (kinds []Kind, err error) {
	project, err := scan(dir, files, groupMarker, "+groupName")
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, moduleDir := range slices.Sorted(maps.Keys(project.apiPackages)) {
		mod, err := project.load(moduleDir)
		if errs = append(errs, err); err != nil {
			continue
		}
		errs = append(errs, mod.errs...)
		for _, api := range mod.apis {
			if !api.isSkipped {
				kinds = append(kinds, api.declared...)
			}
		}
	}
	return kinds, errors.Join(errs...)
}
