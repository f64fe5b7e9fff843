package kinds

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// Select returns the project's kinds of the given names, in each of their versions, or else all that have not opted out.
func Select(files afero.Fs, names []string) (selected, declared []project.Kind, err error) {
	declared, loadErr := project.Kinds(files)
	var all []Kind
	for _, d := range declared {
		kind := OfProject(d)
		all = append(all, kind)
		isNamed := slices.ContainsFunc(names, func(name string) bool { return matching([]Kind{kind}, name) != nil })
		if isNamed || names == nil && !d.IsOptedOut {
			selected = append(selected, d)
		} else if names == nil {
			slog.Info(fmt.Sprintf("%s is marked +%s=false; name it in --kinds to include it", kind, gosource.GenerateMarker))
		}
	}
	missing := slices.IndexFunc(names, func(name string) bool { return matching(all, name) == nil })
	switch {
	case loadErr != nil && (names == nil || missing >= 0): // otherwise it is about a module that is not in play
		return nil, nil, loadErr
	case all == nil:
		return nil, nil, fmt.Errorf("no kind was found: a kind is a struct with metav1.ObjectMeta and +%s=true, "+
			"in a package with +%s; add one with `create api --ssa`", gosource.RootMarker, gosource.GroupMarker)
	case missing >= 0:
		return nil, nil, fmt.Errorf("--kinds: the project has no kind %q; it has %s", names[missing], list(all))
	}
	return selected, declared, nil
}
