package chart

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// This file finds what a chart does to some texts, and to no mark.

// emptyAction is a template that gives nothing.
const emptyAction = "{{/**/}}"

var (
	tplCall        = regexp.MustCompile(`\btpl\b`)
	markWithAction = regexp.MustCompile(textMark.String() + `(\{\{)?`)
)

// findTemplates notes the keys that the chart runs as templates.
func (l *learner) findTemplates(s settings) {
	if !tplCall.MatchString(l.source.templates) {
		return
	}
	keys := slices.DeleteFunc(slices.Clone(l.keys), func(key *manifests.Key) bool {
		return key.Shape == manifests.Switch || key.Shape == manifests.Number || key.Enum != nil || cmp.Or(key.In, key).Limits.IsTemplate
	})
	for _, key := range l.templatesAmong(keys, s) {
		cmp.Or(key.In, key).Limits.IsTemplate = true
	}
}

// templatesAmong puts an action after each mark of some keys, and returns those from whose marks it is gone.
func (l *learner) templatesAmong(keys []*manifests.Key, s settings) (found []*manifests.Key) {
	marked := l.marking(s, keys)
	keys = slices.DeleteFunc(slices.Clone(keys), func(key *manifests.Key) bool { return !marked.states[key].isMarked })
	if _, err := l.renderSettings(marked); err != nil || len(keys) == 0 {
		return nil
	}
	marked.states = maps.Clone(marked.states)
	for _, key := range keys {
		value := manifests.MapTexts(marked.states[key].value, func(text string) string { return textMark.ReplaceAllString(text, "${0}"+emptyAction) })
		marked.states[key] = state{value, true}
	}
	r, err := l.renderSettings(marked)
	if err != nil && len(keys) > 1 { // Braces are not valid everywhere in YAML.
		return slices.Concat(l.templatesAmong(keys[:len(keys)/2], s), l.templatesAmong(keys[len(keys)/2:], s))
	}
	for _, o := range r.actual {
		for _, text := range markWithAction.FindAllString(manifests.Signature(o.Content), -1) {
			if parts := l.marks.in(text); parts != nil && !strings.HasSuffix(text, "{{") && slices.Contains(keys, parts[0].key.Root()) {
				found = append(found, parts[0].key.Root())
			}
		}
	}
	return found
}

// textLikeNumber is one that toYaml puts in quotes.
const textLikeNumber = "1.10"

// withQuotes returns a model that writes a key as YAML where it is a value in a file that the chart made with toYaml.
func (l *learner) withQuotes(model []*manifests.Object, plain []settings) []*manifests.Object {
	for _, key := range l.keys {
		// The field of a fraction is a text, and has to give a number.
		if !key.IsFreeText() || slices.ContainsFunc(append(slices.Clone(key.Examples), key.Default), isFraction) {
			continue
		}
		quoted, isChanged := l.asYAML(model, key)
		isBetter := func(s settings) bool {
			s = s.with(key, state{value: textLikeNumber})
			r, err := l.renderSettings(s)
			return err == nil && len(differences(r.actual, l.evaluate(quoted, l.inputs(s)))) < len(differences(r.actual, l.evaluate(model, l.inputs(s))))
		}
		if isChanged && slices.ContainsFunc(l.usesOf(key), isBetter) && l.firstWrong(quoted, plain) < 0 {
			model = quoted
		}
	}
	return model
}

func isFraction(value manifests.Value) bool {
	_, isFloat := value.(float64)
	return isFloat
}

func (l *learner) asYAML(model []*manifests.Object, key *manifests.Key) (changed []*manifests.Object, isChanged bool) {
	for _, o := range model {
		content := l.terms.Rewrite(o.Content, func(before string, r *manifests.Reference, after string) *manifests.Reference {
			isValue := (strings.HasSuffix(before, ": ") || strings.HasSuffix(before, "- ")) && (after == "" || after[0] == '\n')
			if r.Key != key || r.Format != manifests.Plain || !isValue {
				return r
			}
			isChanged = true
			line := before[strings.LastIndex(before, "\n")+1:]
			return &manifests.Reference{Key: key, Format: manifests.YAML, Indent: len(line) - len(strings.TrimLeft(line, " "))}
		})
		changed = append(changed, o.WithContent(manifests.AsMap(content)))
	}
	return changed, isChanged
}
