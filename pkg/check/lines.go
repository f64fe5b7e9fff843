package check

import (
	"bytes"
	"iter"
	"regexp"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/yamldoc"
)

// lines yields a file's lines, each with its line break.
type lines iter.Seq[[]byte]

// splitLines counts lines as Go does.
func splitLines(src []byte) lines { return lines(bytes.Lines(src)) }

// yamlLines counts them as the YAML parser does.
func yamlLines(src []byte) lines { return lines(yamldoc.Lines(src)) }

var (
	ignoreComment = regexp.MustCompile(`(?:#|//).*\bssa:ignore[ =]([\w,-]+)`)
	commentLine   = regexp.MustCompile(`^\s*(?:#|//)`)
)

// unsilenced returns those of the ordered findings that have no "ssa:ignore RULE" on their line, or in the comment
// right above it.
func (l lines) unsilenced(findings []Finding) (kept []Finding) {
	number, ignored := 0, map[string]bool{}
	for line := range l {
		if bytes.Contains(line, []byte("ssa:ignore")) {
			if match := ignoreComment.FindSubmatch(line); match != nil {
				for rule := range strings.SplitSeq(string(match[1]), ",") {
					ignored[rule] = true
				}
			}
		}
		for number++; len(findings) > 0 && findings[0].Line <= number; findings = findings[1:] {
			if !ignored[findings[0].Rule] {
				kept = append(kept, findings[0])
			}
		}
		if len(ignored) > 0 && !commentLine.Match(line) {
			clear(ignored)
		}
	}
	return append(kept, findings...)
}

func (l lines) silences(line int, rule string) bool {
	return len(l.unsilenced([]Finding{{Line: line, Rule: rule}})) == 0
}
