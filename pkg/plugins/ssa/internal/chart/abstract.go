package chart

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// abstraction turns the marks in a rendering into references to their keys.
type abstraction struct {
	marks *marks
	terms *manifests.Terms
	// values are those that the chart was rendered with.
	values manifests.Map
	// open are the collections whose loop it is in.
	open []*marked
}

// isInReach reports whether code here could read a part, since it is inside the loop over each collection above that.
func (a abstraction) isInReach(part *marked) bool {
	for ; part.parent != nil; part = part.parent {
		if part.parent.key.IsCollection() && (part.position != 0 || !slices.Contains(a.open, part.parent)) {
			return false
		}
	}
	return true
}

// composites returns the collections and groups in reach of which a value has some mark, outer ones first.
func (a abstraction) composites(value manifests.Value) (all []*marked) {
	for _, part := range a.marks.in(value) {
		at := len(all)
		for part = part.parent; part != nil; part = part.parent {
			if a.isInReach(part) && !slices.Contains(a.open, part) && !slices.Contains(all, part) {
				all = slices.Insert(all, at, part)
			}
		}
	}
	return all
}

// valueOf returns what the chart had for a part. In a map with entries, that is more than its marks.
func (a abstraction) valueOf(part *marked) manifests.Value {
	if part.key.Entries == nil {
		return part.value
	}
	return merged(manifests.AsMap(part.key.Default), manifests.AsMap(lookUp(a.values, part.key.Path)))
}

// ofObject returns nil for an object that a loop made of its second item.
func (a abstraction) ofObject(o *manifests.Object) *manifests.Object {
	for _, composite := range a.composites(o.Name()) {
		isFirst, isSecond := a.repeats(o.Name(), composite)
		if isSecond {
			return nil
		} else if isFirst && composite.key.IsCollection() {
			abstract := o.WithContent(a.inside(composite).ofMap(o.Content))
			abstract.Each = composite.key
			return abstract
		}
	}
	return o.WithContent(a.ofMap(o.Content))
}

func (a abstraction) of(value manifests.Value) manifests.Value {
	switch value := value.(type) {
	case manifests.Map:
		return a.ofMap(value)
	case manifests.List:
		return a.ofList(value)
	case string:
		return a.ofText(value)
	case int64:
		if parts := a.marks.in(value); parts != nil && parts[0].value == value && a.isInReach(parts[0]) {
			return parts[0].reference()
		}
	}
	return value
}

// repeats reports whether something is what a loop makes of its first item alone, and whether of its second.
func (a abstraction) repeats(value manifests.Value, collection *marked) (isFirst, isSecond bool) {
	var has [2]bool
	for _, part := range a.marks.in(value) {
		if position := part.positionIn(collection); position >= 0 {
			has[position] = true
		}
	}
	return has[0] && !has[1], has[1] && !has[0]
}

func (a abstraction) inside(collection *marked) abstraction {
	a.open = append(slices.Clone(a.open), collection)
	return a
}

func (a abstraction) ofMap(fields manifests.Map) manifests.Map {
	result, rest := manifests.Map{}, maps.Clone(fields)
	for _, composite := range a.composites(fields) {
		own := manifests.AsMap(a.valueOf(composite))
		if own != nil && !slices.ContainsFunc(sortedNames(own), func(name string) bool { return !reflect.DeepEqual(own[name], rest[name]) }) {
			result[manifests.EachName(composite.key)] = &manifests.Each{Of: composite.key}
			maps.DeleteFunc(rest, func(name string, _ manifests.Value) bool { return own[name] != nil })
		}
		body := manifests.Map{}
		for _, name := range sortedNames(rest) {
			// An entry of a loop has the item in its name, or else each would overwrite the one before.
			if isFirst, isSecond := a.repeats(name, composite); composite.key.IsCollection() && (isFirst || isSecond) {
				if isFirst {
					body[name] = rest[name]
				}
				delete(rest, name)
			}
		}
		if len(body) > 0 {
			result[manifests.EachName(composite.key)] = &manifests.Each{Of: composite.key, Body: a.inside(composite).ofMap(body)}
		}
	}
	for name, value := range rest {
		result[a.ofText(name)] = a.of(value)
	}
	return result
}

func (a abstraction) ofList(items manifests.List) (result manifests.List) {
	result = manifests.List{}
	for len(items) > 0 {
		item, length := a.firstItem(items)
		result, items = append(result, item), items[length:]
	}
	return result
}

