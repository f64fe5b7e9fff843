package chart

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// A value may reach a comparison through variables and helpers. So each text that the templates look for is tried in each key that
// it could be looked for in, and the CRD refuses those with which the model is wrong.

var (
	quotedText = regexp.MustCompile(`(?:(\w+)\s+)?"((?:[^"\\]|\\.)*)"`)
	plainText  = regexp.MustCompile(`^[^\s\\{]+$`)
	// The results of helpers are compared with these, and YAML takes them for no text. A percent sign is that of a format.
	notAValue   = regexp.MustCompile(`^(?:true|false|null|\d+)$|%`)
	equalityUse = regexp.MustCompile(`\b(?:eq|ne|has|hasKey|get|omit|pick|without)\b`)
	directRead  = regexp.MustCompile(`[$\w.]*\.(?:Values|Capabilities|Release|Chart|Template|Files)\b[\w.]*`)
	otherRead   = regexp.MustCompile(`[$.]|\binclude\b`)

	positionsOf = map[string][]manifests.Position{
		"hasPrefix": {manifests.Start}, "trimPrefix": {manifests.Start}, "hasSuffix": {manifests.End}, "trimSuffix": {manifests.End},
		"trimAll": {manifests.Start, manifests.End}, "contains": {manifests.Inside}, "replace": {manifests.Inside},
		"split": {manifests.Inside}, "splitList": {manifests.Inside},
	}
)

// textsLookedFor returns those of one action.
func textsLookedFor(code string) (texts []manifests.Exclusion) {
	for _, match := range quotedText.FindAllStringSubmatch(code, -1) {
		function, text := match[1], match[2]
		positions := positionsOf[function]
		if strings.Contains(strings.ToLower(function), "regex") {
			start := startOfPattern(text)
			text, positions = start.Text, []manifests.Position{start.At}
		}
		if positions == nil && function != "include" && equalityUse.MatchString(quotedText.ReplaceAllString(code, "$1 ")) {
			positions = []manifests.Position{manifests.Whole}
		}
		for _, at := range positions {
			if plainText.MatchString(text) && (at != manifests.Whole || !notAValue.MatchString(text)) {
				texts = append(texts, manifests.Exclusion{Text: text, At: at})
			}
		}
	}
	return texts
}

// startOfPattern returns the text with which each match of a regular expression starts. That may be empty.
func startOfPattern(quoted string) manifests.Exclusion {
	text, _ := strconv.Unquote(`"` + quoted + `"`) // Helm has parsed it in the same way.
	text, isAnchored := strings.CutPrefix(text, "^")
	start := manifests.Exclusion{At: manifests.Inside}
	if isAnchored {
		start.At = manifests.Start
	}
	if pattern, err := regexp.Compile(text); err == nil {
		start.Text, _ = pattern.LiteralPrefix()
	}
	return start
}

// namesBeside returns, for each map that is merged into another, the names that the other has already.
// The model lets the key's entry win, and the chart may not.
func (l *learner) namesBeside(model []*manifests.Object) map[*manifests.Key][]manifests.Exclusion {
	found := map[*manifests.Key][]manifests.Exclusion{}
	for _, o := range model {
		l.terms.Visit(o.Content, nil, func(_ manifests.Path, value manifests.Value) {
			fields := manifests.AsMap(value)
			for _, key := range l.keys {
				if fields[manifests.EachName(key)] == nil {
					continue
				}
				for _, name := range sortedNames(fields) {
					isFixed := !manifests.IsEachName(name) && !strings.ContainsFunc(name, manifests.IsTerm)
					if isFixed && name != manifests.ChecksumAnnotation {
						found[key] = append(found[key], manifests.Exclusion{Text: name})
					}
				}
			}
		})
	}
	return found
}

// textsToTry returns what the templates may look for in each key.
func (l *learner) textsToTry(model []*manifests.Object) map[*manifests.Key][]manifests.Exclusion {
	var anywhere []manifests.Exclusion
	own := l.namesBeside(model)
	for _, code := range l.source.actions {
		texts := textsLookedFor(code)
		if texts == nil {
			continue
		}
		if otherRead.MatchString(directRead.ReplaceAllString(quotedText.ReplaceAllString(code, "$1 "), "")) {
			anywhere = append(anywhere, texts...)
			continue
		}
		for _, key := range l.keys {
			if strings.Contains(code, "."+key.Path.Field(0)) {
				own[key] = append(own[key], texts...)
			}
		}
	}
	all := map[*manifests.Key][]manifests.Exclusion{}
	for _, key := range fieldsOf(l.keys) {
		if slices.ContainsFunc(append(slices.Clone(key.Examples), key.Default), isNumberOrPercentage) {
			own[key] = append(own[key], zero)
		}
		for _, text := range slices.Concat(anywhere, own[key]) {
			if canHave(key, text) && !slices.Contains(all[key], text) {
				all[key] = append(all[key], text)
			}
		}
	}
	return all
}

