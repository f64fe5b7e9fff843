package scaffolds

import (
	"errors"
	"io/fs"
	"regexp"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/textfile"
)

// copiesControllers matches the line of older Dockerfiles, which name each folder that they copy.
var copiesControllers = regexp.MustCompile(`(?m)^COPY\s+(?:\./)?(?:internal/)?controllers?/?\s.*\n`)

func extendDockerfile(files afero.Fs) error {
	copiesApply := regexp.MustCompile(`(?m)^COPY\s+(?:\./)?(?:\.|internal|internal/apply)/?\s`)
	err := textfile.Edit(files, "Dockerfile", func(text string) (string, error) {
		if at := copiesControllers.FindStringIndex(text); at != nil && !copiesApply.MatchString(text) {
			text = text[:at[1]] + "COPY internal/apply/ internal/apply/\n" + text[at[1]:]
		}
		return text, nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
