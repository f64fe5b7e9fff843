package convert

import (
	"regexp"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

// interceptsWrites matches a test's hook on a fake client, or its own wrapper of a client.
var interceptsWrites = regexp.MustCompile(`\b(?:Create|Update|Patch):\s+func\(|\) (?:Create|Update|Patch)\(\w* ?context\.Context`)

// noteFakeClients names the tests that see which method of a client is called. Others pass on the fake client too.
func (c *conversion) noteFakeClients() error {
	return c.eachFile(func(path string) bool { return strings.HasSuffix(path, "_test.go") }, func(path, text string) {
		if strings.Contains(text, goanalysis.ClientPackage) && interceptsWrites.MatchString(text) {
			c.Notes = append(c.Notes, Note{path, "a test here intercepts Create, Update or Patch. " +
				"If it does so for a converted write, it will fail until it intercepts Apply, or Patch for a finalizer"})
		}
	})
}
