package manifests

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// An object from a chart has these among its values, where that depends on the spec.
type (
	// Reference is the value of a key.
	Reference struct {
		Key *Key
		// Format is how it is written into a text, if it is not a single line.
		Format    Format
		Indent    int    // of each line but the first
		Separator string // between Joined items
		Formula   Formula
	}
	// Repeat is a text for each item of Over. Without that, it is one for each number from From up to, but not with, To.
	// In the Body, [Counter] then stands for that number.
	Repeat struct {
		Over            *Key
		From            int64
		To              *Reference
		Body, Separator string
	}
	// Choice is one of two values, where nil is none. In a list, both are lists of the items that take its place.
	Choice struct {
		When       Condition
		Then, Else Value
	}
	// Each gives the list or map that it is in its Body for each item of a key. Without a Body, it gives the items as they are.
	// In a map, it stands under the name that [EachName] gives.
	Each struct {
		Of   *Key
		Body Value
	}
)

// Formula is what a chart computes from a number. The zero value leaves the number as it is.
type Formula struct {
	IsHalved bool
	Offset   int64
}

// Of returns the result for a number.
func (f Formula) Of(number int64) int64 {
	if f.IsHalved {
		number /= 2
	}
	return number + f.Offset
}

// Format is a way to make text of a value.
type Format int

// The formats.
const (
	Plain Format = iota
	Lines
	// LinesWithEnd keeps the last newline, which Lines drops as the end of a YAML block does.
	LinesWithEnd
	Joined
	YAML
	JSON
	Major // the first number of a version
	Inner // what stands between the key's brackets
)

const (
	// Generated, with a length after it, is the value of a Secret's key that is random.
	Generated  = "\uFDD2"
	eachPrefix = "\uFDD3"
	// Counter is the number of a round of a Repeat.
	Counter   = "\uFDD4"
	firstTerm = '\U000F0000'
	lastTerm  = '\U000FFFFD'
)

// EachName returns the name under which an Each stands in a map.
func EachName(of *Key) string { return eachPrefix + of.String() }

// IsEachName reports whether a map's entry is for an Each.
func IsEachName(name string) bool { return strings.HasPrefix(name, eachPrefix) }

// Signature is equal for equal values.
func Signature(value Value) string {
	data, _ := json.Marshal(value) // This cannot fail for what was decoded from JSON.
	return string(data)
}

// Terms are the References, Choices and Repeats inside texts. Each has a character of a private range that stands for it,
// as [ParentName] does for the name, so that a text with terms is a string like any other.
type Terms struct {
	mu          sync.Mutex
	all         []Value
	bySignature map[string]int
}

// Add returns the text that stands for a term.
func (t *Terms) Add(term Value) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	signature := Signature(term)
	i, exists := t.bySignature[signature]
	if t.bySignature == nil {
		t.bySignature = map[string]int{}
	}
	if !exists {
		i, t.all = len(t.all), append(t.all, term)
		t.bySignature[signature] = i
	}
	return string(firstTerm + rune(i))
}

// Of returns the term that a text consists of, or nil. Its receiver may be nil.
func (t *Terms) Of(text string) Value {
	r, size := utf8.DecodeRuneInString(text)
	if t == nil || size != len(text) || !IsTerm(r) {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.all[r-firstTerm]
}

// IsTerm reports whether a character stands for one.
func IsTerm(r rune) bool { return firstTerm <= r && r <= lastTerm }

// IsPlaceholder reports whether a character stands for a term, a Counter, or the parent's name or namespace.
func IsPlaceholder(r rune) bool {
	return IsTerm(r) || strings.ContainsRune(ParentName+ParentNamespace+Counter, r)
}

// IsReserved reports whether a character may stand for something here, so that no input may have it.
func IsReserved(r rune) bool {
	return IsPlaceholder(r) || strings.ContainsRune(Generated+eachPrefix, r)
}

// Visit calls a function for a value and all that it may hold, in each branch, and also for names and terms.
func (t *Terms) Visit(value Value, path Path, visit func(Path, Value)) {
	visit(path, value)
	switch value := value.(type) {
	case string:
		for _, r := range value {
			if t != nil && IsTerm(r) {
				t.Visit(t.Of(string(r)), path, visit)
			}
		}
	case *Choice:
		for _, test := range slices.Concat(value.When...) {
			visit(path, test)
		}
		t.Visit(value.Then, path, visit)
		t.Visit(value.Else, path, visit)
	case *Each:
		t.Visit(value.Body, path, visit)
	case *Repeat:
		if value.To != nil {
			t.Visit(value.To, path, visit)
		}
		t.Visit(value.Body, path, visit)
	case Map:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if IsEachName(name) {
				t.Visit(value[name], path, visit)
			} else {
				t.Visit(name, path, visit)
				t.Visit(value[name], path.With(name), visit)
			}
		}
	case List:
		for _, item := range value {
			t.Visit(item, path, visit)
		}
	}
}

// ReadsItems reports whether a value depends on the item of some loop.
func (t *Terms) ReadsItems(value Value) (readsItems bool) {
	t.Visit(value, nil, func(_ Path, part Value) { readsItems = readsItems || KeyOf(part) != nil && KeyOf(part).Parent != nil })
	return readsItems
}

// Rewrite returns a copy of a value in which each Reference inside a text is what a function makes of it.
// That gets the text before and after the Reference too.
func (t *Terms) Rewrite(value Value, change func(before string, r *Reference, after string) *Reference) Value {
	switch value := value.(type) {
	case string:
		var text strings.Builder
		for i, r := range value {
			switch term := t.Of(string(r)).(type) {
			case nil:
				text.WriteRune(r)
			case *Reference:
				text.WriteString(t.Add(change(value[:i], term, value[i+utf8.RuneLen(r):])))
			default:
				text.WriteString(t.Add(t.Rewrite(term, change)))
			}
		}
		return text.String()
	case *Choice:
		return &Choice{When: value.When, Then: t.Rewrite(value.Then, change), Else: t.Rewrite(value.Else, change)}
	case *Each:
		return &Each{Of: value.Of, Body: t.Rewrite(value.Body, change)}
	case Map:
		fields := Map{}
		for name, member := range value {
			fields[name] = t.Rewrite(member, change)
		}
		return fields
	case List:
		items := slices.Clone(value)
		for i, item := range items {
			items[i] = t.Rewrite(item, change)
		}
		return items
	}
	return value
}

// CopyIn returns the key of which a map is a copy and no more, or nil.
func CopyIn(value Value) *Key {
	for _, member := range AsMap(value) {
		if loop, isLoop := member.(*Each); isLoop && loop.Body == nil && len(AsMap(value)) == 1 {
			return loop.Of
		}
	}
	return nil
}

// KeyOf returns the key that a value reads itself, or nil.
func KeyOf(value Value) *Key {
	switch value := value.(type) {
	case *Reference:
		return value.Key
	case *Each:
		return value.Of
	case *Repeat:
		return value.Over
	case Test:
		return value.Key
	}
	return nil
}
