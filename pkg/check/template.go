package check

import (
	"bytes"
	"regexp"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/yamldoc"
)

var (
	// action is one of Go's templates or of Jinja's. A comment may go on into the next document, and a string may hold braces.
	action     = regexp.MustCompile(`(?s)\{\{-?\s*/\*.*?(?:\*/\s*-?\}\}|\z)|\{\{(?:"(?:[^"\\\n]|\\.)*"|.)*?\}\}|\{%.*?%\}`)
	onlyAction = regexp.MustCompile(`^[\s\x00]*\x00[\s\x00]*(?:#.*\s*)?$`)
)

// failsByTemplate reports whether a syntax error goes, or becomes another, once the template actions are taken out.
// Braces in the text of a manifest, such as an alert's, have no bearing on an error.
func (d document) failsByTemplate(err error) bool {
	if !bytes.Contains(d.text, []byte("{{")) && !bytes.Contains(d.text, []byte("{%")) {
		return false
	}
	marked := action.ReplaceAllFunc(d.text, func(action []byte) []byte {
		return bytes.Map(func(r rune) rune {
			if r == '\r' || r == '\n' {
				return r
			}
			return 0
		}, action)
	})
	d.text = nil
	for line := range yamlLines(marked) {
		if onlyAction.Match(line) { // such as "if" or "end", which leave nothing
			line = line[len(line)-yamldoc.BreakLength(line):]
		}
		d.text = append(d.text, bytes.ReplaceAll(line, []byte{0}, []byte("x"))...)
	}
	_, without := d.parse()
	return without == nil || without.Error() != err.Error()
}
