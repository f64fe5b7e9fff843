package chart

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// A chart may compare a tag as a version. The builders then give what it does for the newest, and the CRD refuses one that is
// too old for that.

var (
	wholeVersion = regexp.MustCompile(`^(v?)(\d{1,4})\.(\d{1,4})\.(\d{1,4})$`)
	comparison   = regexp.MustCompile(`semverCompare\s+"([^"]*)"`)
	bound        = regexp.MustCompile(`(\d{1,4})(?:\.(\d{1,4}))?(?:\.(\d{1,4}))?`)
)

func versionOf(prefix string, numbers []string) manifests.Version {
	v := manifests.Version{Prefix: prefix}
	for i, number := range numbers {
		v.Numbers[i], _ = strconv.Atoi(number) // A bound may lack the last ones.
	}
	return v
}

// tryAsVersion gives a key a mark that is a version. It reports false if it has one, or if its values are no versions.
func (l *learner) tryAsVersion(key *manifests.Key) bool {
	if key.Shape != manifests.Text || key.Limits.Version != nil || key.In != nil || !strings.Contains(l.source.templates, "semver") {
		return false
	}
	values := slices.DeleteFunc(append(slices.Clone(key.Examples), key.Default), manifests.IsEmpty)
	if len(values) == 0 {
		values = append(values, l.source.appVersion)
	}
	var prefix string
	for _, value := range values {
		match := wholeVersion.FindStringSubmatch(manifests.TextAt(value))
		if match == nil {
			return false
		}
		prefix = match[1]
	}
	key.Limits.Version = &manifests.Version{Prefix: prefix}
	l.facts[key].marked = []state{{l.marks.mark(key, nil), true}}
	return true
}

// findOldestVersions tries the versions on both sides of each bound in the templates, from the newest down, until the model is wrong.
// It returns a fault for a key with which that is so for the newest.
func (l *learner) findOldestVersions(model []*manifests.Object, covering []settings) (faults []error) {
	for _, key := range l.keys {
		if key.Limits.Version == nil {
			continue
		}
		for i, version := range l.versionsToTry(key) {
			isRight := inParallel(covering, func(s settings) bool {
				return l.isRight(model, s.with(key, state{value: version.String()}))
			})
			if slices.Contains(isRight, false) && i == 0 {
				faults = append(faults, &manifests.KeyError{Key: key, Reason: "the chart has another branch for newer versions than yours"})
			}
			if slices.Contains(isRight, false) {
				break
			}
			key.Limits.Version = &version
		}
	}
	return faults
}

func (l *learner) versionsToTry(key *manifests.Key) []manifests.Version {
	prefix := key.Limits.Version.Prefix
	all := []manifests.Version{{Prefix: prefix}}
	for _, value := range l.plainValues(key) {
		if match := wholeVersion.FindStringSubmatch(manifests.TextAt(value)); match != nil {
			all = append(all, versionOf(prefix, match[2:]))
		}
	}
	for line := range strings.Lines(l.source.templates) {
		match := comparison.FindStringSubmatch(line)
		if match == nil || strings.Contains(line, "KubeVersion") || strings.Contains(line, "kubeVersion") {
			continue
		}
		for _, numbers := range bound.FindAllStringSubmatch(match[1], -1) {
			at := versionOf(prefix, numbers[1:])
			above := at
			above.Numbers[2]++
			all = append(all, at, above)
		}
	}
	slices.SortFunc(all, func(a, b manifests.Version) int { return slices.Compare(b.Numbers[:], a.Numbers[:]) })
	return slices.Compact(all)
}
