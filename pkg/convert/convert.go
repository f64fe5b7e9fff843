package convert

import (
	"errors"
	"fmt"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// Options say what to convert.
type Options struct {
	// Packages are patterns as the go command takes them, in the module of the working directory.
	Packages []string
	// FieldOwner is for the packages that have none from an earlier run.
	FieldOwner string
}

// Report is the outcome. No list is nil.
type Report struct {
	Converted []Write `json:"converted"`
	Left      []Write `json:"left"`
	// Notes are what the author has to look into.
	Notes []Note `json:"notes"`
}

// Write is a call that writes to the API server.
type Write struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Kind is empty if the Go type does not show it.
	Kind string `json:"kind,omitempty"`
	// Call is what a converted write now calls, and Reason is why another was left.
	Call   string `json:"call,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Note is about a file that convert cannot put right.
type Note struct {
	File    string `json:"file"`
	Message string `json:"message"`
}

// Run reads the code from the disk, and makes its edits in files, whose root is the working directory.
// The result compiles once the project has a copy of the package apply.
func Run(files afero.Fs, options Options) (*Report, error) {
	module, err := project.ImportPath(files, ".")
	if err != nil {
		return nil, err
	}
	c := &conversion{
		Report: Report{Converted: []Write{}, Left: []Write{}, Notes: []Note{}},
		files:  files, fset: token.NewFileSet(), applyPath: module + "/" + project.ApplyDir, fieldOwner: options.FieldOwner,
	}
	if c.root, err = os.Getwd(); err != nil {
		return nil, err
	}
	loaded, err := goanalysis.Load(c.root, options.Packages, c.fset)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	for _, pkg := range loaded {
		switch {
		case len(pkg.Errors) > 0:
			return nil, fmt.Errorf("the code must compile first: %w", pkg.Errors[0])
		case !strings.HasPrefix(pkg.PkgPath+"/", module+"/"):
			return nil, fmt.Errorf("%s is not of this module; run the command in the folder of its go.mod", pkg.PkgPath)
		}
		if err := c.convertPackage(pkg); err != nil {
			return nil, err
		}
	}
	if len(c.Converted) == 0 {
		return &c.Report, nil
	}
	return &c.Report, errors.Join(c.grantPatch(), c.noteRoles(), c.noteFakeClients())
}

type conversion struct {
	Report
	files                       afero.Fs
	fset                        *token.FileSet
	root, applyPath, fieldOwner string
	declaredIn                  []string // the folders that have been given a Mutator
}

func (c *conversion) convertPackage(pkg *packages.Package) error {
	p := pass{goanalysis.ReadPackage(pkg)}
	fixes := map[string][]analysis.SuggestedFix{}
	for _, found := range Diagnose(p.Pass) {
		at := c.fset.PositionFor(found.Pos, false)
		file, err := filepath.Rel(c.root, at.Filename)
		if err != nil {
			return err
		}
		write := Write{File: file, Line: at.Line, Kind: found.Category}
		if found.SuggestedFixes == nil {
			write.Reason = found.Message
			c.Left = append(c.Left, write)
			continue
		}
		write.Call, fixes[file] = found.SuggestedFixes[0].Message, append(fixes[file], found.SuggestedFixes[0])
		c.Converted = append(c.Converted, write)
	}
	for _, file := range slices.Sorted(maps.Keys(fixes)) {
		if err := errors.Join(c.fix(p, file, fixes[file]), c.declareMutator(p, file, fixes[file])); err != nil {
			return err
		}
	}
	return nil
}
