package project

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// CachePage is the manual's page that makes the operator of testdata/cache.
const CachePage = "docs/stateful-operator.md"

// ScaffoldCache takes the steps of that page, in an empty folder.
func (p *Project) ScaffoldCache() error {
	page, err := os.ReadFile(filepath.Join(Root, CachePage))
	if err != nil {
		return err
	}
	commands := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(page))[1]
	for line := range strings.Lines(strings.ReplaceAll(commands, "\\\n", "")) {
		if _, err := p.Run(line); err != nil {
			return err
		}
	}
	_, copyErr := p.Run("cp -R", filepath.Join(Root, "testdata", "cache")+"/.", ".")
	return errors.Join(copyErr,
		p.Replace("api/v1/cache_types.go", `(?s)// CacheSpec defines.*?\n}\n\n|\t"k8s.io/apimachinery/pkg/api/resource"\n`, ""),
		os.Remove(p.Path("internal/controller/cache_controller_test.go")))
}

// Replace replaces each match of a regular expression in a file.
func (p *Project) Replace(file, pattern, replacement string) error {
	text, err := os.ReadFile(p.Path(file))
	if err != nil {
		return err
	}
	return os.WriteFile(p.Path(file), regexp.MustCompile(pattern).ReplaceAll(text, []byte(replacement)), 0o644)
}
