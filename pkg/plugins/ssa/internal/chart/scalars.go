package chart

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// mergeScalars returns the least that explains all the observations. Texts are split where they agree.
func (m merger) mergeScalars(all []observation) manifests.Value {
	isText := !slices.ContainsFunc(all, func(o observation) bool { return reflect.TypeOf(o.value).Kind() != reflect.String })
	if isText {
		all = m.withKnownRepeats(all)
	}
	if isText && slices.ContainsFunc(all, func(o observation) bool { return len(manifests.AsList(m.linesOf(o.value))) > 1 }) {
		return m.joinLines(m.mergeLists(each(all, m.linesOf)))
	}
	variants := variantsOf(all)
	if len(variants) == 1 {
		return variants[0].value
	} else if !isText {
		return m.choose(variants, all, func(c *manifests.Choice) manifests.Value { return c })
	}
	all = slices.Clone(all)
	for i, o := range all {
		all[i].value = variants[slices.IndexFunc(variants, func(v variant) bool { return v.explains.has(o.sample) })].value
	}
	if repeat := m.mergeRepeats(all); repeat != "" {
		return repeat
	}
	if cut := findCut(variants); cut != nil {
		side := func(i int) string {
			return manifests.TextAt(m.mergeScalars(each(all, func(text manifests.Value) manifests.Value { return cut(manifests.TextAt(text))[i] })))
		}
		return side(0) + side(1)
	}
	for _, known := range *m.choices {
		if explained(known, all).count() == float64(len(all)) {
			return known
		}
	}
	text := manifests.TextAt(m.choose(variants, all, func(c *manifests.Choice) manifests.Value { return m.terms.Add(c) }))
	if !m.terms.ReadsItems(text) {
		*m.choices = append(*m.choices, text)
	}
	return text
}

// linesOf takes a loop that writes whole lines for one line.
func (m merger) linesOf(value manifests.Value) manifests.Value {
	text, lines, start := manifests.TextAt(value), manifests.List{}, 0
	for i, r := range text {
		if r == '\n' || manifests.IsTerm(r) && m.writesLines(string(r)) {
			end := i + utf8.RuneLen(r)
			lines, start = append(lines, text[start:end]), end
		}
	}
	if start < len(text) {
		lines = append(lines, text[start:])
	}
	return lines
}

func (m merger) writesLines(term string) bool {
	repeat, isRepeat := m.terms.Of(term).(*manifests.Repeat)
	return isRepeat && strings.HasSuffix(repeat.Body, "\n")
}

func (m merger) joinLines(lines manifests.List) string {
	var text strings.Builder
	for _, line := range lines {
		if c, isChoice := line.(*manifests.Choice); isChoice {
			line = m.terms.Add(&manifests.Choice{When: c.When, Then: m.joinLines(manifests.AsList(c.Then)), Else: m.joinLines(manifests.AsList(c.Else))})
		} else {
			line = m.wholeLine(manifests.TextAt(line))
		}
		text.WriteString(manifests.TextAt(line))
	}
	return text.String()
}

// wholeLine turns the choices of words inside a line into one choice between two lines, if they all have the same condition.
func (m merger) wholeLine(line string) string {
	var when manifests.Condition
	var then, otherwise strings.Builder
	for _, r := range line {
		c, isChoice := m.terms.Of(string(r)).(*manifests.Choice)
		if !isChoice || !m.isOfWords(c) {
			then.WriteRune(r)
			otherwise.WriteRune(r)
			continue
		}
		if when != nil && !reflect.DeepEqual(when, c.When) {
			return line
		}
		when = c.When
		then.WriteString(manifests.TextAt(c.Then))
		otherwise.WriteString(manifests.TextAt(c.Else))
	}
	if when == nil {
		return line
	}
	return m.terms.Add(&manifests.Choice{When: when, Then: m.wholeLine(then.String()), Else: m.wholeLine(otherwise.String())})
}

// isOfWords is false for a choice that has a name of its own: a switch as text, a key with its default, or the parent's full name.
func (m merger) isOfWords(c *manifests.Choice) bool {
	if c.Then == "true" && c.Else == "false" || c.Then == "false" && c.Else == "true" {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(c.When...), func(test manifests.Test) bool {
		return test.Key == nil || strings.Contains(manifests.TextAt(c.Then)+manifests.TextAt(c.Else), m.terms.Add(&manifests.Reference{Key: test.Key}))
	})
}

// variant is one of the values at a place, with the samples in which it gives what Helm does.
type variant struct {
	value    manifests.Value
	explains samples
}

