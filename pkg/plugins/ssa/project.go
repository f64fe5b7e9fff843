package ssa

import (
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/scaffolds"
)

// record is the plugin's entry in PROJECT.
type record struct {
	// Runtime is PATH@VERSION, unless the project has a copy.
	Runtime   string  `json:"runtime,omitempty"`
	Resources []entry `json:"resources,omitempty"`
}

// entry holds the options of one `create api --ssa`. One without a field owner has no controller.
type entry struct {
	resource.GVK `json:",inline"`
	Controller   string   `json:"controller,omitempty"` // the value of --controller-name
	FieldOwner   string   `json:"fieldOwner,omitempty"`
	Owns         []string `json:"owns,omitempty"`
	Manifests    []string `json:"manifests,omitempty"` // the children of --from or --chart
	Chart        string   `json:"chart,omitempty"`     // the name of the one that the spec comes from
	Finalizer    bool     `json:"finalizer,omitempty"`
	MigrateFrom  []string `json:"migrateFrom,omitempty"`

	Overrides *scaffolds.Overrides `json:"overrides,omitempty"`
	Scale     *scaffolds.Scale     `json:"scale,omitempty"`
}

func loadRecord(cfg config.Config) (*record, error) {
	rec := &record{}
	err := cfg.DecodePluginConfig(plugin.KeyFor(Plugin{}), rec)
	if _, absent := errors.AsType[config.PluginKeyNotFoundError](err); err != nil && !absent {
		return nil, fmt.Errorf("PROJECT: plugins: %s: %w", plugin.KeyFor(Plugin{}), err)
	}
	return rec, nil
}

func (r *record) save(cfg config.Config) error {
	return cfg.EncodePluginConfig(plugin.KeyFor(Plugin{}), r)
}

func (e entry) isSame(other entry) bool {
	return e.GVK == other.GVK && e.Controller == other.Controller
}

// find returns the zero entry if there is none for the same kind and controller.
func (r *record) find(like entry) entry {
	if i := slices.IndexFunc(r.Resources, like.isSame); i >= 0 {
		return r.Resources[i]
	}
	return entry{}
}

func (r *record) put(e entry) {
	if i := slices.IndexFunc(r.Resources, e.isSame); i >= 0 {
		r.Resources[i] = e
	} else {
		r.Resources = append(r.Resources, e)
	}
}
