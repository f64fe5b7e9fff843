package ssa

import (
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	cfgv3 "sigs.k8s.io/kubebuilder/v4/pkg/config/v3"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/stage"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"
)

// Plugin is ssa/v1-alpha.
type Plugin struct{}

var (
	_ plugin.CreateAPI   = Plugin{}
	_ plugin.Edit        = Plugin{}
	_ plugin.Describable = Plugin{}
)

// Name returns "ssa".
func (Plugin) Name() string { return "ssa" }

// Version returns v1-alpha.
func (Plugin) Version() plugin.Version { return plugin.Version{Number: 1, Stage: stage.Alpha} }

// SupportedProjectVersions returns the versions of the PROJECT file that the plugin works with.
func (Plugin) SupportedProjectVersions() []config.Version { return []config.Version{cfgv3.Version} }

// Description is the plugin's line in the help.
func (Plugin) Description() string { return "Server-Side Apply: apply configurations and reconcilers" }

// GetCreateAPISubcommand returns the plugin's part of `create api`.
func (Plugin) GetCreateAPISubcommand() plugin.CreateAPISubcommand { return &createAPI{} }

// GetCreateChildSubcommand returns `create child`. kubebuilder has no such command, so only a CLI of one's own can run it.
func (Plugin) GetCreateChildSubcommand() plugin.EditSubcommand { return &createChild{} }

// GetEditSubcommand returns the plugin's part of `edit`.
func (Plugin) GetEditSubcommand() plugin.EditSubcommand { return &edit{} }

// GetCopySubcommand returns the step that gives a project the packages of apply which it imports.
func (Plugin) GetCopySubcommand() plugin.Scaffolder { return &copyImported{} }

// GetExportSubcommand returns `runtime export`. It has flags, and its file system is the module's folder.
func (Plugin) GetExportSubcommand() plugin.Scaffolder { return &exportRuntime{} }
