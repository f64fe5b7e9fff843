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
	ourBuildRule = regexp.MustCompile(`(?m)^bin/applygen\s*:`)
	// wholeBuildRule has the module in its group, if there is one.
	wholeBuildRule = regexp.MustCompile(`(?m)^(?:SSA_RUNTIME = (.*)\n)?bin/applygen\s*:.*\n(?:\t.*\n)*`)
)

// HasGenerator reports whether there is a rule that builds the generator of apply configurations.
func HasGenerator(fs afero.Fs) bool {
	_, all, _ := readAll(fs)
	return ourBuildRule.MatchString(all)
}

// SetGenerator has that rule build from the module PATH@VERSION, or from the project's copy if module is empty.
// A rule that does so already stays as the user has it.
func SetGenerator(fs afero.Fs, module string) error {
	paths, _, _ := readAll(fs) // A project with no Makefile has no such rule.
	rule := buildFromCopy
	if module != "" {
		rule = fmt.Sprintf(buildFromModule, module)
	}
	for _, path := range paths {
		err := textfile.Edit(fs, path, func(text string) (string, error) {
			if firstGroup(wholeBuildRule, text) == module {
				return text, nil
			}
			return wholeBuildRule.ReplaceAllLiteralString(text, rule), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
