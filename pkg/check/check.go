package check

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Options say what to check.
type Options struct {
	// Paths are files and folders. "-" stands for Stdin.
	Paths []string
	Stdin io.Reader
	// Fix makes the safe fixes in the files, which are then not reported. If an input is refused, none is made.
	Fix bool
}

// Report is the outcome.
type Report struct {
	Findings []Finding `json:"findings"`
	Summary  Summary   `json:"summary"`
	// FixedFiles are those that Options.Fix changed.
	FixedFiles []string `json:"fixedFiles,omitempty"`
}

// Summary counts what was found, what was read, and what was skipped.
type Summary struct {
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	Fixed    int `json:"fixed"`

	Objects    int `json:"objects"`
	GoPackages int `json:"goPackages"`
	// Patches are those of the objects that are kustomize patches, and so not whole.
	Patches int `json:"patches"`

	Templates     int `json:"templates"`
	NotKubernetes int `json:"notKubernetes"`
	// UnloadedModules are nested Go modules that do not build here.
	UnloadedModules int `json:"unloadedModules"`
	// BrokenLinks are symbolic links that lead nowhere.
	BrokenLinks int `json:"brokenLinks"`
}

// run is the state of one call of Run.
type run struct {
	Report
	errs    []error
	seen    map[string]bool    // the real paths of the manifests
	sources map[string]*source // by name, those that hold objects
	apis    []*apiVersion
	schemas customSchemas
	waiting map[schema.GroupVersionKind][]waitingDocument

	kustomizations kustomizations
}

// Run checks the inputs. An error names those that it refused or could not read; the report covers the rest.
func Run(options Options) (*Report, error) {
	r := &run{
		Report: Report{Findings: []Finding{}}, seen: map[string]bool{}, sources: map[string]*source{},
		schemas: customSchemas{}, waiting: map[schema.GroupVersionKind][]waitingDocument{}, kustomizations: kustomizations{},
	}
	if options.Fix && slices.Contains(options.Paths, stdinPath) {
		return &r.Report, errors.New("--fix needs files to write to, not the standard input")
	}
	var code goInputs
	for _, path := range options.Paths {
		r.fail(r.readPath(path, options.Stdin, &code))
	}
	r.checkWaiting()
	loadErrs := r.checkGo(code)
	r.each("", func(rule *Rule, report *reporter) {
		if rule.apis != nil {
			rule.apis(report, withoutGenerated(r.apis))
		}
	})
	// Code that lacks its apply configurations does not compile, which needs no second report.
	if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Rule == staleConfiguration.Name }) {
		r.fail(loadErrs)
	}

	r.shortenPaths()
	if options.Fix {
		r.refuseSharedValues()
	}
	r.dropSilenced()
	if options.Fix && errors.Join(r.errs...) == nil {
		r.fix(options.Paths)
	}
	for _, finding := range r.Findings {
		if finding.Severity == Error {
			r.Summary.Errors++
		} else {
			r.Summary.Warnings++
		}
	}
	return &r.Report, errors.Join(r.errs...)
}

func (r *run) fail(err error) { r.errs = append(r.errs, err) }

func (r *run) each(file string, visit func(*Rule, *reporter)) {
	for _, rule := range rules {
		visit(rule, &reporter{rule: rule, file: file, findings: &r.Findings})
	}
}

func (r *run) dropSilenced() {
	kept := []Finding{}
	for file, findings := range byFile(ordered(r.Findings)) {
		if in := r.sources[file]; in != nil {
			kept = append(kept, yamlLines(in.text).unsilenced(findings)...)
		} else {
			src, _ := os.ReadFile(file) // which was read a moment ago
			kept = append(kept, splitLines(src).unsilenced(findings)...)
		}
	}
	r.Findings = kept
}

// shortenPaths makes those of Go files, which the go command gives in full, relative to the working directory.
func (r *run) shortenPaths() {
	dir, _ := os.Getwd() // without which they stay as they are
	for i, finding := range r.Findings {
		if rel, err := filepath.Rel(dir, finding.File); err == nil && filepath.IsLocal(rel) && r.sources[finding.File] == nil {
			r.Findings[i].File = rel
		}
	}
}
