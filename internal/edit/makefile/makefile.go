package makefile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

// Name is the file that kubebuilder scaffolds.
const Name = "Makefile"

const section = `
##@ Server-Side Apply

# Controllers import the apply configurations, so these come before whatever loads the controllers.
%[1]s

.PHONY: applyconfigurations
applyconfigurations: bin/applygen ## Generate the apply configurations of the API types.
	bin/applygen%[2]s

.PHONY: verify-applyconfigurations
verify-applyconfigurations: bin/applygen ## Fail if the apply configurations are stale.
	bin/applygen --verify%[2]s

%[3]s`

var (
	includeLine = regexp.MustCompile(`(?m)^[ ]*[-s]?include[ \t]+([^#\n]+)`)
	// Only a plain path is taken, as it is written into a recipe.
	deepcopyHeader = regexp.MustCompile(`(?m)^[^#\n]*\bobject:\S*?headerFile=["']?(?:\.\./|\./)*([\w./-]+)["']?(?:[,\s]|$)`)
	deepcopyYear   = regexp.MustCompile(`(?m)^[^#\n]*\bobject:\S*?year=["']?(\$\(\w+\)|\d+)`)
)

// Wire gives the Makefile our target, takes controller-gen's generator of the same files out of it,
// and has it install on the server's side. A second call changes nothing.
func Wire(fs afero.Fs) error {
	paths, all, err := readAll(fs)
	if err != nil {
		return err
	}
	for _, path := range paths {
		err := textfile.Edit(fs, path, func(text string) (string, error) {
			edited := withServerSideInstall(withoutControllerGenACs(text))
			if !ourBuildRule.MatchString(all) && hasRecipe(edited, "applyconfigurations") {
				return "", errors.New("there is a target named applyconfigurations already; rename it")
			}
			return edited, nil
		})
		if err != nil {
			return err
		}
	}
	if ourBuildRule.MatchString(all) {
		return nil
	}
	return textfile.Edit(fs, Name, func(text string) (string, error) {
		return strings.TrimSuffix(text, "\n") + "\n" + fmt.Sprintf(section, prerequisites(all), headerFlags(fs, all), buildFromCopy), nil
	})
}

// readAll returns the Makefile and those that it includes by a plain path, and their text.
func readAll(fs afero.Fs) (paths []string, all string, err error) {
	paths = []string{Name}
	seen := map[string]bool{Name: true}
	for i := 0; i < len(paths); i++ {
		text, err := textfile.Read(fs, paths[i])
		if err != nil {
			return nil, "", err
		}
		all += text + "\n"
		for _, include := range includeLine.FindAllStringSubmatch(text, -1) {
			for pattern := range strings.FieldsSeq(include[1]) {
				matches, _ := afero.Glob(fs, pattern) // what is no pattern to Go matches nothing
				for _, path := range matches {
					if !seen[path] {
						seen[path], paths = true, append(paths, path)
					}
				}
			}
		}
	}
	return paths, all, nil
}

// prerequisites follows the Makefile in its choice of one colon or two, which make does not let us mix.
func prerequisites(all string) string {
	var rules []string
	for _, target := range []string{"generate", "manifests"} {
		colon := ":"
		if regexp.MustCompile(`(?m)^` + target + `\s*::`).MatchString(all) {
			colon = "::"
		}
		rules = append(rules, target+colon+" applyconfigurations")
	}
	return strings.Join(rules, "\n")
}

func hasRecipe(text, target string) bool {
	return regexp.MustCompile(`(?m)^` + target + `\s*:.*\n(?:#.*\n)*\t`).MatchString(text)
}

// HasGenerate reports whether there is a target generate.
func HasGenerate(fs afero.Fs) bool {
	_, all, _ := readAll(fs)
	return regexp.MustCompile(`(?m)^generate\s*:`).MatchString(all)
}
