package emit

import (
	"fmt"
	"go/types"
	"strconv"
	"strings"

	"github.com/gobuffalo/flect"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// This file has the texts that take statements: a script with lines under ifs, and what a loop writes.

// linesChoice returns the term that a character stands for, if that is a choice between whole lines.
func (b *body) linesChoice(r rune) *manifests.Choice {
	c, isChoice := b.set.Terms.Of(string(r)).(*manifests.Choice)
	if !isChoice {
		return nil
	}
	for _, side := range []string{manifests.TextAt(c.Then), manifests.TextAt(c.Else)} {
		if strings.HasSuffix(side, "\n") || b.needsStatements(side) {
			return c
		}
	}
	return nil
}

func (b *body) needsStatements(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return b.linesChoice(r) != nil })
}

// assembled returns a variable, named for the text's field, after the statements that fill it.
func (b *body) assembled(text string) string {
	start := strings.IndexFunc(text, func(r rune) bool { return b.linesChoice(r) != nil })
	name := b.variableName("text")
	variable := b.local(name, b.sum(text[:start]))
	b.appendTo(variable, text[start:])
	return variable
}

func (b *body) appendTo(variable, text string) {
	start := 0
	flush := func(end int) {
		if start < end {
			sum := b.sum(text[start:end])
			b.add(variable + " += " + sum)
		}
	}
	for i, r := range text {
		c := b.linesChoice(r)
		if c == nil {
			continue
		}
		flush(i)
		start = i + len(string(r))
		lines := &manifests.Choice{When: c.When, Then: c.Then}
		if c.Then == "" {
			b.addIfNot(c.When, func() { b.appendTo(variable, manifests.TextAt(c.Else)) })
			continue
		} else if c.Else != "" {
			lines.Else = c.Else
		}
		b.branch(lines, func(side manifests.Value) { b.appendTo(variable, manifests.TextAt(side)) })
	}
	flush(len(text))
}

func (b *body) addIfNot(condition manifests.Condition, write func()) {
	test := b.boolean(&manifests.Choice{When: condition, Then: false})
	b.add("if " + test + " " + b.block(write))
}

// variableName goes by the field, unless that says nothing or has a key in it.
func (b *body) variableName(otherwise string) string {
	name := goName(b.fieldName)
	if strings.HasPrefix(name, "Value") || len(name) > maxLocalName || strings.ContainsFunc(b.fieldName, manifests.IsPlaceholder) {
		return otherwise
	}
	return name
}

// repeatedText returns the expression that joins the rounds of a loop.
func (b *body) repeatedText(r *manifests.Repeat) string {
	name := "members"
	if r.Over != nil {
		name = flect.Singularize(goName(r.Over.Path.Field(0))) + "Texts"
	}
	rounds := b.localName(name)
	addRound := func() {
		text := b.text(r.Body)
		b.add(fmt.Sprintf("%s = append(%[1]s, %s)", rounds, text))
	}
	if r.Over != nil {
		collection, _ := b.field(r.Over)
		b.add(fmt.Sprintf("%s := make([]string, 0, len(%s))", rounds, collection))
		b.loop(r.Over, addRound)
	} else {
		to := b.computed(r.To, types.Typ[types.Int])
		header := "for i := range " + to
		if r.From != 0 {
			header = fmt.Sprintf("for i := %d; i < %s; i++", r.From, to)
		}
		b.add("var " + rounds + " []string //nolint:prealloc // It is short.")
		b.add(header + " " + b.block(addRound))
	}
	return b.Import("strings") + ".Join(" + rounds + ", " + strconv.Quote(r.Separator) + ")"
}
