package cli

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"
	"github.com/spf13/pflag"
	golangv4 "sigs.k8s.io/kubebuilder/v4/pkg/plugins/golang/v4"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/projectfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// otherLayout shows kubebuilder a project that is not of go/v4 as one that is. It reads and saves a PROJECT
// that is in memory only, and finds main.go where it expects to.
type otherLayout struct {
	afero.Fs
	memory afero.Fs
	main   string
}

// filesFor returns the files that kubebuilder is to work on: the disk, or an otherLayout for `create api --ssa`.
// It is asked before the flags are parsed, since kubebuilder builds its commands from PROJECT.
func filesFor(args []string, disk afero.Fs) (afero.Fs, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	isAsked, isHelp := flags.Bool(ssaFlag, false, ""), flags.BoolP("help", "h", false, "")
	if flags.Parse(args) != nil || !*isAsked || *isHelp || !strings.HasPrefix(strings.Join(flags.Args(), " "), "create api") {
		return disk, nil
	}
	cfg, isStored, err := project.Config(disk)
	if err != nil || isStored {
		return disk, err
	}
	view := &otherLayout{Fs: disk, memory: afero.NewMemMapFs(), main: "main.go"}
	if exists, _ := afero.Exists(disk, golangv4.DefaultMainPath); exists {
		view.main = golangv4.DefaultMainPath
	} else if exists, _ := afero.Exists(disk, view.main); !exists {
		view.main = "" // and go/v4 edits an empty one
	}
	text, err := cfg.MarshalYAML()
	return view, errors.Join(err, afero.WriteFile(view.memory, projectfile.Name, text, 0o644),
		afero.WriteFile(view.memory, golangv4.DefaultMainPath, []byte("package main\n"), 0o644))
}

func (l *otherLayout) locate(name string) (afero.Fs, string) {
	switch name {
	case projectfile.Name:
		return l.memory, name
	case golangv4.DefaultMainPath:
		if l.main == "" {
			return l.memory, name
		}
		return l.Fs, l.main
	}
	return l.Fs, name
}

func (l *otherLayout) Open(name string) (afero.File, error) { return l.OpenFile(name, os.O_RDONLY, 0) }

func (l *otherLayout) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	files, name := l.locate(name)
	return files.OpenFile(name, flag, perm)
}

func (l *otherLayout) Stat(name string) (fs.FileInfo, error) {
	files, name := l.locate(name)
	return files.Stat(name)
}

// Name tells atomicfile that this is a view, whose PROJECT is not the disk's. The journal undoes a write that fails.
func (*otherLayout) Name() string { return "otherLayout" }

// MkdirAll makes no folder for a main.go that is elsewhere.
func (l *otherLayout) MkdirAll(path string, perm fs.FileMode) error {
	if path == filepath.Dir(golangv4.DefaultMainPath) {
		return nil
	}
	return l.Fs.MkdirAll(path, perm)
}

// explain says what could not be done for a new controller.
func (l *otherLayout) explain() {
	slog.Info("PROJECT is absent or not of the go/v4 layout, so it is left as it is, and records no options")
	if isWired, _ := afero.FileContainsBytes(l.Fs, l.main, []byte("/internal/controller\"")); !isWired {
		slog.Warn("No main.go with kubebuilder's markers was found. Where you set up the manager, call the new reconciler's SetupWithManager")
	}
}
