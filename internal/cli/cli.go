// Package cli assembles the kubebuilder-ssa command: all of kubebuilder, with our plugin in its go/v4 bundle.
package cli

import (
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/afero"
	kubebuilder "sigs.k8s.io/kubebuilder/v4/pkg/cli"
	cfgv3 "sigs.k8s.io/kubebuilder/v4/pkg/config/v3"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"
	kustomizev2 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/common/kustomize/v2"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugins/golang"
	deployimage "sigs.k8s.io/kubebuilder/v4/pkg/plugins/golang/deploy-image/v1alpha1"
	autoupdate "sigs.k8s.io/kubebuilder/v4/pkg/plugins/optional/autoupdate/v1alpha"
	grafana "sigs.k8s.io/kubebuilder/v4/pkg/plugins/optional/grafana/v1alpha"
	helmv1 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/optional/helm/v1alpha" //nolint:staticcheck // kubebuilder has it
	helmv2 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/optional/helm/v2alpha"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

const (
	commandName = "kubebuilder-ssa"
	ssaFlag     = "ssa"
)

// Run runs the command line of the process, and returns its exit code.
func Run() int {
	slog.SetDefault(slog.New(lineHandler{os.Stdout}))
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		return exitCode(err)
	}
	return 0
}

func run() error {
	tx := &transaction{}
	base := goPlugin{tx: tx}
	// Under kubebuilder's own key, so that it serves any stock project and PROJECT's layout stays stock.
	bundle, err := plugin.NewBundleWithOptions(
		plugin.WithName(golang.DefaultNameQualifier),
		plugin.WithVersion(base.Version()),
		plugin.WithPlugins(kustomizev2.Plugin{}, base, ssa.Plugin{}),
		plugin.WithDescription("Default scaffold (go/v4 + kustomize/v2), with Server-Side Apply under --ssa"),
	)
	if err != nil {
		return err
	}
	external, err := kubebuilder.DiscoverExternalPlugins(afero.NewOsFs())
	if err != nil {
		slog.Error("Cannot look for external plugins", "error", err)
	}
	// kubebuilder refuses to start with two plugins of one key.
	external = slices.DeleteFunc(external, func(p plugin.Plugin) bool {
		return plugin.KeyFor(p) == plugin.KeyFor(ssa.Plugin{})
	})

	cli, err := kubebuilder.New(
		kubebuilder.WithCommandName(commandName),
		kubebuilder.WithDescription("kubebuilder, with operators that use Server-Side Apply: see `create api --ssa`.\n"),
		kubebuilder.WithVersion(versionText()),
		kubebuilder.WithCliVersion(kubebuilderVersion),
		kubebuilder.WithPlugins(base, bundle, ssa.Plugin{}, &kustomizev2.Plugin{}, &deployimage.Plugin{},
			&grafana.Plugin{}, &helmv1.Plugin{}, &helmv2.Plugin{}, &autoupdate.Plugin{}),
		kubebuilder.WithPlugins(external...),
		kubebuilder.WithDefaultPlugins(cfgv3.Version, bundle),
		kubebuilder.WithDefaultProjectVersion(cfgv3.Version),
		kubebuilder.WithCompletion(),
	)
	if err != nil {
		return err
	}
	root := cli.Command()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(pointToHelp)
	if createAPI, _, err := root.Find([]string{"create", "api"}); err == nil {
		tx.guard(createAPI)
	}
	return tx.end(plainError(cli.Run()))
}
