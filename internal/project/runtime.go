package project

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/afero"
	"golang.org/x/mod/modfile"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

// runtimeMark is the comment on the requirement in go.mod. The go command keeps it, also when someone raises the version.
const runtimeMark = "// the runtime of kubebuilder-ssa"

// Runtime is the module that a project imports the package apply from. The zero value stands for the project's own copy.
type Runtime struct{ Module, Version string }

// IsCopy reports whether there is no such module.
func (r Runtime) IsCopy() bool { return r.Module == "" }

// String returns PATH@VERSION, or nothing for the copy.
func (r Runtime) String() string {
	if r.IsCopy() {
		return ""
	}
	return r.Module + "@" + r.Version
}

// ApplyPackage returns the import path of apply, for a project whose own module has the given path.
func (r Runtime) ApplyPackage(module string) string {
	if r.IsCopy() {
		return module + "/" + ApplyDir
	}
	return r.Module + "/apply"
}

// FindRuntime returns the one that go.mod names.
func FindRuntime(files afero.Fs) (Runtime, error) {
	text, err := textfile.Read(files, "go.mod")
	if err != nil {
		return Runtime{}, err
	}
	mod, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil {
		return Runtime{}, err
	}
	for _, requirement := range mod.Require {
		if isRuntime(requirement) {
			return Runtime{requirement.Mod.Path, requirement.Mod.Version}, nil
		}
	}
	return Runtime{}, nil
}

func isRuntime(requirement *modfile.Require) bool {
	return slices.ContainsFunc(requirement.Syntax.Suffix, func(comment modfile.Comment) bool {
		return strings.Contains(comment.Token, strings.TrimPrefix(runtimeMark, "// ")) // The go command may put "indirect;" before it.
	})
}

// SetRuntime changes the one that go.mod names.
func SetRuntime(files afero.Fs, runtime Runtime) error {
	if before, err := FindRuntime(files); err != nil || before == runtime {
		return err
	}
	return textfile.Edit(files, "go.mod", func(text string) (string, error) {
		mod, err := modfile.Parse("go.mod", []byte(text), nil)
		if err != nil {
			return "", err
		}
		for _, requirement := range mod.Require {
			if isRuntime(requirement) || requirement.Mod.Path == runtime.Module {
				_ = mod.DropRequire(requirement.Mod.Path) // It cannot fail.
			}
		}
		if !runtime.IsCopy() {
			mod.AddNewRequire(runtime.Module, runtime.Version, false)
			mod.Require[len(mod.Require)-1].Syntax.Suffix = []modfile.Comment{{Token: runtimeMark, Suffix: true}}
		}
		mod.Cleanup()
		formatted, err := mod.Format()
		return string(formatted), err
	})
}

// ApplyPackage returns the import path that apply has in the project.
func ApplyPackage(files afero.Fs) (string, error) {
	module, err := ImportPath(files, ".")
	if err != nil {
		return "", err
	}
	runtime, err := FindRuntime(files)
	return runtime.ApplyPackage(module), err
}

// LacksImportedMutator reports whether a file imports the package mutate from a copy that does not have it.
func LacksImportedMutator(files afero.Fs) (isImported bool) {
	module, err := ImportPath(files, ".")
	if isPresent, _ := afero.Exists(files, MutateDir+"/mutator.go"); isPresent || err != nil {
		return false
	}
	// The command names a file that cannot be read when it loads the code.
	_ = Walk(files, func(file string) error {
		mentions, _ := afero.FileContainsBytes(files, file, []byte(strconv.Quote(module+"/"+MutateDir)))
		isImported = isImported || mentions
		return nil
	})
	return isImported
}
