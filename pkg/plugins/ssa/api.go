package ssa

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/afero"
	"github.com/spf13/pflag"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/scaffolds"
)

// createAPI is the plugin's part of `create api`. go/v4 has the hook before it at each stage.
type createAPI struct {
	options
	config   config.Config
	resource *resource.Resource
	record   *record
	files    afero.Fs
	scaffold *scaffolds.API // nil when SSA is not in play
}

func (*createAPI) UpdateMetadata(cli plugin.CLIMetadata, meta *plugin.SubcommandMetadata) {
	meta.Description += `
With --ssa, "make generate" also yields apply configurations for the kind, and the controller
writes the status, and the objects named by --owns, --from or --chart, through Server-Side Apply.
`
	meta.Examples += fmt.Sprintf(`
  # Create an operator that applies a Deployment, a Service and a ConfigMap for each Application
  %[1]s create api --group apps --version v1 --kind Application --resource --controller \
    --ssa --owns Deployment,Service,ConfigMap

  # Create one whose spec has a chart's values, and that takes over its releases
  %[1]s create api --group apps --version v1 --kind Web --resource --controller \
    --ssa --chart ./chart --values dev.yaml --values prod.yaml --migrate-from helm
`, cli.CommandName)
}

func (c *createAPI) BindFlags(flags *pflag.FlagSet) { c.bind(flags) }

func (c *createAPI) InjectConfig(cfg config.Config) error {
	c.config = cfg
	return nil
}

func (c *createAPI) InjectResource(res *resource.Resource) error {
	c.resource = res
	switch flag := c.controllerFlag(); {
	case flag != "" && !c.ssa:
		return fmt.Errorf("%s needs --ssa", flag)
	case c.runtimeChoice != "" && !c.ssa:
		return errors.New("--runtime needs --ssa")
	case flag != "" && !res.HasController():
		return fmt.Errorf("%s shapes the controller, so it needs --controller", flag)
	case c.ssa && !res.HasAPI() && !res.HasController():
		return errors.New("--ssa needs --resource or --controller, and the go/v4 plugin before this one")
	case c.ssa && res.HasAPI():
		res.API.SSA = true // which makes go/v4 write the markers
	}
	return c.check(res)
}

// PreScaffold checks all that can be checked before go/v4 writes.
func (c *createAPI) PreScaffold(fs machinery.Filesystem) (err error) {
	res := c.resource
	if !c.ssa {
		if wasSSA := res.HasAPI() && res.API.SSA; !wasSSA {
			return nil
		}
		slog.Info(res.Kind + " is an SSA kind, and stays one, with the options that PROJECT records")
	}
	if earlier, err := c.config.GetResource(res.GVK); err == nil && res.HasAPI() && earlier.HasAPI() &&
		earlier.API.Namespaced && !res.API.Namespaced {
		return fmt.Errorf("PROJECT has %s as namespaced, and kubebuilder cannot record another scope; "+
			"first remove `namespaced: true` from its entry", res.Kind)
	}
	if c.record, err = loadRecord(c.config); err != nil {
		return err
	}
	c.scaffold = &scaffolds.API{Config: c.config, Resource: res, Catalog: kinds.NewCatalog(c.config)}
	if c.scaffold.Runtime, err = c.chooseRuntime(fs.FS, c.record.Runtime); err != nil {
		return err
	}
	c.record.Runtime = c.scaffold.Runtime.String()
	if err := c.scaffold.Check(fs.FS); err != nil {
		return err
	}

	current := entry{GVK: res.GVK}
	if res.HasController() {
		if current, err = c.planController(fs, current); err != nil {
			return err
		}
	}
	if res.HasController() || c.record.find(current).GVK != res.GVK {
		c.record.put(current)
	}
	// The types file serves each of the kind's controllers, also those that are not scaffolded now,
	// and those at another version, whose fields have to survive a conversion to this one.
	for _, e := range c.record.Resources {
		if res.HasAPI() && e.QualifiedGroup() == res.QualifiedGroup() && e.Kind == res.Kind && e.FieldOwner != "" {
			if e.Chart != "" && c.chart == "" && e.Version == res.Version {
				return fmt.Errorf("the spec of %s comes from the chart %s, and would be lost; pass --chart again, or --resource=false", e.Kind, e.Chart)
			} else if e.Chart != "" && c.chart == "" {
				slog.Warn(fmt.Sprintf("The spec at %s comes from a chart. Copy its fields to %s, or a conversion will lose them", e.Version, res.Version))
			}
			owned, err := c.scaffold.Catalog.Resolve(e.Owns)
			if err != nil {
				return err
			}
			c.scaffold.AddFields(fs.FS, e.Version, owned, e.Manifests != nil)
			c.scaffold.AddOverrides(e.Overrides)
			c.scaffold.AddScale(e.Scale)
		}
	}
	return nil
}

func (c *createAPI) planController(fs machinery.Filesystem, e entry) (entry, error) {
	res := c.resource
	if names := res.Controllers.GetControllerNames(); len(names) > 0 {
		e.Controller = names[len(names)-1]
	}
	name := resource.GetControllerName(e.Controller, res.Kind, res.Group, c.config.IsMultiGroup())
	e, err := c.resolve(e, c.record, fmt.Sprintf("%s-%s-controller", c.config.GetProjectName(), name))
	if err != nil {
		return e, err
	}
	owned, err := c.scaffold.Catalog.Resolve(e.Owns)
	if err == nil && c.ssa {
		err = c.scaffold.Catalog.CheckServed(owned)
	}
	if err != nil {
		return e, fmt.Errorf("--owns: %w", err)
	}
	from, err := c.readManifests(c.scaffold.Catalog)
	if c.chart != "" {
		if from, err = c.scaffold.ReadChart(fs.FS, scaffolds.ChartOptions{Dir: c.chart, Values: c.values.distinct(), Expose: c.expose}); err != nil {
			return e, fmt.Errorf("--chart: %w", err)
		}
	}
	if e.Owns, e.Chart = nil, from.ChartName(); err == nil {
		err = e.addChildren(owned, from)
	}
	if err != nil {
		return e, err
	}
	if c.overrides {
		e.Overrides = scaffolds.NewOverrides(from)
	}
	err = c.scaffold.PlanController(fs.FS, scaffolds.Controller{
		CustomName:  e.Controller,
		Name:        name,
		FieldOwner:  e.FieldOwner,
		Finalizer:   e.Finalizer,
		MigrateFrom: e.MigrateFrom,
		Owned:       owned,
		Overrides:   e.Overrides,
		Manifests:   from,
	})
	if err == nil && c.scale {
		e.Scale, err = c.scaffold.PlanScale()
	}
	return e, err
}

func (c *createAPI) Scaffold(fs machinery.Filesystem) error {
	if c.scaffold == nil {
		return nil
	}
	if err := c.scaffold.Write(fs.FS); err != nil {
		return err
	}
	c.files = fs.FS
	return c.record.save(c.config)
}

// PostScaffold comes after go/v4's, which runs make.
func (c *createAPI) PostScaffold() error {
	if c.scaffold == nil {
		return nil
	}
	return c.scaffold.CompareWithHelm(c.files)
}
