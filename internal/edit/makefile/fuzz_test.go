package makefile_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
)

// FuzzWire holds that a second run changes nothing, and that the first only appends our section
// and edits the lines that run controller-gen's generator of apply configurations, or kubectl apply.
func FuzzWire(f *testing.F) {
	for _, seed := range []string{
		"",
		"generate: controller-gen\n\t$(CONTROLLER_GEN) object:headerFile=\"hack/h.txt\",year=$(YEAR) paths=./...\n",
		"manifests::\r\n\tcontroller-gen crd \\\r\n\t  applyconfiguration:headerFile=\"a b\" webhook # applyconfiguration\r\n",
		"\uFEFFinclude Makefile *.mk\ngenerate:\n\tcontroller-gen applyconfiguration paths=./...",
		"applyconfigurations:\n\ttrue\n",
		"install: manifests\r\n\tbuild | \\\r\n\t\"$(KUBECTL)\" apply -f -",
		"VALUE = a \\",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, original string) {
		g, files := NewWithT(t), afero.NewMemMapFs()
		read := func() string {
			text, err := afero.ReadFile(files, makefile.Name)
			g.Expect(err).NotTo(HaveOccurred())
			return string(text)
		}
		g.Expect(afero.WriteFile(files, makefile.Name, []byte(original), 0o644)).To(Succeed())
		if makefile.Wire(files) != nil {
			g.Expect(read()).To(Equal(original))
			return
		}
		once := read()
		g.Expect(makefile.Wire(files)).To(Succeed())
		g.Expect(read()).To(Equal(once))

		rest := logicalLines(once)
		for _, line := range logicalLines(original) {
			if !strings.Contains(strings.ToLower(line), "apply") {
				at := slices.Index(rest, line)
				g.Expect(at).To(BeNumerically(">=", 0), "%q should be in %q", line, once)
				rest = rest[at+1:]
			}
		}
	})
}

// logicalLines joins those that end in a backslash, and leaves out the empty ones.
func logicalLines(text string) (lines []string) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r", "")
	for line := range strings.SplitSeq(strings.ReplaceAll(text+"\n", "\\\n", " "), "\n") {
		if line = strings.TrimRight(line, " "); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
