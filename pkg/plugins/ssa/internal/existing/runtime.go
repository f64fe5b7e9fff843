package existing

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/spf13/afero"
	modulepath "golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/copies"
)

// CopyChoice is the value of --runtime that moves a project back to its own copy.
const CopyChoice = "copy"

// FetchRuntime takes PATH@VERSION or [CopyChoice]. It fails unless the module has all that this command's scaffolds use.
func FetchRuntime(choice string) (project.Runtime, error) {
	if choice == CopyChoice {
		return project.Runtime{}, nil
	}
	path, query, _ := strings.Cut(choice, "@")
	if modulepath.CheckPath(path) != nil || query == "" {
		return project.Runtime{}, fmt.Errorf("the runtime is %q, and must be PATH@VERSION of a module, or %s", choice, CopyChoice)
	}
	dir, version, err := download(choice)
	if err != nil {
		return project.Runtime{}, fmt.Errorf("cannot fetch the runtime; if its repository is private, name it in GOPRIVATE: %w", err)
	}
	runtime := project.Runtime{Module: path, Version: version}
	release, err := copies.ReleaseIn(afero.NewBasePathFs(afero.NewOsFs(), dir), copies.ExportedApplyDir)
	switch {
	case err != nil || release == "":
		return runtime, fmt.Errorf("%s is not a module that `kubebuilder-ssa runtime export` has written", runtime)
	case semver.Compare(release, copies.Release()) < 0:
		return runtime, fmt.Errorf("%s is of kubebuilder-ssa %s, which is too old for this command, of %s; "+
			"run `kubebuilder-ssa runtime export` again, tag the result, and pass that version to --runtime", runtime, release, copies.Release())
	}
	return runtime, nil
}

// ReleaseInUse returns that of the module which the project builds with now, be it vendored or replaced. It returns nothing if that is not at hand.
func ReleaseInUse(runtime project.Runtime) string {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", runtime.ApplyPackage("")).Output()
	if err != nil {
		return ""
	}
	release, _ := copies.ReleaseIn(afero.NewOsFs(), strings.TrimSpace(string(dir))) // FetchRuntime names a fault in it.
	return release
}

// download runs outside the project, so that the go command changes none of its files.
func download(query string) (dir, version string, err error) {
	cmd := exec.Command("go", "mod", "download", "-json", query)
	cmd.Dir, cmd.Env = os.TempDir(), append(os.Environ(), "GOWORK=off")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	var module struct{ Dir, Version, Error string }
	if json.Unmarshal(output, &module) != nil {
		return "", "", errors.Join(err, errors.New(stderr.String()))
	}
	if module.Error != "" {
		return "", "", errors.New(module.Error)
	}
	return module.Dir, module.Version, nil
}

// moveImports has the project's files import apply, and the packages below it, from another place. It changes no other line.
func moveImports(files afero.Fs, from, to string) error {
	if from == to {
		return nil
	}
	return project.WalkWithTests(files, func(path string) error {
		if mentions, err := afero.FileContainsBytes(files, path, []byte(from)); !mentions {
			return err
		}
		file, err := gosource.Parse(files, path)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if below, isMoved := pathBelow(spec, from); isMoved {
				file.Replace(spec.Path.Pos(), spec.Path.End(), strconv.Quote(to+below))
			}
		}
		return gosource.Package{file}.Save(files)
	})
}

func pathBelow(spec *ast.ImportSpec, root string) (below string, isBelow bool) {
	importPath, _ := gosource.String(spec.Path)
	below, isBelow = strings.CutPrefix(importPath, root)
	return below, isBelow && (below == "" || below[0] == '/')
}
