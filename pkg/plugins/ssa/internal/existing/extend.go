package existing

import (
	_ "embed"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/copies"
)

var (
	dockerfileName = regexp.MustCompile(`(?i)^(?:(?:Docker|Container)file(?:[._-].*)?|.*\.(?:Docker|Container)file)$`)
	// copiesControllers matches the line of older Dockerfiles, which name each folder that they copy.
	copiesControllers = regexp.MustCompile(`(?m)^COPY\s+(?:--\S+\s+)*(?:\./)?(?:(?:internal/|pkg/)?controllers?|pkg)/?\s.*\n`)
)

// ExtendDockerfiles has each such Dockerfile copy one more folder.
func ExtendDockerfiles(files afero.Fs, dir string) error {
	copiesDir := regexp.MustCompile(`(?m)^COPY\s+(?:--\S+\s+)*(?:\./)?(?:\.|internal|` + dir + `)/?\s`)
	return editDockerfiles(files, func(text string) string {
		if at := copiesControllers.FindStringIndex(text); at != nil && !copiesDir.MatchString(text) {
			return text[:at[1]] + copyLine(dir) + text[at[1]:]
		}
		return text
	})
}

func copyLine(dir string) string { return "COPY " + dir + "/ " + dir + "/\n" }

func editDockerfiles(files afero.Fs, change func(text string) string) error {
	return afero.Walk(files, ".", func(path string, info fs.FileInfo, err error) error {
		switch {
		case info == nil:
			return err
		case info.IsDir() && (err != nil || path != "." && project.IsIgnored(info.Name())):
			return filepath.SkipDir
		case info.IsDir() || !dockerfileName.MatchString(info.Name()):
			return nil
		}
		return textfile.EditIfPresent(files, path, change)
	})
}

const attributesFile = ".gitattributes"

func attributeLine(dir string) string { return "/" + dir + "/** linguist-generated=true\n" }

// markGenerated has code review tools fold the copied folders, and leave them out of their statistics.
func markGenerated(files afero.Fs) error {
	extend := func(text string) (string, error) {
		for _, dir := range []string{project.ApplyDir, copies.GeneratorDir} {
			if !strings.Contains(text, "/"+dir+"/**") {
				if text != "" && !strings.HasSuffix(text, "\n") {
					text += "\n"
				}
				text += attributeLine(dir)
			}
		}
		return text, nil
	}
	err := textfile.Edit(files, attributesFile, extend)
	if errors.Is(err, fs.ErrNotExist) {
		text, _ := extend("")
		return atomicfile.Write(files, attributesFile, []byte(text), machinery.DefaultFilePermission)
	}
	return err
}

// forgetCopies takes out the lines that name the copied folders. A Dockerfile would fail on one that is gone.
func forgetCopies(files afero.Fs) error {
	without := strings.NewReplacer(copyLine(project.ApplyDir), "", attributeLine(project.ApplyDir), "", attributeLine(copies.GeneratorDir), "")
	return errors.Join(
		editDockerfiles(files, without.Replace),
		textfile.EditIfPresent(files, attributesFile, without.Replace),
		makefile.RestoreCoverage(files, project.ApplyDir),
	)
}

//go:embed agents.md.tmpl
var agentsSection string

// ExtendAgentsGuide corrects go/v4's guide for coding agents, which tells them to use Update, once a controller applies.
// A guide that the user wrote is left alone.
func ExtendAgentsGuide(files afero.Fs) error {
	const guide = "AGENTS.md"
	controllers, err := project.Controllers(files)
	if !slices.ContainsFunc(controllers, func(c project.Controller) bool { return c.UsesApply }) {
		return err
	}
	return textfile.EditIfPresent(files, guide, func(text string) string {
		if !strings.Contains(text, " - AI Agent Guide\n") || strings.Contains(text, project.ApplyDir) || strings.Contains(text, "## Server-Side Apply\n") {
			return text
		}
		slog.Info(guide)
		return text + agentsSection
	})
}
