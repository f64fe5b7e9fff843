package chart

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// A chart may keep the last newline of a text, drop it, or add one. A mark that ends with a newline cannot show that one is added,
// and a mark without one cannot show the other two.

// chooseLastNewline gives a key the mark from which the model is right for texts with a last newline and without.
func (l *learner) chooseLastNewline(key *manifests.Key) {
	if !hasLines(key) {
		return
	}
	own := l.facts[key].marked[0]
	l.marks.flipLastNewline(key)
	flipped := state{l.marks.mark(key, nil), true}
	if !l.explains(key, own, flipped) && l.explains(key, flipped, own) {
		l.facts[key].marked[0] = flipped
		return
	}
	l.marks.flipLastNewline(key)
}

// explains reports whether a model from one mark of a key is right for another.
func (l *learner) explains(key *manifests.Key, mark, other state) bool {
	return !slices.ContainsFunc(l.usesOf(key), func(s settings) bool {
		model := l.model([]example{{s.with(key, mark), -1, nil}})
		return !l.isRight(model, s.with(key, state{value: other.value}))
	})
}

// hasLines reports whether a values file has a text of several lines for a key, or for a part of its items.
func hasLines(key *manifests.Key) bool {
	if key.Item != nil {
		return hasLines(key.Item)
	}
	return hasExample(key, strings.Contains, "\n") || slices.ContainsFunc(key.Fields, hasLines)
}

// noteLastNewlines names the keys for which neither mark has served, since the chart treats the newline in several ways.
func (l *learner) noteLastNewlines(set *manifests.Set) {
	for _, key := range set.Keys {
		if !hasLines(key) {
			continue
		}
		isWrong := func(s settings) bool {
			flipped := manifests.MapTexts(s.given(key), flipLastNewline)
			return !l.isRight(set.Objects, s.with(key, state{value: flipped}))
		}
		if slices.ContainsFunc(l.usesOf(key), isWrong) {
			set.Notes = append(set.Notes, fmt.Sprintf("If a text in %s ends otherwise than in your files, the builders may differ from Helm by a last newline", key))
		}
	}
}

// flipLastNewline leaves a text without any newline as it is.
func flipLastNewline(text string) string {
	if rest, hasNewline := strings.CutSuffix(text, "\n"); hasNewline || !strings.Contains(text, "\n") {
		return rest
	}
	return text + "\n"
}
