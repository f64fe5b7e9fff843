package external

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

// IsInvoked reports whether kubebuilder started the process: by the plugin's name, with no arguments.
func IsInvoked(args []string) bool {
	return len(args) == 1 && filepath.Base(args[0]) == ssa.Plugin{}.Name()
}

// location follows kubebuilder's search for plugins, which it does not export.
func location() (string, error) {
	root := os.Getenv("EXTERNAL_PLUGINS_PATH")
	if root == "" {
		configDir := os.Getenv("XDG_CONFIG_HOME") // which kubebuilder honours on macOS too
		if configDir == "" {
			var err error
			if configDir, err = os.UserConfigDir(); err != nil {
				return "", err
			}
		}
		root = filepath.Join(configDir, "kubebuilder", "plugins")
	}
	plugin := ssa.Plugin{}
	return filepath.Join(root, plugin.Name(), plugin.Version().String(), plugin.Name()), nil
}

// Install copies the running program there, and returns the path.
func Install() (string, error) {
	path, err := location()
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return "", err
	}
	return path, atomicfile.Write(afero.NewOsFs(), path, program, 0o755)
}

// Uninstall removes the copy if there is one, and returns its path.
func Uninstall() (string, error) {
	path, err := location()
	if err != nil {
		return "", err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	// These fail on a folder that holds anything else.
	_ = os.Remove(filepath.Dir(path))
	_ = os.Remove(filepath.Dir(filepath.Dir(path)))
	return path, nil
}
