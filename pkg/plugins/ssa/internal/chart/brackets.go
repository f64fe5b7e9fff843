package chart

import (
	"regexp"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

var inBrackets = regexp.MustCompile(`^([<(\[]+ ?)` + manifests.BracketedWord + `( ?[>)\]]+)$`)

// tryOtherMark gives a key a mark that has the form of its values, and reports whether there is such a form left to try.
func (l *learner) tryOtherMark(key *manifests.Key) bool {
	return l.tryAsVersion(key) || l.tryInBrackets(key)
}

// tryInBrackets is for a key whose values all have the same brackets, as in << $TOKEN >>. The CRD then takes no value without them.
func (l *learner) tryInBrackets(key *manifests.Key) bool {
	if key.Shape != manifests.Text || key.Limits.Brackets != nil || key.In != nil {
		return false
	}
	var found []manifests.Brackets
	for _, value := range slices.DeleteFunc(append(slices.Clone(key.Examples), key.Default), manifests.IsEmpty) {
		match := inBrackets.FindStringSubmatch(manifests.TextAt(value))
		if match == nil {
			return false
		}
		found = append(found, manifests.Brackets{Open: match[1], Close: match[2]})
	}
	if len(slices.Compact(found)) != 1 {
		return false
	}
	key.Limits.Brackets = &found[0]
	l.facts[key].marked = []state{{l.marks.mark(key, nil), true}}
	return true
}
