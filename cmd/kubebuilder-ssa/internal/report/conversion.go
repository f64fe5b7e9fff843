package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/convert"
)

// Conversion is the output of convert.
type Conversion struct {
	*convert.Report
	DryRun bool   `json:"dryRun"`
	Diff   string `json:"diff,omitempty"`
}

// ConversionFormats are the ways to print it, by name.
var ConversionFormats = map[string]func(io.Writer, Conversion) error{
	"text": writeConversion,
	"json": func(out io.Writer, c Conversion) error {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(c)
	},
}

func writeConversion(out io.Writer, c Conversion) error {
	var text strings.Builder
	text.WriteString(c.Diff)
	for _, write := range c.Converted {
		fmt.Fprintf(&text, "%s:%d: converted: %s, to %s\n", write.File, write.Line, cmp.Or(write.Kind, "an object"), write.Call)
	}
	for _, write := range c.Left {
		fmt.Fprintf(&text, "%s:%d: left: %s, as %s\n", write.File, write.Line, cmp.Or(write.Kind, "an object"), write.Reason)
	}
	for _, note := range c.Notes {
		fmt.Fprintf(&text, "%s: %s\n", note.File, note.Message)
	}
	if c.FieldOwner != "" {
		fmt.Fprintf(&text, "The field owner is %q. It is stored in clusters, so choose another now if at all, with --field-owner.\n", c.FieldOwner)
	}
	summary := "Converted %s, and left %d as before."
	if c.DryRun {
		summary = "Nothing was written. A real run would convert %s, and leave %d as before."
	}
	fmt.Fprintf(&text, summary, plural(len(c.Converted), "write"), len(c.Left))
	_, err := fmt.Fprintln(out, text.String(), "The manual's page docs/update-to-apply.md says what behaves differently, and how to go on.")
	return err
}
