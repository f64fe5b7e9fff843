package ssa_test

import (
	"fmt"

	"sigs.k8s.io/kubebuilder/v4/pkg/cli"
	cfgv3 "sigs.k8s.io/kubebuilder/v4/pkg/config/v3"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"
	kustomizev2 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/common/kustomize/v2"
	golangv4 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/golang/v4"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

// This builds a CLI of one's own, with the plugin after go/v4.
func Example() {
	bundle, err := plugin.NewBundleWithOptions(
		plugin.WithName("go.example.com"),
		plugin.WithVersion(plugin.Version{Number: 1}),
		plugin.WithPlugins(kustomizev2.Plugin{}, golangv4.Plugin{}, ssa.Plugin{}),
	)
	if err != nil {
		panic(err)
	}
	mine, err := cli.New(
		cli.WithCommandName("my-builder"),
		cli.WithPlugins(bundle),
		cli.WithDefaultPlugins(cfgv3.Version, bundle),
		cli.WithDefaultProjectVersion(cfgv3.Version),
	)
	if err != nil {
		panic(err)
	}
	// A program would now call mine.Run.
	createAPI, _, err := mine.Command().Find([]string{"create", "api"})
	if err != nil {
		panic(err)
	}
	fmt.Println(plugin.KeyFor(ssa.Plugin{}), "adds", "--"+createAPI.Flag("owns").Name)
	// Output: ssa/v1-alpha adds --owns
}
