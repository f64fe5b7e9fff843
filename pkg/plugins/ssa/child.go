package ssa

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/projectfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/scaffolds"
)

// createChild is `create child`.
type createChild struct {
	childOptions
	kind, controller string

	config   config.Config
	record   *record // nil if PROJECT has no entry for the controller
	addition *scaffolds.Addition
}

func (c *createChild) BindFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.kind, "for", "", "The kind whose controller gets the children")
	flags.StringVar(&c.controller, "controller-name", "", "The controller's name, if the kind has several")
	c.bind(flags, "The")
}

func (c *createChild) InjectConfig(cfg config.Config) error {
	c.config = cfg
	return nil
}

func (c *createChild) PreScaffold(fs machinery.Filesystem) error {
	if c.kind == "" || c.owns == nil && c.from == "" {
		return errors.New("name the parent's kind with --for, and the children with --owns or --from")
	} else if err := c.check(); err != nil {
		return err
	}
	setup, err := project.FindSetup(fs.FS, c.kind, c.controller)
	if err != nil {
		return err
	}
	if c.record, err = loadRecord(c.config); err != nil {
		return err
	}
	current := c.entryOf(setup)
	a := &scaffolds.Addition{Config: c.config, Catalog: kinds.NewCatalog(c.config), Setup: setup}
	if a.Existing, err = a.Catalog.Resolve(current.Owns); err != nil {
		return fmt.Errorf("PROJECT: %w", err)
	}
	if a.Owned, err = a.Catalog.Resolve(c.owns); err == nil {
		err = a.Catalog.CheckServed(a.Owned)
	}
	if err != nil {
		return fmt.Errorf("--owns: %w", err)
	}
	if a.Manifests, err = c.readManifests(a.Catalog); err != nil {
		return err
	}
	c.addition = a
	return current.addChildren(a.Owned, a.Manifests)
}

// entryOf returns the controller's entry, or one that is not recorded if PROJECT has none.
func (c *createChild) entryOf(setup project.Setup) *entry {
	var ofKind []*entry
	for i, e := range c.record.Resources {
		if e.Kind == setup.Kind && e.FieldOwner != "" {
			ofKind = append(ofKind, &c.record.Resources[i])
		}
	}
	// The author may have renamed the controller, or its type.
	if i := slices.IndexFunc(ofKind, func(e *entry) bool {
		return resource.GetControllerName(e.Controller, e.Kind, e.Group, c.config.IsMultiGroup()) == setup.Name
	}); i >= 0 || len(ofKind) == 1 {
		return ofKind[max(i, 0)]
	}
	c.record = nil
	return &entry{}
}

func (c *createChild) Scaffold(fs machinery.Filesystem) error {
	if err := c.addition.Write(fs.FS); err != nil || c.record == nil {
		return err
	}
	if err := c.record.save(c.config); err != nil {
		return err
	}
	return projectfile.SetPlugin(fs.FS, c.config, plugin.KeyFor(Plugin{}))
}

func (*createChild) PostScaffold() error {
	fmt.Println("Next: generate the role and the CRD, and run the tests, with:\n$ make test")
	return nil
}
