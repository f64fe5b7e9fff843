package manifests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Shape is the sort of value that a key has.
type Shape int

// The shapes. A Group has fixed fields, and a Dictionary has any.
const (
	Text Shape = iota
	Number
	Switch
	Sequence
	Dictionary
	Group
)

// Key is one of a chart's values, which becomes a field of the spec. It may also be a part of an item of such a value.
type Key struct {
	Path    Path // in which * stands for an item
	Shape   Shape
	Comment string
	// Default is the chart's, and Examples are what the values files have.
	Default  Value
	Examples []Value
	// CanBeEmpty is true for a text that a file sets to "", so that this does not stand for its default.
	CanBeEmpty bool
	// Enum has all the values that the chart takes, if it refuses others.
	Enum []Value
	// IsSecret is true for a text that the spec does not hold. It names a Secret's key in its place.
	IsSecret bool
	Limits   Limits
	// LeftOut says why the builders do not follow the key. The spec has its field all the same, and the CRD refuses it.
	LeftOut string
	// ReachesSecret is true for a key that is left out and changes a Secret. No sample has its texts.
	ReachesSecret bool

	// Entries are the values inside a Dictionary that the chart reads by name, besides taking the whole. In is that Dictionary.
	Entries []*Key
	In      *Key

	// Item stands for each item of a Sequence or a Dictionary, and Name for the latter's names.
	Item, Name *Key
	Fields     []*Key // of a Group
	Parent     *Key   // nil for a field of the spec
	IsOptional bool   // among a Group's fields
}

// Limits are what the CRD asks of a value, because the chart does, or because the builders cover no other.
type Limits struct {
	Minimum, Maximum, MinLength, MaxLength *int64
	Pattern                                string
	// Forbidden has the characters that the chart changes. An A stands for any capital.
	Forbidden string
	// Exclusions are the texts that the chart treats in its own way.
	Exclusions []Exclusion
	// HasUniqueItems is true for a list from which the chart drops repeated items.
	HasUniqueItems bool
	// IsTemplate is true for a value that the chart runs as a template. The builders only copy it.
	IsTemplate bool
	// Version is the oldest for which the builders are right, if the chart compares the value as one.
	Version *Version
	// Brackets stand around each value, if the chart takes them off.
	Brackets *Brackets
}

// Brackets are what a value starts and ends with, such as those that tell a chart not to quote it.
type Brackets struct{ Open, Close string }

// BracketedWord is the pattern for what may stand between them. It has nothing that JSON or YAML would escape.
const BracketedWord = `[\w$.-]+`

// Around returns a word between the brackets.
func (b Brackets) Around(word string) string { return b.Open + word + b.Close }

// IsFreeText reports whether a key takes a text of any form.
func (k *Key) IsFreeText() bool {
	return k.Shape == Text && k.Enum == nil && k.Limits.Version == nil && k.Limits.Brackets == nil
}

// Exclusion is a text that a value must not have at some position.
type Exclusion struct {
	Text string
	At   Position
}

// Position is where a text stands in a value.
type Position int

// The positions.
const (
	Whole Position = iota // or as an item of a list, or a name in a map
	Start
	End
	Inside
)

// Version is three numbers, after a prefix such as v.
type Version struct {
	Prefix  string
	Numbers [3]int
}

func (v Version) String() string {
	return fmt.Sprintf("%s%d.%d.%d", v.Prefix, v.Numbers[0], v.Numbers[1], v.Numbers[2])
}

// Refusal is a check of the chart, which fails with a message if a condition holds.
type Refusal struct {
	When    Condition
	Message string
}

func (k *Key) String() string { return strings.Join(k.Path, ".") }

// MarshalJSON lets a [Signature] tell keys apart.
func (k *Key) MarshalJSON() ([]byte, error) { return json.Marshal(k.Path) }

// Root returns the field of the spec that a key is, or is part of.
func (k *Key) Root() *Key {
	if k.Parent == nil {
		return k
	}
	return k.Parent.Root()
}

// IsCollection reports whether the key has items.
func (k *Key) IsCollection() bool { return k.Shape == Sequence || k.Shape == Dictionary }

// Variable returns what stands for a secret value in a Secret, until the writer replaces it.
func (k *Key) Variable() string { return "$(" + k.String() + ")" }

// KeyError says why a key cannot be a field of the spec.
type KeyError struct {
	Key    *Key
	Reason string
}

func (e *KeyError) Error() string { return e.Key.String() + ": " + e.Reason }

// Operator is what a Test asks.
type Operator int

// The operators.
const (
	IsTrue Operator = iota // as a template's if has it: not empty, zero or false
	IsSet
	Equals
	HasItem
	NameContains // the parent's name has the operand
)

// Test is one question about a parent.
type Test struct {
	Operator  Operator
	Key       *Key
	Operand   Value
	IsNegated bool
}

// Condition holds if all the tests in one of its lists do. A nil one always holds.
type Condition [][]Test

// And returns a condition that needs one more test to pass.
func (c Condition) And(test Test) (all Condition) {
	if c == nil {
		return Condition{{test}}
	}
	for _, tests := range c {
		all = append(all, append(slices.Clone(tests), test))
	}
	return all
}
