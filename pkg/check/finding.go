package check

import (
	"cmp"
	"fmt"
	"go/token"
	"iter"
	"slices"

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
	// NotFixed says why Options.Fix left a fault of a kind that it fixes.
	NotFixed string `json:"notFixed,omitempty"`

	insertion *insertion // the fix, if it can be made automatically
}

func (f Finding) String() string {
	line := fmt.Sprintf("%s:%d:%d: %s: %s: %s. Fix: %s.", f.File, f.Line, f.Column, f.Severity, f.Rule, f.Message, f.Fix)
	if f.NotFixed != "" {
		line += " Not fixed: " + f.NotFixed + "."
	}
	return line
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

// byFile yields the findings of each file, from those that are ordered.
func byFile(findings []Finding) iter.Seq2[string, []Finding] {
	return func(yield func(string, []Finding) bool) {
		for start, end := 0, 1; start < len(findings); end++ {
			if end == len(findings) || findings[end].File != findings[start].File {
				if !yield(findings[start].File, findings[start:end]) {
					return
				}
				start = end
			}
		}
	}
}
