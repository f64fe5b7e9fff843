package scaffolds

import (
	_ "embed"
	"errors"
	"io/fs"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// copiesControllers matches the line of older Dockerfiles, which name each folder that they copy.
var copiesControllers = regexp.MustCompile(`(?m)^COPY\s+(?:\./)?(?:internal/)?controllers?/?\s.*\n`)

// extendDockerfile has such a Dockerfile copy one more folder.
func extendDockerfile(files afero.Fs, dir string) error {
	copiesDir := regexp.MustCompile(`(?m)^COPY\s+(?:\./)?(?:\.|internal|` + dir + `)/?\s`)
	return editIfPresent(files, "Dockerfile", func(text string) string {
		if at := copiesControllers.FindStringIndex(text); at != nil && !copiesDir.MatchString(text) {
			return text[:at[1]] + "COPY " + dir + "/ " + dir + "/\n" + text[at[1]:]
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

// ExtendAgentsGuide corrects go/v4's guide for coding agents, which tells them to use Update, once a controller applies.
// A guide that the user wrote is left alone.
func ExtendAgentsGuide(files afero.Fs) error {
	const guide = "AGENTS.md"
	controllers, err := project.Controllers(files)
	if !slices.ContainsFunc(controllers, func(c project.Controller) bool { return c.UsesApply }) {
		return err
	}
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
