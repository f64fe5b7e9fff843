package check

import (
	"go/token"

	"golang.org/x/mod/modfile"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

const afterCreate = "Apply fails with a protobuf error once the same client has made a Create of that kind"

var runtimeFaults = map[string]struct{ fault, upgrade string }{
	"v0.22.0": {afterCreate, "v0.22.5"},
	"v0.22.1": {afterCreate, "v0.22.5"},
	"v0.22.2": {afterCreate, "v0.22.5"},
	"v0.24.0": {"the errors of Apply lose the server's details", "v0.24.1"},
}

var runtimeVersion = &Rule{
	Name:     "runtime-version",
	Severity: Warning,
	Summary:  "this release of controller-runtime has a known fault in Apply",
	goMod: func(report *reporter, mod *modfile.File) {
		var version string
		var line *modfile.Line
		for _, required := range mod.Require {
			if required.Mod.Path == goanalysis.RuntimeModule && !required.Indirect {
				version, line = required.Mod.Version, required.Syntax
			}
		}
		for _, replaced := range mod.Replace {
			if replaced.Old.Path == goanalysis.RuntimeModule && (replaced.Old.Version == "" || replaced.Old.Version == version) {
				if version, line = "", replaced.Syntax; replaced.New.Path == goanalysis.RuntimeModule {
					version = replaced.New.Version
				}
			}
		}
		if known, ok := runtimeFaults[version]; ok {
			report.at(token.Position{Filename: report.file, Line: line.Start.Line, Column: line.Start.LineRune},
				"in controller-runtime "+version+", "+known.fault, "run `go get "+goanalysis.RuntimeModule+"@"+known.upgrade+"`, or take a later release")
		}
	},
}
