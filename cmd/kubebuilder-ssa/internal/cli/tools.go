package cli

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// toolFiles matches what the go command writes, and the tools that `make generate` installs.
var toolFiles = regexp.MustCompile(`(^|/)(go\.(mod|sum|work\.sum)$|zz_generated\.[^/]*$|applyconfiguration/)|^bin/(applygen|controller-gen)|^config/(crd/bases/|rbac/role\.yaml$)`)

// mayWrite returns which files a tool may write.
func mayWrite(command []string) func(path string) bool {
	return func(path string) bool {
		if isVendored := slices.Contains(strings.Split(path, "/"), "vendor"); isVendored || toolFiles.MatchString(path) {
			return !isVendored || slices.Contains(command, "vendor")
		} else if command[0] != "make" || filepath.Ext(path) != ".go" {
			return false
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.PackageClauseOnly|parser.ParseComments)
		return err == nil && ast.IsGenerated(file)
	}
}

// run runs a tool. An interruption ends it and all that it started, so that nothing writes after the rollback.
func (t *transaction) run(dir string, command ...string) error {
	text := strings.Join(command, " ")
	slog.Info("Running " + text)
	cmd := exec.CommandContext(t.ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, t.output, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := t.disk.Around(mayWrite(command), cmd.Run); err != nil {
		return fmt.Errorf("`%s` failed, with the output above: %w", text, err)
	}
	return nil
}

// compile builds the packages of those of some files that are Go, and of the main module.
func (t *transaction) compile(paths []string) error {
	dirs := sets.New[string]()
	for _, path := range paths {
		if module, _ := project.ModuleDir(afero.NewOsFs(), filepath.Dir(path)); module == "." && filepath.Ext(path) == ".go" {
			dirs.Insert("./" + filepath.Dir(path))
		}
	}
	if dirs.Len() == 0 {
		return nil
	}
	return t.run(".", append([]string{"go", "build", "-o", os.DevNull}, sets.List(dirs)...)...)
}

// tidy updates a module's requirements, and its vendor folder if it has one.
func (t *transaction) tidy(dir string) error {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	inWorkspace := exists("go.work") && os.Getenv("GOWORK") != "off"
	if err := t.run(dir, "go", "mod", "tidy"); err != nil {
		// tidy ignores go.work, and so fails on a module that only the workspace supplies.
		if !inWorkspace || t.run(dir, "go", "list", "-deps", "-f", "{{if false}}{{end}}", "./...") != nil {
			return err
		}
		slog.Warn("`go mod tidy` does not work in this workspace, but every import resolves")
	}
	switch {
	case !exists(filepath.Join(dir, "vendor", "modules.txt")):
		return nil
	case inWorkspace && dir == ".":
		return t.run(dir, "go", "work", "vendor")
	}
	return t.run(dir, "go", "mod", "vendor")
}