// zero is for a key that takes a number or a text. A template takes that number for none.
var zero = manifests.Exclusion{Text: "0"}

func isNumberOrPercentage(value manifests.Value) bool {
	_, isNumber := value.(int64)
	return isNumber || strings.HasSuffix(manifests.TextAt(value), "%")
}

func canHave(key *manifests.Key, text manifests.Exclusion) bool {
	if key.IsCollection() {
		return key.Item.Shape == manifests.Text && key.Entries == nil && text.At == manifests.Whole
	}
	return key.IsFreeText() && !key.IsSecret && (!hasLines(key) || text.At == manifests.Inside)
}

// withText returns a key's marked state with a text put in.
func withText(marked state, text manifests.Exclusion) state {
	switch value := marked.value.(type) {
	case manifests.List:
		return state{append(slices.Clone(value), text.Text), true}
	case manifests.Map:
		entries := maps.Clone(value)
		entries[text.Text] = value[sortedNames(value)[0]]
		return state{entries, true}
	case string:
		if strings.Contains(value, "\n") { // What the chart does with the lines is not in question.
			return state{value: "z" + text.Text + value}
		}
	}
	if text == zero {
		return state{value: int64(0)}
	}
	return state{value: map[manifests.Position]string{
		manifests.Whole: text.Text, manifests.Start: text.Text + "z", manifests.End: "z" + text.Text, manifests.Inside: "z" + text.Text + "z",
	}[text.At]}
}

// excludeTexts tries one text in each key at once, and looks closer only if that goes wrong.
func (l *learner) excludeTexts(model []*manifests.Object, s settings, texts map[*manifests.Key][]manifests.Exclusion) {
	type round map[*manifests.Key]manifests.Exclusion
	var rounds []round
	for _, key := range l.keys {
		for i, text := range texts[key] {
			if i == len(rounds) {
				rounds = append(rounds, round{})
			}
			isRefused := strings.ContainsAny(text.Text, key.Limits.Forbidden) || slices.Contains(key.Limits.Exclusions, text)
			if s.states[key].isMarked && !isRefused {
				rounds[i][key] = text
			}
		}
	}
	found := inParallel(rounds, func(r round) []*manifests.Key {
		with := func(some ...*manifests.Key) settings {
			odd := s
			for _, key := range some {
				odd = odd.with(key, withText(s.states[key], r[key]))
			}
			return odd
		}
		// One key that breaks the YAML must not hide the others.
		goesWrong := func(some []*manifests.Key) bool { return l.fails(with(some...)) || !l.isRight(model, with(some...)) }
		keys := slices.DeleteFunc(slices.Clone(l.keys), func(key *manifests.Key) bool { return r[key].Text == "" })
		if len(keys) == 0 || !goesWrong(keys) {
			return nil
		}
		return slices.DeleteFunc(culprits(keys, goesWrong), func(key *manifests.Key) bool { return l.isCovered(model, with(key)) })
	})
	for i, keys := range found {
		for _, key := range keys {
			key.Limits.Exclusions = append(key.Limits.Exclusions, rounds[i][key])
		}
	}
}

// limitLists notes the lists from which the chart drops repeated items. It returns a fault for each that the chart sorts.
func (l *learner) limitLists(model []*manifests.Object, s settings) (faults []error) {
	for _, key := range fieldsOf(l.keys) {
		if key.Shape != manifests.Sequence || key.Item.Shape != manifests.Text || !s.states[key].isMarked {
			continue
		}
		if !l.isRight(model, s.with(key, state{value: manifests.List{"zb", "za"}})) {
			faults = append(faults, &manifests.KeyError{Key: key, Reason: notUnderstood})
		} else if !l.isRight(model, s.with(key, state{value: manifests.List{"za", "za"}})) {
			key.Limits.HasUniqueItems = true
		}
	}
	return faults
}

// isExcluded reports whether the limits that were found by trying refuse a value.
func isExcluded(value manifests.Value, limits manifests.Limits) bool {
	text := manifests.TextAt(value)
	forbidden := strings.Replace(limits.Forbidden, "A", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1)
	if strings.ContainsAny(text, forbidden) || limits.MaxLength != nil && int64(len(text)) > *limits.MaxLength {
		return true
	}
	return slices.ContainsFunc(limits.Exclusions, func(e manifests.Exclusion) bool {
		switch e.At {
		case manifests.Start:
			return strings.HasPrefix(text, e.Text)
		case manifests.End:
			return strings.HasSuffix(text, e.Text)
		case manifests.Inside:
			return strings.Contains(text, e.Text)
		default:
			isItem := slices.Contains(manifests.AsList(value), manifests.Value(e.Text)) || manifests.AsMap(value)[e.Text] != nil
			return isItem || fmt.Sprint(value) == e.Text
		}
	})
}
