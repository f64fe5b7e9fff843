package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	yamlstore "sigs.k8s.io/kubebuilder/v4/pkg/config/store/yaml"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
)

var oldLayout = regexp.MustCompile(`(?m)^[^#\n]*\b(go\.kubebuilder\.io/v(?:[23]|4-alpha))\b|^version: "?2"?\s*$`)

// loadProject reads PROJECT, and says how to upgrade one that is too old.
func loadProject() (config.Config, error) {
	raw, err := os.ReadFile(yamlstore.DefaultPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no PROJECT file here; go to the project's root, or start one with `%s init`", commandName)
	}
	if match := oldLayout.FindSubmatch(raw); match != nil {
		return nil, fmt.Errorf("PROJECT: the layout %s is older than go/v4; upgrade the project with "+
			"`kubebuilder alpha generate`, which scaffolds it anew, so commit it first. If only PROJECT is behind, "+
			"give it `layout: [go.kubebuilder.io/v4]` and `version: \"3\"`", cmp.Or(string(match[1]), "of version 2"))
	}
	store := yamlstore.New(machinery.Filesystem{FS: afero.NewOsFs()})
	if err := store.Load(); err != nil {
		return nil, fmt.Errorf("PROJECT: %w", err)
	}
	return store.Config(), nil
}
