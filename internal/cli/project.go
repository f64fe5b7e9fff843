package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	yamlstore "sigs.k8s.io/kubebuilder/v4/pkg/config/store/yaml"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/gosource"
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

// protectReconcilers stops a command that scaffolds the project anew with stock kubebuilder.
func protectReconcilers(cmd *cobra.Command) {
	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		dir, _ := cmd.Flags().GetString("input-dir") // which only one of the two has
		dir, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		files := afero.NewBasePathFs(afero.NewOsFs(), dir)
		// A folder that cannot be read is for the command itself to report.
		var reconciler string
		if module, err := gosource.ImportPath(files, "."); err == nil {
			_ = gosource.Walk(files, func(path string, _ fs.FileInfo) error {
				if src, _ := afero.ReadFile(files, path); strings.Contains(string(src), `"`+module+`/internal/apply"`) {
					reconciler = path
				}
				return nil
			})
		}
		if ours, _ := afero.DirExists(files, "hack/applygen"); ours && reconciler != "" {
			return fmt.Errorf("`alpha %s` knows only kubebuilder's own scaffolds, and would drop the Server-Side Apply "+
				"reconciler in %s. To upgrade, run `%s edit --ssa`, which refreshes the generator and internal/apply, "+
				"and `go get sigs.k8s.io/controller-runtime@VERSION`", cmd.Name(), reconciler, commandName)
		}
		return cmd.Root().PersistentPreRunE(cmd, args)
	}
}