// explained also has the samples in which a key has a plain word, where a variant refers to that key.
func explained(value manifests.Value, all []observation) samples {
	yes, _ := partition(all, func(o observation) bool {
		return o.value == value || fmt.Sprint(o.inputs.Evaluate(value)) == fmt.Sprint(o.inputs.Evaluate(o.value))
	})
	return samplesOf(yes)
}

// variantsOf returns few that explain all the observations together.
func variantsOf(all []observation) (needed []variant) {
	var candidates []variant
	seen := sets.New[string]()
	for _, o := range all {
		if signature := manifests.Signature(o.value); !seen.Has(signature) {
			seen.Insert(signature)
			candidates = append(candidates, variant{o.value, explained(o.value, all)})
		}
	}
	for rest := samplesOf(all); !rest.isEmpty(); {
		best := slices.MaxFunc(candidates, func(a, b variant) int { return cmp.Compare(a.explains.and(rest).count(), b.explains.and(rest).count()) })
		needed, rest = append(needed, best), rest.except(best.explains)
	}
	for i := 0; i < len(needed); i++ {
		if othersExplain(needed, i).count() == float64(len(all)) {
			needed, i = slices.Delete(needed, i, i+1), i-1
		}
	}
	return needed
}

func othersExplain(variants []variant, except int) samples {
	all := noSamples()
	for i, v := range variants {
		if i != except {
			all = all.or(v.explains)
		}
	}
	return all
}

// choose returns a chain of Choices, in which the variant with the simplest condition comes first.
func (m merger) choose(variants []variant, all []observation, wrap func(*manifests.Choice) manifests.Value) manifests.Value {
	const maxVariants = 16
	rest := samplesOf(all)
	best, bestCost, bestWhen := 0, math.MaxInt, manifests.Condition(nil)
	for i, v := range variants {
		if rest.except(v.explains).isEmpty() || len(variants) > maxVariants {
			return v.value
		}
		when := m.find(v.explains.and(rest).except(othersExplain(variants, i)), rest.except(v.explains))
		cost := 0
		for _, test := range slices.Concat(when...) {
			if cost += 2; test.IsNegated {
				cost++
			}
		}
		if m.hasRepeat(v.value) {
			cost += maxVariants
		}
		if when != nil && cost < bestCost {
			best, bestCost, bestWhen = i, cost, when
		}
	}
	if bestWhen == nil {
		return variants[0].value
	}
	_, others := partition(all, func(o observation) bool { return o.inputs.Holds(bestWhen) })
	c, remaining := &manifests.Choice{When: bestWhen, Then: variants[best].value}, slices.Delete(slices.Clone(variants), best, best+1)
	if slices.ContainsFunc(others, func(o observation) bool { return !m.hasRepeat(o.value) }) || len(others) == len(all) {
		c.Else = m.choose(remaining, others, wrap)
	} else {
		c.Else = m.mergeScalars(others) // That gives one loop for them all.
	}
	return wrap(c)
}

// A version or a word is one token, and so is each other character.
var token = regexp.MustCompile(`(?s)v?\d+(?:\.\d+)+|[[:alnum:]]+|.`)

// findCut returns a way to split each variant in two, at something that they all have, or nil.
func findCut(variants []variant) func(string) [2]string {
	tokens := make([][]string, len(variants))
	for i, v := range variants {
		tokens[i] = token.FindAllString(manifests.TextAt(v.value), -1)
	}
	first := tokens[0]
	inAll := func(has func([]string) bool) bool {
		return !slices.ContainsFunc(tokens, func(own []string) bool { return !has(own) })
	}
	for i := range first {
		if end := first[i:]; inAll(func(own []string) bool { return len(own) >= len(end) && slices.Equal(own[len(own)-len(end):], end) }) {
			suffix := strings.Join(end, "")
			return func(text string) [2]string { return [2]string{strings.TrimSuffix(text, suffix), suffix} }
		}
	}
	for i := len(first); i > 0; i-- {
		// The parent's name stays with what follows it, since together they are a name that other texts have too.
		prefix := strings.Join(first[:i], "")
		if inAll(func(own []string) bool { return len(own) >= i && slices.Equal(own[:i], first[:i]) }) &&
			!strings.HasSuffix(strings.TrimSuffix(prefix, "-"), manifests.ParentName) {
			return func(text string) [2]string { return [2]string{prefix, strings.TrimPrefix(text, prefix)} }
		}
	}
	for _, anchor := range first {
		isOnceIn := func(own []string) bool {
			return slices.Contains(own, anchor) && strings.Count(strings.Join(own, ""), anchor) == 1
		}
		if anchor != manifests.ParentName && anchor != "-" && inAll(isOnceIn) {
			return func(text string) [2]string {
				before, after, _ := strings.Cut(text, anchor)
				return [2]string{before, anchor + after}
			}
		}
	}
	return nil
}
