package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"
	kubebuilder "sigs.k8s.io/kubebuilder/v4/pkg/cli"
	cfgv3 "sigs.k8s.io/kubebuilder/v4/pkg/config/v3"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"
	kustomizev2 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/common/kustomize/v2"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugins/golang"
	deployimage "sigs.k8s.io/kubebuilder/v4/pkg/plugins/golang/deploy-image/v1alpha1"
	autoupdate "sigs.k8s.io/kubebuilder/v4/pkg/plugins/optional/autoupdate/v1alpha"
	grafana "sigs.k8s.io/kubebuilder/v4/pkg/plugins/optional/grafana/v1alpha"
	helmv1 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/optional/helm/v1alpha" //nolint:staticcheck // kubebuilder has it
	helmv2 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/optional/helm/v2alpha"

	"github.com/kubebuilderssa/kubebuilder-ssa/cmd/kubebuilder-ssa/internal/external"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/journal"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

const (
	commandName = "kubebuilder-ssa"
	ssaFlag     = "ssa"
)

// Run runs the command line of the process, and returns its exit code.
func Run() int {
	if external.IsInvoked(os.Args) {
		reply := os.Stdout
		os.Stdout = os.Stderr // kubebuilder reads nothing but the reply there.
		slog.SetDefault(slog.New(lineHandler{os.Stderr}))
		return external.Serve(os.Stdin, reply)
	}
	slog.SetDefault(slog.New(lineHandler{os.Stdout}))
	err := run()
	if err != nil && !errors.Is(err, errFindings) {
		fmt.Fprintln(os.Stderr, "Error:", err)
	}
	return exitCode(err)
}

func run() error {
	tx := &transaction{output: os.Stdout, disk: &journal.Journal{}}
	// kubebuilder reads PROJECT as it builds its commands, so the lock comes first.
	if slices.ContainsFunc(os.Args[1:], func(arg string) bool { return slices.Contains([]string{"init", "create", "edit", "convert"}, arg) }) {
		lockProject()
		tx.disk.NoteFiles()
	}
	files, err := filesFor(os.Args[1:], tx.disk)
	if err != nil {
		return err
	}
	base := goPlugin{tx: tx}
	// Under kubebuilder's own key, so that it serves any stock project and PROJECT's layout stays stock.
	bundle, err := plugin.NewBundleWithOptions(
		plugin.WithName(golang.DefaultNameQualifier),
		plugin.WithVersion(base.Version()),
		plugin.WithPlugins(kustomizePlugin{tx: tx}, base, ssa.Plugin{}),
		plugin.WithDescription("Default scaffold (go/v4 + kustomize/v2), with Server-Side Apply under --ssa"),
	)
	if err != nil {
		return err
	}
	installed, err := kubebuilder.DiscoverExternalPlugins(afero.NewOsFs())
	if err != nil {
		slog.Error("Cannot look for external plugins", "error", err)
	}
	// kubebuilder refuses to start with two plugins of one key.
	installed = slices.DeleteFunc(installed, func(p plugin.Plugin) bool {
		return plugin.KeyFor(p) == plugin.KeyFor(ssa.Plugin{})
	})

	cli, err := kubebuilder.New(
		kubebuilder.WithCommandName(commandName),
		kubebuilder.WithDescription("kubebuilder, with operators that use Server-Side Apply: see `create api --ssa`.\n"),
		kubebuilder.WithVersion(versionText()),
		kubebuilder.WithCliVersion(kubebuilderVersion),
		kubebuilder.WithPlugins(base, bundle, ssa.Plugin{}, &kustomizev2.Plugin{}, &deployimage.Plugin{},
			&grafana.Plugin{}, &helmv1.Plugin{}, &helmv2.Plugin{}, &autoupdate.Plugin{}),
		kubebuilder.WithPlugins(installed...),
		kubebuilder.WithDefaultPlugins(cfgv3.Version, bundle),
		kubebuilder.WithDefaultProjectVersion(cfgv3.Version),
		kubebuilder.WithCompletion(),
		kubebuilder.WithFilesystem(machinery.Filesystem{FS: files}),
	)
	if err != nil {
		return err
	}
	root := cli.Command()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(pointToHelp)
	// Added here and not as kubebuilder's extra commands, which fail on a PROJECT that they have no use for.
	for _, cmd := range []*cobra.Command{checkCommand(), convertCommand(tx), pluginCommand(), runtimeCommand(tx)} {
		cmd.PersistentPreRun = func(*cobra.Command, []string) {}
		root.AddCommand(cmd)
	}
	for path, adapt := range map[string]func(*cobra.Command){
		"create":         func(cmd *cobra.Command) { cmd.AddCommand(childCommand(tx)) },
		"create api":     tx.guard,
		"edit":           func(cmd *cobra.Command) { takeOverEdit(cmd, tx) },
		"alpha generate": protectReconcilers,
	} {
		cmd, _, err := root.Find(strings.Fields(path))
		if err != nil {
			return err
		}
		adapt(cmd)
	}
	return tx.end(plainError(cli.Run()))
}
