package makefile

import (
	"fmt"
	"regexp"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

const buildFromCopy = `bin/applygen: $(wildcard hack/applygen/*)
	@echo "Building the apply configuration generator"
	GOWORK=off go build -mod=readonly -modfile=hack/applygen/gen.mod -o bin/applygen hack/applygen/*.go
`

// buildFromModule names the version itself, since go.mod lacks it in a project that imports nothing of the module yet.
const buildFromModule = `SSA_RUNTIME = %s
bin/applygen: Makefile
	@echo "Building the apply configuration generator"
	GOWORK=off go mod download $(SSA_RUNTIME)
	cd "$$(GOWORK=off go list -mod=readonly -m -f '{{.Dir}}' $(SSA_RUNTIME))/applygen" && \
		GOWORK=off go build -mod=readonly -modfile=gen.mod -o "$(CURDIR)/bin/applygen" *.go
`

var (
	ourBuildRule   = regexp.MustCompile(`(?m)^bin/applygen\s*:`)
	wholeBuildRule = regexp.MustCompile(`(?m)^bin/applygen\s*:.*\n(?:\t.*\n)*`)
	moduleVariable = regexp.MustCompile(`(?m)^(SSA_RUNTIME\s*[:?]?=).*\n`)
)

// HasGenerator reports whether there is a rule that builds the generator of apply configurations.
func HasGenerator(fs afero.Fs) bool {
	_, all, _ := readAll(fs)
	return ourBuildRule.MatchString(all)
}

// SetGenerator has that rule build from the module PATH@VERSION, or from the project's copy if module is empty.
// The rule itself is replaced only if it has to change from the one to the other.
func SetGenerator(fs afero.Fs, module string) error {
	paths, all, _ := readAll(fs) // A project with no Makefile has no such rule.
	wasModule := moduleVariable.MatchString(all)
	for _, path := range paths {
		err := textfile.Edit(fs, path, func(text string) (string, error) {
			switch {
			case wasModule && module != "":
				return moduleVariable.ReplaceAllString(text, "${1} "+module+"\n"), nil
			case wasModule:
				return wholeBuildRule.ReplaceAllLiteralString(moduleVariable.ReplaceAllString(text, ""), buildFromCopy), nil
			case module != "":
				return wholeBuildRule.ReplaceAllLiteralString(text, fmt.Sprintf(buildFromModule, module)), nil
			}
			return text, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
