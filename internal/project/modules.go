package project

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"golang.org/x/mod/modfile"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

// IsIgnored reports whether a file or folder of this name holds nothing of the project's own source.
func IsIgnored(name string) bool {
	return name[0] == '.' || name[0] == '_' || slices.Contains([]string{"vendor", "testdata", "node_modules"}, name)
}

// Walk visits the project's own Go files, tests aside.
func Walk(files afero.Fs, visit func(file string) error) error {
	return WalkWithTests(files, func(file string) error {
		if strings.HasSuffix(file, "_test.go") {
			return nil
		}
		return visit(file)
	})
}

// WalkWithTests visits all of the project's own Go files.
func WalkWithTests(files afero.Fs, visit func(file string) error) error {
	return afero.Walk(files, ".", func(file string, info fs.FileInfo, err error) error {
		switch ignored := file != "." && IsIgnored(filepath.Base(file)); {
		case info == nil && errors.Is(err, fs.ErrNotExist): // it was removed since its folder was read
			return nil
		case info == nil:
			return err
		case info.IsDir() && (err != nil || ignored):
			return filepath.SkipDir
		case info.IsDir() || ignored || filepath.Ext(file) != ".go":
			return nil
		}
		return visit(file)
	})
}

// SourceFiles lists the Go files of a folder, less tests and those that are generated again.
func SourceFiles(files afero.Fs, dir string) []string {
	paths, _ := afero.Glob(files, filepath.Join(dir, "*.go"))
	return slices.DeleteFunc(paths, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), "zz_generated") || strings.HasSuffix(path, "_test.go")
	})
}

// ModuleDir returns the folder of the go.mod that a folder of the project belongs to.
func ModuleDir(files afero.Fs, dir string) (string, error) {
	for at := dir; ; at = filepath.Dir(at) {
		if exists, err := afero.Exists(files, filepath.Join(at, "go.mod")); exists || err != nil {
			return at, err
		}
		if at == "." {
			return "", fmt.Errorf("%s: there is no go.mod in the project", dir)
		}
	}
}

// ImportPath returns the import path of a folder of the project.
func ImportPath(files afero.Fs, dir string) (string, error) {
	moduleDir, err := ModuleDir(files, dir)
	if err != nil {
		return "", err
	}
	goMod, err := textfile.Read(files, filepath.Join(moduleDir, "go.mod"))
	if err != nil {
		return "", err
	}
	below, err := filepath.Rel(moduleDir, dir)
	return path.Join(modfile.ModulePath([]byte(goMod)), filepath.ToSlash(below)), err
}

// ModuleDirs returns the folders of the modules that files belong to, the innermost first.
func ModuleDirs(files afero.Fs, paths []string) ([]string, error) {
	var dirs []string
	for _, file := range paths {
		dir, err := ModuleDir(files, filepath.Dir(file))
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, dir)
	}
	slices.Sort(dirs)
	slices.Reverse(dirs)
	return slices.Compact(dirs), nil
}
