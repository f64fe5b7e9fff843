package project

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"golang.org/x/mod/module"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	yamlstore "sigs.k8s.io/kubebuilder/v4/pkg/config/store/yaml"
	cfgv3 "sigs.k8s.io/kubebuilder/v4/pkg/config/v3"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/projectfile"
)

// Config returns the project as kubebuilder knows it. If PROJECT is absent, or of another layout than go/v4,
// that is worked out from the source, and is not to be saved.
func Config(files afero.Fs) (cfg config.Config, isStored bool, err error) {
	header, err := projectfile.ReadHeader(files)
	if err != nil {
		return nil, false, err
	}
	if !header.IsGoV4() {
		cfg, err = configFromSource(files, header)
		return cfg, false, err
	}
	store := yamlstore.New(machinery.Filesystem{FS: files})
	if err := store.Load(); err != nil {
		return nil, false, fmt.Errorf("%s: %w", projectfile.Name, err)
	}
	return store.Config(), true, nil
}

func configFromSource(files afero.Fs, header projectfile.Header) (config.Config, error) {
	if hasModule, _ := afero.Exists(files, "go.mod"); !hasModule {
		return nil, errors.New("there is no PROJECT file or go.mod here; go to the project's root, or start one with `kubebuilder-ssa init`")
	}
	repository, err := ImportPath(files, ".")
	if err != nil {
		return nil, err
	}
	controllers, err := Controllers(files)
	kinds, _ := Kinds(files) // the command reports what keeps it from finding the kinds that it needs
	unversioned, _, _ := module.SplitPathVersion(repository)

	cfg := cfgv3.New()
	errs := []error{
		err,
		cfg.SetPluginChain([]string{"go.kubebuilder.io/v4"}),
		cfg.SetRepository(repository),
		cfg.SetProjectName(cmp.Or(header.ProjectName, strings.ToLower(path.Base(unversioned)))),
		cfg.SetDomain(header.Domain),
	}
	for _, kind := range kinds {
		group, domain, _ := strings.Cut(kind.Group, ".")
		if before, ok := strings.CutSuffix("."+kind.Group, "."+header.Domain); ok && header.Domain != "" {
			group, domain = strings.TrimPrefix(before, "."), header.Domain
		}
		res := resource.Resource{
			GVK:    resource.GVK{Group: group, Domain: domain, Version: kind.Version, Kind: kind.Kind},
			Plural: cmp.Or(kind.Plural, resource.RegularPlural(kind.Kind)),
			Path:   kind.Type.Pkg().Path(),
			API:    &resource.API{CRDVersion: "v1", Namespaced: kind.IsNamespaced, SSA: kind.IsEnabled},
		}
		if slices.ContainsFunc(controllers, func(c Controller) bool { return c.Type == kind.Kind+"Reconciler" }) {
			res.Controllers = &resource.Controllers{{Name: strings.ToLower(kind.Kind)}}
		}
		errs = append(errs, cfg.UpdateResource(res), cfg.SetDomain(cmp.Or(cfg.GetDomain(), domain)))
	}
	return cfg, errors.Join(errs...)
}
