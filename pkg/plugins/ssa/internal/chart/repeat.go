package chart

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// anchor is a round that each loop up to a mark has, as has the next one. Few charts have both numbers for another reason.
const anchor = 137

// loop is a place in a text where a template wrote the same several times.
type loop struct {
	before, after string
	// head runs from the first thing in a round that varies to the last, and gap from there to the next round's head.
	head, gap string
}

// replaced splits the gap into the end of a body, the separator and the start of a body, by what stands around the loop.
// It returns the whole text, with a term in the loop's place.
func (l loop) replaced(repeat manifests.Repeat, a abstraction) string {
	end := commonPrefix(l.gap, l.after)
	if line, rest, hasBreak := strings.Cut(end, "\n"); hasBreak && strings.HasSuffix(l.before, rest+l.gap[len(end):]) {
		end = line + "\n"
	}
	start := commonSuffix(l.gap[len(end):], l.before)
	repeat.Body, repeat.Separator = a.ofText(start+l.head+end), l.gap[len(end):len(l.gap)-len(start)]
	return strings.TrimSuffix(l.before, start) + a.terms.Add(&repeat) + strings.TrimPrefix(l.after, end)
}

// withItemLoops replaces each part of a text that a template wrote for each item of a collection.
func (a abstraction) withItemLoops(text string, collection *marked) string {
	for {
		l, isFound := a.firstItemLoop(text, collection)
		if !isFound {
			return text
		}
		text = l.replaced(manifests.Repeat{Over: collection.key}, a.inside(collection))
	}
}

func (a abstraction) firstItemLoop(text string, collection *marked) (_ loop, isFound bool) {
	var firsts, seconds [][]int // These are the spans of the marks of each item.
	for _, span := range markPattern.FindAllStringIndex(text, -1) {
		isFirst, isSecond := a.repeats(text[span[0]:span[1]], collection)
		if isFirst && seconds == nil {
			firsts = append(firsts, span)
		} else if isSecond && len(seconds) < len(firsts) {
			seconds = append(seconds, span)
		}
	}
	if firsts == nil || len(seconds) != len(firsts) {
		return loop{}, false
	}
	last := len(firsts) - 1
	l := loop{
		before: text[:firsts[0][0]], head: text[firsts[0][0]:firsts[last][1]],
		gap: text[firsts[last][1]:seconds[0][0]], after: text[seconds[last][1]:],
	}
	return l, withoutMarks(l.head) == withoutMarks(text[seconds[0][0]:seconds[last][1]])
}

// withCountLoops replaces each part of a text that a template wrote by counting up to a mark, such as a list of peers.
func (a abstraction) withCountLoops(text string) string {
	for {
		l, repeat := a.firstCountLoop(text)
		if repeat.To == nil {
			return text
		}
		text = l.replaced(repeat, a)
	}
}

func (a abstraction) firstCountLoop(text string) (loop, manifests.Repeat) {
	start := indexOfNumber(text, anchor)
	if start < 0 {
		return loop{}, manifests.Repeat{}
	}
	length := indexOfNumber(text[start:], anchor+1)
	if length < 0 {
		return loop{}, manifests.Repeat{}
	}
	cycle := replaceNumber(text[start:start+length], strconv.Itoa(anchor), manifests.Counter)
	head := cycle[:strings.LastIndex(cycle, manifests.Counter)+len(manifests.Counter)]

	first, last := anchor, anchor
	before, after := text[:start], text[start:]
	for first > 0 && strings.HasSuffix(before, round(cycle, first-1)) {
		first--
		before = strings.TrimSuffix(before, round(cycle, first))
	}
	for strings.HasPrefix(after, round(cycle, last)+round(head, last+1)) {
		after = strings.TrimPrefix(after, round(cycle, last))
		last++
	}
	after = strings.TrimPrefix(after, round(head, last))

	count := a.marks.in(int64(last + 1))
	if count == nil || count[0].key.Shape != manifests.Number || !a.isInReach(count[0]) {
		return loop{}, manifests.Repeat{}
	}
	l := loop{before: before, head: head, gap: cycle[len(head):], after: after}
	return l, manifests.Repeat{From: int64(first), To: count[0].reference()}
}

func round(text string, number int) string {
	return strings.ReplaceAll(text, manifests.Counter, strconv.Itoa(number))
}

// indexOfNumber finds no number that is part of a longer one.
func indexOfNumber(text string, number int) int {
	digits := strconv.Itoa(number)
	if !strings.Contains(text, digits) {
		return -1
	}
	for _, span := range numberPattern.FindAllStringIndex(text, -1) {
		if text[span[0]:span[1]] == digits {
			return span[0]
		}
	}
	return -1
}

