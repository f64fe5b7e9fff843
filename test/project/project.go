package project

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Root is the folder of this repository.
var Root = func() string {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return filepath.Dir(string(goMod))
}()

// sharedTools saves each project from linking its own tools. Each suite has its folder, since two that install into one collide.
var sharedTools = filepath.Join(Root, "bin", "for-projects", filepath.Base(os.Args[0]))

// Project is a folder in which commands are run.
type Project struct {
	Dir string
	// Env is added to the environment of each command.
	Env []string
}

// Command prepares a program. One that `make test` puts into bin/ is taken from there.
func (p *Project) Command(name string, args ...string) *exec.Cmd {
	if slices.Contains([]string{"kubebuilder-ssa", "kubebuilder", "golangci-lint", "controller-gen", "helm"}, name) {
		name = filepath.Join(Root, "bin", name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir = p.Dir
	cmd.Env = append(cmd.Environ(),
		"MAKEFLAGS=", "MAKELEVEL=", // of the make that runs us
		"EXTERNAL_PLUGINS_PATH="+filepath.Join(Root, "hack"), // a folder without plugins, in place of the user's
		"GOFLAGS="+os.Getenv("GOFLAGS")+" -buildvcs=false",
		"ENVTEST_INSTALLED_ONLY=true", "ENVTEST_USE_ENV=true",
		"ENVTEST_VERSION=v0.25.3", // a project asks for its controller-runtime's version, which not every module proxy has
		"LOCALBIN="+sharedTools,
	)
	cmd.Env = append(cmd.Env, p.Env...)
	return cmd
}

// Run runs a command line, split at its spaces, with more arguments as they are. It returns all its output.
func (p *Project) Run(line string, args ...string) (string, error) {
	words := append(strings.Fields(line), args...)
	output, err := p.Command(words[0], words[1:]...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, output)
	}
	return string(output), err
}

// Path returns the absolute path of a file.
func (p *Project) Path(file string) string { return filepath.Join(p.Dir, file) }

// Files returns the text of each file outside bin/, by path.
func (p *Project) Files() (map[string]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(p.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == "bin":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		content, err := os.ReadFile(p.Path(path))
		files[path] = string(content)
		return err
	})
	return files, err
}
