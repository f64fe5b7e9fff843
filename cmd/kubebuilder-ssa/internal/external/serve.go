package external

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"github.com/spf13/pflag"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	cfgv3 "sigs.k8s.io/kubebuilder/v4/pkg/config/v3"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin/external"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/overlay"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

// createAPI is the hooks that the plugin's `create api` has.
type createAPI interface {
	plugin.CreateAPISubcommand
	plugin.UpdatesMetadata
	plugin.HasFlags
	plugin.RequiresConfig
	plugin.HasPreScaffold
	plugin.HasPostScaffold
}

// Serve answers one request by running the plugin's hooks, and returns the exit code.
func Serve(in io.Reader, out io.Writer) int {
	response := &external.PluginResponse{APIVersion: "v1alpha1", Universe: map[string]string{}}
	request, err := readRequest(in)
	if err == nil {
		response.Command = request.Command
		err = answer(request, response)
	}
	if err != nil { // kubebuilder reads the reply only after an exit code of 0
		response.Error, response.ErrorMsgs = true, []string{err.Error()}
	}
	if json.NewEncoder(out).Encode(response) != nil {
		return 1
	}
	return 0
}

func answer(request *external.PluginRequest, response *external.PluginResponse) error {
	hooks := ssa.Plugin{}.GetCreateAPISubcommand().(createAPI)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	hooks.BindFlags(flags)
	isForAPI := slices.Contains(request.Args, "--api")

	switch request.Command {
	case "flags":
		flags.VisitAll(func(flag *pflag.Flag) {
			if isForAPI || flag.Name == "ssa" && slices.Contains(request.Args, "--edit") {
				response.Flags = append(response.Flags,
					external.Flag{Name: flag.Name, Type: flag.Value.Type(), Default: flag.DefValue, Usage: flag.Usage})
			}
		})
	case "metadata":
		if isForAPI {
			hooks.UpdateMetadata(plugin.CLIMetadata{CommandName: "kubebuilder --plugins=go/v4,ssa/v1-alpha"}, &response.Metadata)
		}
	case "create api":
		return scaffold(hooks, flags, request, response.Universe)
	case "edit":
		if slices.Contains(request.Args, "--ssa") {
			return errors.New("run `kubebuilder-ssa edit --ssa`, which can undo a failure")
		}
	}
	return nil
}

func scaffold(hooks createAPI, flags *pflag.FlagSet, request *external.PluginRequest, universe map[string]string) error {
	cfg := cfgv3.New()
	if raw, err := json.Marshal(request.Config); err != nil {
		return err
	} else if err := cfg.UnmarshalYAML(raw); err != nil {
		return err
	}
	res, err := scaffoldedResource(cfg, flags, request.Args)
	if err != nil {
		return err
	}
	if err := errors.Join(hooks.InjectConfig(cfg), hooks.InjectResource(res)); err != nil {
		return err
	}
	changes, err := overlay.New().Scaffold(hooks)
	for _, change := range changes {
		if change.After == nil { // which a reply cannot express
			err = errors.Join(err, change.Commit(afero.NewOsFs()))
		} else {
			universe[change.Path] = string(change.After)
		}
	}
	if err != nil {
		return err
	}
	return hooks.PostScaffold() // The protocol has no later step.
}

// scaffoldedResource works out what go/v4 has just scaffolded, which the protocol does not say.
func scaffoldedResource(cfg config.Config, flags *pflag.FlagSet, args []string) (*resource.Resource, error) {
	var gvk resource.GVK
	flags.StringVar(&gvk.Group, "group", "", "")
	flags.StringVar(&gvk.Version, "version", "", "")
	flags.StringVar(&gvk.Kind, "kind", "", "")
	withAPI, withController := flags.Bool("resource", true, ""), flags.Bool("controller", true, "")
	name := flags.String("controller-name", "", "")
	flags.ParseErrorsAllowlist.UnknownFlags = true
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if from, _ := flags.GetString("from"); from == "-" {
		return nil, errors.New("kubebuilder passes no standard input to a plugin; give --from a file")
	}
	if isAsked, _ := flags.GetBool("ssa"); isAsked {
		if err := project.CheckControllerName(*name); err != nil {
			return nil, err
		}
	}
	all, err := cfg.GetResources()
	i := slices.IndexFunc(all, func(res resource.Resource) bool {
		return res.Group == gvk.Group && res.Version == gvk.Version && res.Kind == gvk.Kind
	})
	if err != nil || i < 0 {
		return nil, errors.Join(fmt.Errorf("%s was not scaffolded; put go/v4 first in --plugins", gvk.Kind), err)
	}
	res := &all[i]
	if res.Controller, res.Controllers = false, nil; !*withAPI {
		res.API = nil
	}

	// The user may have answered a prompt, so only the file tells if there is a new controller.
	dir := filepath.Join("internal", "controller")
	if cfg.IsMultiGroup() {
		dir = filepath.Join(dir, res.Group)
	}
	stem := cmp.Or(resource.NormalizeFileName(*name), strings.ToLower(res.Kind))
	controllers, err := project.Controllers(afero.NewOsFs())
	if *withController && slices.ContainsFunc(controllers, func(c project.Controller) bool {
		return c.File == filepath.Join(dir, stem+"_controller.go") && c.IsEmpty
	}) {
		if res.Controller = *name == ""; !res.Controller {
			res.Controllers = &resource.Controllers{{Name: *name}}
		}
	}
	return res, err
}