func replaceNumber(text, number, by string) string {
	return numberPattern.ReplaceAllStringFunc(text, func(other string) string {
		if other == number {
			return by
		}
		return other
	})
}

// commonPrefix and commonSuffix cut no word.
func commonPrefix(short, long string) string {
	length := 0
	for _, next := range token.FindAllString(short, -1) {
		if !strings.HasPrefix(long[length:], next) {
			break
		}
		length += len(next)
	}
	return short[:length]
}

func commonSuffix(short, long string) string {
	for _, span := range token.FindAllStringIndex(short, -1) {
		if strings.HasSuffix(long, short[span[0]:]) {
			return short[span[0]:]
		}
	}
	return ""
}

// withKnownRepeats finds, in texts that were rendered without marks, the loops that other texts have shown.
func (m merger) withKnownRepeats(all []observation) []observation {
	var known []string
	for _, o := range all {
		for _, r := range manifests.TextAt(o.value) {
			if m.hasRepeat(string(r)) && !slices.Contains(known, string(r)) {
				known = append(known, string(r))
			}
		}
	}
	all = slices.Clone(all)
	for i, o := range all {
		for _, term := range known {
			text := manifests.TextAt(all[i].value)
			if m.hasRepeat(text) {
				break
			}
			if written := m.unrolled(m.terms.Of(term).(*manifests.Repeat), o.inputs); written != "" {
				all[i] = o.with(strings.Replace(text, written, term, 1))
			}
		}
	}
	return all
}

// unrolled returns the rounds of a loop, with the terms that do not depend on the round.
func (m merger) unrolled(repeat *manifests.Repeat, inputs *manifests.Inputs) string {
	var rounds []string
	if repeat.Over == nil {
		to, _ := inputs.Evaluate(repeat.To).(int64)
		for i := repeat.From; i < to; i++ {
			rounds = append(rounds, round(repeat.Body, int(i)))
		}
		return strings.Join(rounds, repeat.Separator)
	}
	for _, item := range inputs.Items(repeat.Over) {
		var text strings.Builder
		for _, r := range repeat.Body {
			if m.terms.ReadsItems(string(r)) {
				text.WriteString(item.Text(string(r)))
			} else {
				text.WriteRune(r)
			}
		}
		rounds = append(rounds, text.String())
	}
	return strings.Join(rounds, repeat.Separator)
}

func (m merger) hasRepeat(value manifests.Value) bool {
	return strings.ContainsFunc(manifests.TextAt(value), func(r rune) bool {
		_, isRepeat := m.terms.Of(string(r)).(*manifests.Repeat)
		return isRepeat
	})
}

// mergeRepeats returns nothing unless all the texts are loops that differ only in their bodies.
func (m merger) mergeRepeats(all []observation) string {
	repeatOf := func(value manifests.Value) *manifests.Repeat {
		repeat, _ := m.terms.Of(manifests.TextAt(value)).(*manifests.Repeat)
		return repeat
	}
	var repeat manifests.Repeat
	var bodies []observation
	for i, o := range all {
		own := repeatOf(o.value)
		if own == nil {
			return ""
		} else if i == 0 {
			repeat = *own
		}
		repeat.Body = own.Body
		if !reflect.DeepEqual(repeat, *own) {
			return ""
		}
		if own.Over == nil {
			bodies = append(bodies, o.with(own.Body))
		} else if items := o.inputs.Items(own.Over); items != nil {
			bodies = append(bodies, observation{o.sample, items[0], own.Body})
		}
	}
	if repeat.Over != nil {
		m.conditions = m.with(testsOf(repeat.Over.Item, nil), bodies)
	}
	if bodies != nil {
		repeat.Body = manifests.TextAt(m.mergeScalars(bodies))
	}
	return m.terms.Add(&repeat)
}

// maxCount bounds a number that a builder counts up to, so that no spec can exhaust the operator's memory.
const maxCount = 1000

// limitCounts returns a fault for a count that the CRD cannot limit.
func limitCounts(set *manifests.Set) (faults []error) {
	for _, o := range set.Objects {
		set.Terms.Visit(o.Content, nil, func(_ manifests.Path, value manifests.Value) {
			repeat, isRepeat := value.(*manifests.Repeat)
			if !isRepeat || repeat.To == nil {
				return
			}
			key := repeat.To.Key
			if key.In != nil || key.Parent != nil && key.Parent.IsCollection() {
				faults = append(faults, &manifests.KeyError{Key: key, Reason: "the chart counts up to a number in it, which the CRD cannot limit"})
			}
			key.Limits.Minimum, key.Limits.Maximum = new(int64(0)), new(int64(maxCount))
		})
	}
	return faults
}
