package chart

import (
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// A chart may treat a value otherwise than a mark: it may lower its case, cut it short, or compare it with a large number.
// This file finds such values, so that the CRD refuses them. Its settings are marked, and together reach all parts of the chart.

const (
	// Each of these may stand inside a word of YAML without quotes. A stands for any capital.
	oddCharacters = "A+_./:@=, <&"
	longText      = 256
)

// limitTexts finds the characters that a chart changes in a key, and the length at which it cuts it.
func (l *learner) limitTexts(model []*manifests.Object, s settings) {
	keys := slices.DeleteFunc(fieldsOf(l.keys), func(key *manifests.Key) bool {
		return !s.states[key].isMarked || !isWholeMark(manifests.TextAt(s.states[key].value))
	})
	isWrong := func(some []*manifests.Key, middle func(*manifests.Key) string) bool {
		odd := s
		for _, key := range some {
			odd = odd.with(key, state{value: "z" + middle(key) + "z"})
		}
		return !l.isRight(model, odd)
	}
	among := func(middle func(*manifests.Key) string) []*manifests.Key {
		fails := func(some []*manifests.Key) bool { return isWrong(some, middle) }
		if len(keys) == 0 || !fails(keys) {
			return nil
		}
		return culprits(keys, fails)
	}
	isWrongWith := func(key *manifests.Key, middle string) bool {
		return isWrong([]*manifests.Key{key}, func(*manifests.Key) string { return middle })
	}

	for _, key := range among(allowedCharacters) {
		for _, character := range allowedCharacters(key) {
			if isWrongWith(key, string(character)) {
				key.Limits.Forbidden += string(character)
			}
		}
	}
	for _, key := range among(func(key *manifests.Key) string { return strings.Repeat("z", maxLengthOf(key)-len("zz")) }) {
		firstWrong := sort.Search(maxLengthOf(key), func(length int) bool { return isWrongWith(key, strings.Repeat("z", length)) })
		if firstWrong < maxLengthOf(key) {
			key.Limits.MaxLength = new(int64(firstWrong + len("z")))
		}
	}
}

func isWholeMark(text string) bool { return text != "" && textMark.FindString(text) == text }

func allowedCharacters(key *manifests.Key) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(key.Limits.Forbidden, r) {
			return -1
		}
		return r
	}, oddCharacters)
}

func maxLengthOf(key *manifests.Key) int {
	if key.Limits.MaxLength == nil {
		return longText
	}
	return max(int(*key.Limits.MaxLength), len("zz"))
}

// limitNegativeNumbers finds the keys for which the chart asks whether they are above zero, where the model asks whether they are zero.
func (l *learner) limitNegativeNumbers(model []*manifests.Object, s settings) {
	isNegative := func(value manifests.Value) bool {
		number, _ := value.(int64)
		return number < 0
	}
	keys := slices.DeleteFunc(fieldsOf(l.keys), func(key *manifests.Key) bool {
		isKnown := key.Limits.Minimum != nil || isNegative(key.Default) || slices.ContainsFunc(key.Examples, isNegative)
		return key.Shape != manifests.Number || isKnown || !s.states[key].isMarked
	})
	isCovered := inParallel(keys, func(key *manifests.Key) bool { return l.isCovered(model, s.with(key, state{value: int64(-1)})) })
	for i, key := range keys {
		if !isCovered[i] {
			key.Limits.Minimum = new(int64(0))
		}
	}
}

// limitNumbers tries each number that a template names beside a key, and its neighbours. The first with which the model is wrong,
// or the chart fails, is past the key's maximum. It returns a fault if a file needs more than that.
func (l *learner) limitNumbers(model []*manifests.Object, s settings) (faults []error) {
	for _, key := range l.keys {
		if key.Shape != manifests.Number || !s.states[key].isMarked {
			continue
		}
		for _, number := range l.numbersBeside(key) {
			if key.Limits.Maximum != nil && number > *key.Limits.Maximum {
				break
			}
			other := s.with(key, state{value: number})
			if l.isCovered(model, other) {
				continue
			}
			isNeeded := slices.ContainsFunc(append(slices.Clone(key.Examples), key.Default), func(value manifests.Value) bool {
				own, _ := value.(int64)
				return own >= number
			})
			if isNeeded && l.checkOf(other) != "" { // The chart asks for more than this.
				continue
			}
			key.Limits.Maximum = new(number - 1)
			if isNeeded || key.In != nil {
				faults = append(faults, &manifests.KeyError{Key: key, Reason: notUnderstood})
			}
		}
	}
	return faults
}

// numbersBeside leaves out the small numbers, which are tried anyway, and those that Helm prints with an exponent.
func (l *learner) numbersBeside(key *manifests.Key) (numbers []int64) {
	const smallest, largest = 3, 999_998
	names := regexp.MustCompile(`\.` + regexp.QuoteMeta(key.Path.Field(0)) + `\b`)
	for _, code := range l.source.actions {
		if !names.MatchString(code) {
			continue
		}
		for _, digits := range numberPattern.FindAllString(indentation.ReplaceAllString(code, ""), -1) {
			if number, _ := strconv.ParseInt(digits, 10, 64); smallest <= number && number <= largest {
				numbers = append(numbers, number, number+1)
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

var indentation = regexp.MustCompile(`(?:indent|int) ?\d+`)
