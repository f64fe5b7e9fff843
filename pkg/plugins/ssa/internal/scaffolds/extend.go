package scaffolds

import (
	_ "embed"
	"errors"
	"io/fs"
	"log/slog"
	"regexp"
	"strings"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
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

// markGenerated has code review tools fold the copied folders, and leave them out of their statistics.
func markGenerated(files afero.Fs) error {
	const name = ".gitattributes"
	extend := func(text string) (string, error) {
		for _, dir := range []string{applyDir, generatorDir} {
			if pattern := "/" + dir + "/**"; !strings.Contains(text, pattern) {
				if text != "" && !strings.HasSuffix(text, "\n") {
					text += "\n"
				}
				text += pattern + " linguist-generated=true\n"
			}
		}
		return text, nil
	}
	err := textfile.Edit(files, name, extend)
	if errors.Is(err, fs.ErrNotExist) {
		text, _ := extend("")
		return atomicfile.Write(files, name, []byte(text), machinery.DefaultFilePermission)
	}
	return err
}

//go:embed templates/agents.md.tmpl
var agentsSection string

// extendAgentsGuide corrects go/v4's guide for coding agents, which tells them to use Update.
// A guide that the user wrote is left alone.
func extendAgentsGuide(files afero.Fs) error {
	const guide = "AGENTS.md"
	return editIfPresent(files, guide, func(text string) string {
		if !strings.Contains(text, " - AI Agent Guide\n") || strings.Contains(text, applyDir) {
			return text
		}
		slog.Info(guide)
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
