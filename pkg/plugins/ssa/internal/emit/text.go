package emit

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

const (
	placeholders = manifests.ParentName + manifests.ParentNamespace
	// lineWidth is how long an expression may be, and still stand on one line.
	lineWidth = 90
)

// text returns the expression for a string, which may have the parent's name or namespace in it.
func (b *body) text(text string) string {
	hasLines := strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
	var parts []string
	for text != "" || parts == nil {
		end := strings.IndexAny(text, placeholders)
		switch {
		case strings.HasPrefix(text, manifests.ParentName):
			parts, end = append(parts, b.parent()+".Name"), len(manifests.ParentName)
		case strings.HasPrefix(text, manifests.ParentNamespace):
			b.usesParent = b.usesParent || strings.HasPrefix(b.Namespace, b.Var+".")
			parts, end = append(parts, b.Namespace), len(manifests.ParentNamespace)
		case end < 0:
			parts, end = append(parts, quote(text, hasLines)), len(text)
		default:
			parts = append(parts, quote(text[:end], hasLines))
		}
		text = text[end:]
	}
	return strings.Join(parts, " + ")
}

// quote returns the literal that reads best. A text of several lines keeps them.
func quote(text string, hasLines bool) string {
	isPlain := !strings.ContainsFunc(text, func(r rune) bool { return r == '`' || !unicode.IsPrint(r) && r != '\t' && (r != '\n' || !hasLines) })
	// go generate would act on such a line, also inside a raw string.
	switch isPlain = isPlain && !strings.Contains(text, "\n//"); {
	case isPlain && strings.ContainsAny(text, "\n\"\\"):
		return "`" + text + "`"
	case !hasLines || text == "":
		return strconv.Quote(text)
	}
	const maxParts = 200 // The time that Go's formatter takes for a sum grows with the square of its parts.
	lines := slices.Collect(strings.Lines(text))
	var parts []string
	for chunk := range slices.Chunk(lines, len(lines)/maxParts+1) {
		parts = append(parts, strconv.Quote(strings.Join(chunk, "")))
	}
	return strings.Join(parts, " +\n")
}

// element is text for a key or a value in a composite literal, where one that is repeated gets a constant.
func (b *body) element(text, name string) string {
	if b.counts[text]++; !b.repeated.Has(text) || strings.ContainsAny(text, placeholders) {
		return b.text(text)
	}
	return b.constant(text, name)
}

// lastWords makes part of a name of what follows a key's domain.
func lastWords(key string) string { return manifests.Camel(key[strings.LastIndex(key, "/")+1:]) }

func isShort(expression string) bool {
	return len(expression) <= lineWidth && !strings.Contains(expression, "\n")
}

// list puts items between brackets: on one line if they fit, and else each on its own.
func list(open string, items []string, end string) string {
	if line := open + strings.Join(items, ", ") + end; isShort(line) || len(items) == 1 && end == ")" {
		return line
	}
	return open + "\n" + strings.Join(items, ",\n") + ",\n" + end
}

// chain joins the calls of setters to the expression that they are called on.
func chain(start string, calls []string) string {
	all := append([]string{start}, calls...)
	if line := strings.Join(all, "."); isShort(line) {
		return line
	}
	return strings.Join(all, ".\n")
}
