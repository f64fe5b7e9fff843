package makefile

import (
	"fmt"
	"regexp"

	"github.com/spf13/afero"
)

const goldenTarget = `
.PHONY: golden
golden: %s## Write the children of each sample to the golden files again.
	UPDATE_GOLDEN=true go test -count=1 ./internal/controller/... -run Golden
`

var goldenRule = regexp.MustCompile(`(?m)^golden\s*:`)

// AddGolden adds the target golden, unless there is one.
func AddGolden(fs afero.Fs) error {
	_, all, err := readAll(fs)
	if err != nil || goldenRule.MatchString(all) {
		return err
	}
	return addTarget(fs, func(prerequisite string) string { return fmt.Sprintf(goldenTarget, prerequisite) })
}
