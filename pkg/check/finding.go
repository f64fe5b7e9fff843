package check

import (
	"bytes"
	"cmp"
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Finding is one fault.
type Finding struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`
	// Message says what will go wrong, and Fix what to do about it.
	Message string `json:"message"`
	Fix     string `json:"fix"`

	insertion *insertion // the fix, if it is safe to make
}

func (f Finding) String() string {
	return fmt.Sprintf("%s:%d:%d: %s: %s: %s. Fix: %s.", f.File, f.Line, f.Column, f.Severity, f.Rule, f.Message, f.Fix)
}

// reporter takes the findings of one rule.
type reporter struct {
	rule     *Rule
	file     string // of the YAML nodes
	findings *[]Finding
}

func (r *reporter) at(pos token.Position, message, fix string) *Finding {
	*r.findings = append(*r.findings, Finding{
		File: pos.Filename, Line: pos.Line, Column: pos.Column,
		Severity: r.rule.Severity, Rule: r.rule.Name, Message: message, Fix: fix,
	})
	return &(*r.findings)[len(*r.findings)-1]
}

func (r *reporter) node(node *yaml.Node, message, fix string) *Finding {
	return r.at(position(r.file, node), message, fix)
}

func position(file string, node *yaml.Node) token.Position {
	return token.Position{Filename: file, Line: node.Line, Column: node.Column}
}

// ordered also drops repeats: a type or an anchor that is used twice has its fault once.
func ordered(findings []Finding) []Finding {
	compare := func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Rule, b.Rule))
	}
	slices.SortStableFunc(findings, compare)
	return slices.CompactFunc(findings, func(a, b Finding) bool { return compare(a, b) == 0 })
}

var (
	ignoreComment = regexp.MustCompile(`(?:#|//).*\bssa:ignore[ =]([\w,-]+)`)
	commentLine   = regexp.MustCompile(`^\s*(?:#|//)`)
)

// lines is a file, by line.
type lines [][]byte

func splitLines(src []byte) lines { return bytes.SplitAfter(src, []byte("\n")) }

// silences reports whether "ssa:ignore RULE" stands on a line, or in the comment right above it.
func (l lines) silences(line int, rule string) bool {
	for i := line - 1; i >= 0 && i < len(l) && (i == line-1 || commentLine.Match(l[i])); i-- {
		if match := ignoreComment.FindSubmatch(l[i]); match != nil && slices.Contains(strings.Split(string(match[1]), ","), rule) {
			return true
		}
	}
	return false
}
