package ssa

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/scaffolds"
)

// childOptions are the flags that name children.
type childOptions struct {
	owns           list
	from, instance string
}

func (o *childOptions) bind(flags *pflag.FlagSet, lead string) {
	flags.Var(&o.owns, "owns",
		lead+" kinds of the objects that the reconciler creates. Kind=NAME names one <parent>-NAME (e.g., Deployment,Service,Service=headless)")
	flags.StringVar(&o.from, "from", "", lead+" manifests of the objects that the reconciler creates: a file, a folder, or - for the standard input")
	flags.StringVar(&o.instance, "instance", "",
		"With --from, the name in the manifests that becomes the parent's (default that of the label app.kubernetes.io/instance)")
}

func (o *childOptions) check() error {
	switch {
	case o.from != "" && o.owns != nil:
		return errors.New("--from and --owns cannot be given together; add the others afterwards with `create child`")
	case o.instance != "" && o.from == "":
		return errors.New("--instance needs --from")
	}
	return nil
}

// readManifests returns nil without --from.
func (o *childOptions) readManifests(catalog *kinds.Catalog) (*scaffolds.Manifests, error) {
	if o.from == "" {
		return nil, nil
	}
	m, err := scaffolds.ReadManifests(catalog, o.from, o.instance)
	if err != nil {
		return nil, fmt.Errorf("--from: %w", err)
	}
	return m, nil
}

// addChildren records more children, unless the controller has one of them.
func (e *entry) addChildren(owned []kinds.Child, m *scaffolds.Manifests) error {
	for _, child := range owned {
		e.Owns = append(e.Owns, child.String())
	}
	if m != nil {
		e.Manifests = append(e.Manifests, m.Children()...)
	}
	all := slices.Clone(e.Manifests)
	for _, child := range e.Owns {
		kind, name, _ := strings.Cut(child, "=")
		all = append(all, kind+"="+strings.TrimSuffix(manifests.Display(manifests.ParentName)+"-"+name, "-"))
	}
	for i, child := range all {
		if kind, name, _ := strings.Cut(child, "="); slices.Contains(all[:i], child) {
			return fmt.Errorf("the controller has a %s named %s already. Give the new one another name, or take the old one "+
				"out of PROJECT if its builder is gone", kind, name)
		}
	}
	return nil
}
