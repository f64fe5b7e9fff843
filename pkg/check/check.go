package check

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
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
}

// Summary counts what was found, what was read, and what was skipped.
type Summary struct {
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	Fixed    int `json:"fixed"`

	Objects    int `json:"objects"`
	GoPackages int `json:"goPackages"`

	Templates     int `json:"templates"`
	NotKubernetes int `json:"notKubernetes"`
	// UnloadedModules are nested Go modules that do not build here.
	UnloadedModules int `json:"unloadedModules"`
}

// run is the state of one call of Run.
type run struct {
	Report
	errs    []error
	sources map[string][]byte // of the YAML inputs
	apis    []*apiVersion
	schemas customSchemas
	waiting []*object // custom resources, whose CRD may come later
}

// Run checks the inputs. An error names those that it refused or could not read; the report covers the rest.
func Run(options Options) (*Report, error) {
	r := &run{Report: Report{Findings: []Finding{}}, sources: map[string][]byte{}, schemas: customSchemas{}}
	if options.Fix && slices.Contains(options.Paths, stdinPath) {
		return &r.Report, errors.New("--fix needs files to write to, not the standard input")
	}
	var code goInputs
	for _, path := range options.Paths {
		r.fail(r.readPath(path, options.Stdin, &code))
	}
	for _, obj := range r.waiting {
		r.checkObject(obj)
	}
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
	r.dropSilenced()
	if options.Fix && errors.Join(r.errs...) == nil {
		r.fix()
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
	var file string
	var text lines
	r.Findings = slices.DeleteFunc(ordered(r.Findings), func(f Finding) bool {
		if f.File != file {
			src := r.sources[f.File]
			if src == nil {
				src, _ = os.ReadFile(f.File) // which was read a moment ago
			}
			file, text = f.File, splitLines(src)
		}
		return text.silences(f.Line, f.Rule)
	})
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
