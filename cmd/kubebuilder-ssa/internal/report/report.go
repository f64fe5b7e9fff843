package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/check"
)

// Formats are the ways to print a report, by name.
var Formats = map[string]func(io.Writer, *check.Report) error{"text": writeText, "json": writeJSON, "sarif": writeSARIF}

func writeText(out io.Writer, report *check.Report) error {
	var text strings.Builder
	for _, finding := range report.Findings {
		fmt.Fprintln(&text, finding)
	}
	for _, file := range report.FixedFiles {
		fmt.Fprintf(&text, "%s: fixed\n", file)
	}
	s := report.Summary
	fmt.Fprintf(&text, "%s and %s in %s and %s.", plural(s.Errors, "error"), plural(s.Warnings, "warning"),
		plural(s.Objects, "object"), plural(s.GoPackages, "Go package"))
	if s.Fixed > 0 {
		fmt.Fprintf(&text, " Fixed %d.", s.Fixed)
	}
	var skipped []string
	for _, part := range []struct {
		count int
		noun  string
	}{
		{s.Templates, "unrendered template"}, {s.NotKubernetes, "non-Kubernetes document"},
		{s.UnloadedModules, "unbuildable nested module"}, {s.BrokenLinks, "broken symbolic link"},
	} {
		if part.count > 0 {
			skipped = append(skipped, plural(part.count, part.noun))
		}
	}
	if skipped != nil {
		fmt.Fprintf(&text, " Skipped %s.", strings.Join(skipped, ", "))
	}
	if s.Patches > 0 {
		fmt.Fprintf(&text, " A kustomize patch is not a whole object, so the lists in %d of them were neither checked nor fixed.", s.Patches)
	}
	_, err := fmt.Fprintln(out, text.String())
	return err
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

func writeJSON(out io.Writer, report *check.Report) error { return encoder(out).Encode(report) }

func encoder(out io.Writer) *json.Encoder {
	e := json.NewEncoder(out)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e
}
