package emit

import (
	"errors"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// lineWidth is how long an expression may be, and still stand on one line.
const lineWidth = 90

// text returns the expression for a string, which may have the parent's name, its namespace or its spec in it.
func (b *body) text(text string) string {
	if b.needsStatements(text) {
		return b.assembled(text)
	}
	return b.sum(text)
}

func (b *body) sum(text string) string {
	hasLines := strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
	var parts []string
	for text != "" || parts == nil {
		end := strings.IndexFunc(text, manifests.IsPlaceholder)
		_, size := utf8.DecodeRuneInString(text)
		switch {
		case end < 0:
			parts, end = append(parts, quote(text, hasLines)), len(text)
		case end > 0:
			parts = append(parts, quote(text[:end], hasLines))
		default:
			parts, end = append(parts, b.placeholder(text[:size])), size
		}
		text = text[end:]
	}
	if hasLines {
		return strings.Join(parts, " + ")
	}
	return joined(parts, " +")
}

func (b *body) placeholder(text string) string {
	switch term := b.set.Terms.Of(text).(type) {
	case *manifests.Reference:
		return b.written(term)
	case *manifests.Choice:
		return b.chosen(text, term)
	case *manifests.Repeat:
		return b.repeatedText(term)
	}
	if text == manifests.Counter {
		return b.Import("strconv") + ".Itoa(i)"
	}
	if text == manifests.ParentName {
		return b.parent() + ".Name"
	}
	b.usesParent = b.usesParent || strings.HasPrefix(b.Namespace, b.Var+".")
	return b.Namespace
}

// chosen returns the expression for a choice between texts. One that is needed in several places gets a function.
func (b *body) chosen(term string, c *manifests.Choice) string {
	var keys []*manifests.Key
	var hasName, hasCounter bool
	b.set.Terms.Visit(c, nil, func(_ manifests.Path, value manifests.Value) {
		hasCounter = hasCounter || strings.Contains(manifests.TextAt(value), manifests.Counter)
		if test, isTest := value.(manifests.Test); isTest && test.Key == nil {
			hasName = true
		} else if key := manifests.KeyOf(value); key != nil {
			keys = append(keys, key)
		}
	})
	name := choiceName(c, keys, hasName)
	isLocal := hasCounter || slices.ContainsFunc(keys, func(key *manifests.Key) bool { return key.Parent != nil || key.IsSecret })
	switch b.counts[term]++; {
	case c.Then == "true" && c.Else == "false", c.Then == "false" && c.Else == "true":
		return b.Import("strconv") + ".FormatBool(" + b.boolean(&manifests.Choice{When: c.When, Then: c.Then == "true"}) + ")"
	case b.repeated.Has(term) && !isLocal:
		return b.textFunction(term, name, c) + "(" + b.parent() + ")"
	case b.isDefault(c):
		return list(b.Import("cmp")+".Or(", []string{b.text(manifests.TextAt(c.Then)), b.text(manifests.TextAt(c.Else))}, ")")
	}
	variable := b.local(name, b.text(manifests.TextAt(c.Else)))
	b.branch(&manifests.Choice{When: c.When, Then: c.Then}, func(then manifests.Value) {
		text := b.text(manifests.TextAt(then))
		b.add(variable + " = " + text)
	})
	return variable
}

// choiceName goes by the first key that decides. What depends on the parent's name and Helm's own keys alone is its full name.
// Another name of an object goes by its last word, such as primary.
func choiceName(c *manifests.Choice, keys []*manifests.Key, hasName bool) string {
	i := slices.IndexFunc(keys, func(key *manifests.Key) bool {
		return key.String() != "nameOverride" && key.String() != "fullnameOverride"
	})
	then := manifests.TextAt(c.Then)
	lastWord := then[strings.LastIndex(then, "-")+1:]
	switch {
	case i >= 0 && strings.HasPrefix(then, manifests.ParentName) && plainWords.MatchString(lastWord):
		return goName(lastWord) + "Name"
	case i < 0 && hasName:
		return "FullName"
	case i < 0:
		return "Name"
	}
	path := slices.DeleteFunc(slices.Clone(keys[i].Path), func(part string) bool { return part[0] == '*' })
	if name := goName(strings.Join(path[max(len(path)-2, 0):], "-")); len(name) <= maxLocalName {
		return strings.TrimSuffix(name, "Override")
	}
	return goName(path[len(path)-1])
}

// isDefault reports whether a choice is of a text unless that is empty.
func (b *body) isDefault(c *manifests.Choice) bool {
	r, isWhole := b.set.Terms.Of(manifests.TextAt(c.Then)).(*manifests.Reference)
	return isWhole && r.Format == manifests.Plain && isText(pointee(b.Spec.fields[r.Key].Type)) && manifests.Signature(c.When) == manifests.Signature(manifests.Condition{{{Key: r.Key}}})
}

// textFunction declares the function for a choice, on the first call, and returns its name.
func (g *generator) textFunction(term, name string, c *manifests.Choice) string {
	if g.functionNames[term] != "" {
		return g.functionNames[term]
	}
	name = g.declare(name)
	g.functionNames[term] = name
	b, last := g.newBody(nil), ""
	for isChoice := true; isChoice; {
		otherwise := manifests.TextAt(c.Else)
		next, isChain := g.set.Terms.Of(otherwise).(*manifests.Choice)
		if isChoice = isChain && g.functionNames[otherwise] == "" && !g.repeated.Has(otherwise); b.isDefault(c) && !isChoice {
			last = list(b.Import("cmp")+".Or(", []string{b.text(manifests.TextAt(c.Then)), b.text(otherwise)}, ")")
			break
		}
		b.branch(&manifests.Choice{When: c.When, Then: c.Then}, func(then manifests.Value) {
			text := b.text(manifests.TextAt(then))
			b.add("return " + text)
		})
		if c = next; !isChoice {
			last = b.text(otherwise)
		}
	}
	g.functions, g.functionErr = append(g.functions, b.finish(name, "string", last)), errors.Join(g.functionErr, b.err)
	return name
}

var breakable = regexp.MustCompile(`(?s).{1,90}(?:[ ,;]|$)|.{1,90}`)

// quote returns the literal that reads best. A text of several lines keeps them, and a long line is split.
func quote(text string, hasLines bool) string {
	const maxLength, maxParts = 100, 200 // The time that Go's formatter takes for a sum grows with the square of its parts.
	if parts := breakable.FindAllString(text, maxParts+1); !hasLines && len(text) > maxLength && len(parts) > 1 && len(parts) <= maxParts {
		for i, part := range parts {
			parts[i] = quote(part, false)
		}
		return strings.Join(parts, " +\n")
	}
	isPlain := !strings.ContainsFunc(text, func(r rune) bool { return r == '`' || !unicode.IsPrint(r) && r != '\t' && (r != '\n' || !hasLines) })
	// go generate would act on such a line, also inside a raw string.
	switch isPlain = isPlain && !strings.Contains(text, "\n//"); {
	case isPlain && strings.ContainsAny(text, "\n\"\\"):
		return "`" + text + "`"
	case !hasLines || text == "":
		return strconv.Quote(text)
	}
	lines := slices.Collect(strings.Lines(text))
	var parts []string
	for chunk := range slices.Chunk(lines, len(lines)/maxParts+1) {
		parts = append(parts, strconv.Quote(strings.Join(chunk, "")))
	}
	return strings.Join(parts, " +\n")
}

func isShort(expression string) bool {
	return len(expression) <= lineWidth && !strings.Contains(expression, "\n")
}

// joined puts an operator between operands, and breaks the line after it when that is full.
func joined(operands []string, operator string) string {
	text := operands[0]
	for _, operand := range operands[1:] {
		if isShort(text[strings.LastIndex(text, "\n")+1:] + operand) {
			text += operator + " " + operand
		} else {
			text += operator + "\n" + operand
		}
	}
	return text
}

// list puts items between brackets: on one line if they fit, and else each on its own.
func list(open string, items []string, end string) string {
	line := open + strings.Join(items, ", ") + end
	if first, _, _ := strings.Cut(line, "\n"); isShort(line) || len(items) == 0 || len(items) == 1 && end == ")" && len(first) <= lineWidth+20 {
		return line
	}
	return open + "\n" + strings.Join(items, ",\n") + ",\n" + end
}

// chain joins the calls of setters to the expression that they are called on.
func chain(start string, calls []string) string {
	all := append([]string{start}, calls...)
	if line := strings.Join(all, "."); isShort(line) || len(calls) == 1 && token.IsIdentifier(start) {
		return line
	}
	return strings.Join(all, ".\n")
}
