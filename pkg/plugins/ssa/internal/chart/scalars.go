package chart

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// mergeScalars returns the least that explains all the observations. Texts are split where they agree.
func (m merger) mergeScalars(all []observation) manifests.Value {
	isText := !slices.ContainsFunc(all, func(o observation) bool { return reflect.TypeOf(o.value).Kind() != reflect.String })
	if isText && slices.ContainsFunc(all, func(o observation) bool {
		return strings.Contains(strings.TrimSuffix(manifests.TextAt(o.value), "\n"), "\n")
	}) {
		return m.joinLines(m.mergeLists(each(all, linesOf)))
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

func linesOf(text manifests.Value) manifests.Value {
	lines := manifests.List{}
	for line := range strings.Lines(manifests.TextAt(text)) {
		lines = append(lines, line)
	}
	return lines
}

func (m merger) joinLines(lines manifests.List) string {
	var text strings.Builder
	for _, line := range lines {
		if c, isChoice := line.(*manifests.Choice); isChoice {
			line = m.terms.Add(&manifests.Choice{When: c.When, Then: m.joinLines(manifests.AsList(c.Then)), Else: m.joinLines(manifests.AsList(c.Else))})
		}
		text.WriteString(manifests.TextAt(line))
	}
	return text.String()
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
		if when != nil && cost < bestCost {
			best, bestCost, bestWhen = i, cost, when
		}
	}
	if bestWhen == nil {
		return variants[0].value
	}
	_, others := partition(all, func(o observation) bool { return o.inputs.Holds(bestWhen) })
	return wrap(&manifests.Choice{When: bestWhen, Then: variants[best].value, Else: m.choose(slices.Delete(slices.Clone(variants), best, best+1), others, wrap)})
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
