package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"
	kustomizev2 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/common/kustomize/v2"
	golangv4 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/golang/v4"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
)

// goPlugin is base.go/v4, with a `create api` that takes part in a transaction.
type goPlugin struct {
	golangv4.Plugin
	tx *transaction
}

// stockCreateAPI is the hooks that go/v4's `create api` has.
type stockCreateAPI interface {
	plugin.CreateAPISubcommand
	plugin.UpdatesMetadata
	plugin.HasFlags
	plugin.RequiresConfig
	plugin.HasPreScaffold
	plugin.HasPostScaffold
}

func (p goPlugin) GetCreateAPISubcommand() plugin.CreateAPISubcommand {
	return &goCreateAPI{stockCreateAPI: p.Plugin.GetCreateAPISubcommand().(stockCreateAPI), tx: p.tx}
}

type goCreateAPI struct {
	stockCreateAPI
	tx       *transaction
	flags    *pflag.FlagSet
	resource *resource.Resource
	layout   *otherLayout // nil in a go/v4 project
}

// BindFlags leaves --ssa to our plugin, which also takes it with --resource=false.
func (c *goCreateAPI) BindFlags(flags *pflag.FlagSet) {
	c.flags = pflag.NewFlagSet("", pflag.ContinueOnError)
	c.stockCreateAPI.BindFlags(c.flags)
	c.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != ssaFlag {
			flags.AddFlag(flag)
		}
	})
}

func (c *goCreateAPI) InjectResource(res *resource.Resource) error {
	c.resource, c.tx.resource = res, res
	return c.stockCreateAPI.InjectResource(res)
}

// PreScaffold leaves out go/v4's search for cmd/main.go in a project of another layout.
func (c *goCreateAPI) PreScaffold(fs machinery.Filesystem) error {
	if c.layout, _ = fs.FS.(*otherLayout); c.layout == nil {
		return c.stockCreateAPI.PreScaffold(fs)
	} else if c.resource.HasAPI() {
		return errors.New("a new kind needs a PROJECT file of the go/v4 layout. Here, write its types as you have the others', " +
			"and run this command with --resource=false")
	}
	return nil
}

func (c *goCreateAPI) Scaffold(fs machinery.Filesystem) error {
	if c.tx.active() {
		// Once our target is there, go/v4 neither adds a second generator nor warns that it cannot.
		if err := makefile.Wire(fs.FS); err != nil {
			return err
		}
	}
	return c.tx.disk.Around(isEditedInPlace, func() error { return c.stockCreateAPI.Scaffold(fs) })
}

// isEditedInPlace selects the files that kubebuilder's own plugins edit past the file system that they are given.
func isEditedInPlace(path string) bool {
	return path == makefile.Name || filepath.Base(path) == "kustomization.yaml" || strings.HasPrefix(path, "api/") && filepath.Ext(path) == ".go"
}

// kustomizePlugin is kustomize/v2, with a `create api` that takes part in a transaction.
type kustomizePlugin struct {
	kustomizev2.Plugin
	tx *transaction
}

// kustomizeCreateAPI is the hooks that its `create api` has.
type kustomizeCreateAPI interface {
	plugin.CreateAPISubcommand
	plugin.HasFlags
	plugin.RequiresConfig
}

func (p kustomizePlugin) GetCreateAPISubcommand() plugin.CreateAPISubcommand {
	return trackedCreateAPI{p.Plugin.GetCreateAPISubcommand().(kustomizeCreateAPI), p.tx}
}

type trackedCreateAPI struct {
	kustomizeCreateAPI
	tx *transaction
}

func (c trackedCreateAPI) Scaffold(fs machinery.Filesystem) error {
	return c.tx.disk.Around(isEditedInPlace, func() error { return c.kustomizeCreateAPI.Scaffold(fs) })
}

// PostScaffold runs the commands that go/v4 would, but so that they can be interrupted.
func (c *goCreateAPI) PostScaffold() error {
	if !c.tx.active() {
		return c.stockCreateAPI.PostScaffold()
	}
	if c.resource.IsExternal() && c.resource.Module != "" {
		if err := c.tx.run(".", "go", "get", "--", c.resource.Module); err != nil {
			return err
		}
	}
	if err := c.tx.tidy("."); err != nil {
		return err
	}
	if runMake, _ := c.flags.GetBool("make"); runMake && c.resource.HasAPI() {
		if err := c.tx.run(".", "make", "generate"); err != nil {
			return err
		}
	}
	if c.layout != nil {
		c.layout.explain()
	}
	fmt.Println("Next: edit the API and its controller, then generate the manifests and run the tests with:\n$ make test")
	return nil
}