// firstItem returns what a list starts with, and how many of its items that stands for.
func (a abstraction) firstItem(items manifests.List) (manifests.Value, int) {
	for _, composite := range a.composites(items[0]) {
		if own := manifests.AsList(composite.value); own != nil && len(own) <= len(items) && reflect.DeepEqual(own, items[:len(own)]) {
			return &manifests.Each{Of: composite.key}, len(own)
		}
	}
	// A body may start with an item that has no mark, such as a flag before its value.
	const maxBody = 8
	for length := 1; length <= min(maxBody, len(items)/2); length++ {
		for _, composite := range a.composites(items[:length]) {
			isFirst, _ := a.repeats(items[:length], composite)
			_, isSecond := a.repeats(items[length:2*length], composite)
			if composite.key.IsCollection() && isFirst && isSecond && withoutMarks(items[:length]) == withoutMarks(items[length:2*length]) {
				return &manifests.Each{Of: composite.key, Body: a.inside(composite).ofList(items[:length])}, 2 * length
			}
		}
	}
	return a.of(items[0]), 1
}

func withoutMarks(value manifests.Value) string {
	return markPattern.ReplaceAllString(manifests.Signature(value), "")
}

func (a abstraction) ofText(text string) string {
	text = a.withCountLoops(text)
	parts := a.marks.in(text)
	for _, composite := range a.composites(text) {
		text = a.withFormats(text, composite, manifests.JSON, manifests.YAML, manifests.Joined)
		if composite.key.IsCollection() {
			text = a.withItemLoops(text, composite)
		}
	}
	for _, part := range parts {
		switch own := fmt.Sprint(part.value); {
		case !a.isInReach(part) || part.value == nil:
		case strings.Contains(own, "\n") && text != own:
			text = a.withFormats(a.withLastNewline(text, part), part, manifests.Lines)
		case part.key.Limits.Version != nil:
			major := &manifests.Reference{Key: part.key, Format: manifests.Major}
			text = strings.ReplaceAll(text, own, a.terms.Add(part.reference()))
			text = replaceNumber(text, major.Write(own), a.terms.Add(major))
		case part.key.Limits.Brackets != nil:
			inner := &manifests.Reference{Key: part.key, Format: manifests.Inner}
			text = strings.ReplaceAll(text, own, a.terms.Add(part.reference()))
			text = strings.ReplaceAll(text, inner.Write(own), a.terms.Add(inner))
		case part.key.Shape == manifests.Text:
			text = strings.ReplaceAll(text, own, a.terms.Add(&manifests.Reference{Key: part.key}))
		default:
			text = replaceNumber(text, own, a.terms.Add(part.reference()))
		}
	}
	return text
}

// maxIndent is how deep a value is looked for in a file.
const maxIndent = 16

// withLastNewline replaces each place in a text at which a value's last newline has left an empty line.
func (a abstraction) withLastNewline(text string, part *marked) string {
	if !strings.HasSuffix(manifests.TextAt(part.value), "\n") {
		return text
	}
	for indent := range maxIndent + 1 {
		reference := &manifests.Reference{Key: part.key, Format: manifests.LinesWithEnd, Indent: indent}
		if written := reference.Write(part.value) + "\n"; strings.Contains(text, written) {
			text = strings.ReplaceAll(text, written, a.terms.Add(reference)+"\n")
		}
	}
	return text
}

// withFormats replaces each place in a text at which a whole value is written.
func (a abstraction) withFormats(text string, part *marked, formats ...manifests.Format) string {
	for _, format := range formats {
		references := []*manifests.Reference{{Key: part.key, Format: format}}
		for indent := 1; indent <= maxIndent && (format == manifests.YAML || format == manifests.Lines); indent++ {
			references = append(references, &manifests.Reference{Key: part.key, Format: format, Indent: indent})
		}
		if format == manifests.Joined {
			if references = nil; part.key.Shape == manifests.Sequence && part.key.Item.Shape == manifests.Text {
				for _, separator := range []string{",", ", ", " ", ";", ":", "|"} {
					references = append(references, &manifests.Reference{Key: part.key, Format: format, Separator: separator})
				}
			}
		}
		for _, reference := range references {
			if written := reference.Write(a.valueOf(part)); strings.Contains(text, written) {
				text = strings.ReplaceAll(text, written, a.terms.Add(reference))
			}
		}
	}
	return text
}
