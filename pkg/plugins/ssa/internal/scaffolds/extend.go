package scaffolds

import (
	_ "embed"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/textfile"
)

// copiesControllers matches the line of older Dockerfiles, which name each folder that they copy.
var copiesControllers = regexp.MustCompile(`(?m)^COPY\s+(?:\./)?(?:internal/)?controllers?/?\s.*\n`)

func extendDockerfile(files afero.Fs) error {
	copiesApply := regexp.MustCompile(`(?m)^COPY\s+(?:\./)?(?:\.|internal|internal/apply)/?\s`)
	return editIfPresent(files, "Dockerfile", func(text string) string {
		if at := copiesControllers.FindStringIndex(text); at != nil && !copiesApply.MatchString(text) {
			return text[:at[1]] + "COPY internal/apply/ internal/apply/\n" + text[at[1]:]
		}
		return text
	})
}

//go:embed templates/agents.md.tmpl
var agentsSection string

// extendAgentsGuide corrects go/v4's guide for coding agents, which tells them to use Update.
func extendAgentsGuide(files afero.Fs) error {
	return editIfPresent(files, "AGENTS.md", func(text string) string {
		if strings.Contains(text, applyDir) {
			return text
		}
		return text + agentsSection
	})
}

func editIfPresent(files afero.Fs, path string, change func(text string) string) error {
	err := textfile.Edit(files, path, func(text string) (string, error) { return change(text), nil })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
