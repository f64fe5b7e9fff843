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
	"k8s.io/apimachinery/pkg/util/sets"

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
	// FieldOwner is the name that the Mutators of this run were given. It is empty if none was declared.
	FieldOwner string  `json:"fieldOwner,omitempty"`
	Converted  []Write `json:"converted"`
	Left       []Write `json:"left"`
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
		files:  files, fset: token.NewFileSet(), fieldOwner: options.FieldOwner,
	}
	if c.applyPath, err = project.ApplyPackage(files); err != nil {
		return nil, err
	}
	if c.root, err = os.Getwd(); err != nil {
		return nil, err
	}
	selected, err := selectPackages(options.Packages, module)
	if err != nil {
		return nil, err
	}
	loaded, err := goanalysis.Load(c.root, []string{"./..."}, c.fset)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	var all []*goanalysis.Code
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 && selected.Has(pkg.PkgPath) {
			return nil, fmt.Errorf("the code must compile first: %w", pkg.Errors[0])
		} else if len(pkg.Errors) == 0 {
			all = append(all, goanalysis.ReadPackage(pkg))
		}
	}
	operator := reachedFromManager(all)
	for _, code := range all {
		if selected.Has(code.Pkg.Path()) {
			if err := c.convertPackage(pass{code, operator}); err != nil {
				return nil, err
			}
		}
	}
	if len(c.Converted) == 0 {
		return &c.Report, nil
	}
	return &c.Report, errors.Join(c.grantPatch(), c.noteRoles(), c.noteFakeClients())
}

// selectPackages returns the import paths that some patterns match.
func selectPackages(patterns []string, module string) (sets.Set[string], error) {
	matched, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedFiles}, patterns...)
	paths := sets.New[string]()
	for _, pkg := range matched {
		if len(pkg.Errors) > 0 && len(pkg.IgnoredFiles) == 0 {
			return nil, fmt.Errorf("the code must compile first: %w", pkg.Errors[0])
		} else if !strings.HasPrefix(pkg.PkgPath+"/", module+"/") {
			return nil, fmt.Errorf("%s is not of this module; run the command in the folder of its go.mod", pkg.PkgPath)
		}
		paths.Insert(pkg.PkgPath)
	}
	return paths, err
}

type conversion struct {
	Report
	files                       afero.Fs
	fset                        *token.FileSet
	root, applyPath, fieldOwner string
	declaredIn                  []string // the folders that have been given a Mutator
}

func (c *conversion) convertPackage(p pass) error {
	fixes := map[string][]analysis.SuggestedFix{}
	for _, found := range p.diagnose() {
		if !slices.Contains(p.module, p.Code) {
			found.SuggestedFixes, found.Message = nil, "the manager's program does not import its package"
		}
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
		for _, call := range slices.Concat(p.writes("Update"), p.writes("Patch")) {
			if goanalysis.Holds(call.Fun, found.Pos) && !strings.HasSuffix(write.Call, "Finalizers") {
				c.noteComparisons(p, file, call)
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(fixes)) {
		if err := errors.Join(c.fix(p, file, fixes[file]), c.declareMutator(p, file, fixes[file])); err != nil {
			return err
		}
	}
	return nil
}
