package chart

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// marks makes values that can be found again in a rendering.
type marks struct {
	mu     sync.RWMutex
	byText map[string]*marked
	// taken has the numbers that the chart or its values have.
	taken      sets.Set[string]
	lastNumber int64
	// isFlipped has the keys whose marks of several lines end otherwise than their examples.
	isFlipped map[*manifests.Key]bool
}

// marked is a value of a key, or of a part of one, in which each text and each number is a mark.
type marked struct {
	key    *manifests.Key
	value  manifests.Value
	parent *marked
	// position is that of an item. A collection has two, so that what is repeated for each can be told from what holds them.
	position int
	// formula is how a chart would get the value from the key's own mark.
	formula manifests.Formula
}

func (part *marked) reference() *manifests.Reference {
	return &manifests.Reference{Key: part.key, Formula: part.formula}
}

// formulas give the members with their leader, the followers, and a majority.
var formulas = []manifests.Formula{{Offset: 1}, {Offset: -1}, {IsHalved: true, Offset: 1}}

var (
	textMark      = regexp.MustCompile(`zq[a-z]{3}z`)
	markPattern   = regexp.MustCompile(textMark.String() + `|\d+`)
	numberPattern = regexp.MustCompile(`\d+`)
)

// firstNumber is high enough to be rare, and low enough for a chart that counts up to it.
const firstNumber = 300

func newMarks(texts ...string) *marks {
	taken := sets.New(numberPattern.FindAllString(strings.Join(texts, " "), -1)...)
	for _, digits := range taken.UnsortedList() {
		if number, err := strconv.ParseInt(digits, 0, 64); err == nil { // YAML reads a file's mode, such as 0755, as octal.
			taken.Insert(strconv.FormatInt(number, 10))
		}
	}
	return &marks{byText: map[string]*marked{}, taken: taken, lastNumber: firstNumber, isFlipped: map[*manifests.Key]bool{}}
}

// mark returns a value for a key. It lacks one field of an item, or has that switch off, unless that is nil.
func (m *marks) mark(key, without *manifests.Key) manifests.Value {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fill(&marked{key: key}, without)
}

// flipLastNewline changes whether a key's next marks end with one.
func (m *marks) flipLastNewline(key *manifests.Key) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.isFlipped[key] = !m.isFlipped[key]
}

func (m *marks) fill(part *marked, without *manifests.Key) manifests.Value {
	switch key := part.key; key.Shape {
	case manifests.Text:
		if key.Limits.Version != nil {
			part.value = fmt.Sprint(key.Limits.Version.Prefix, m.number(part, nil), ".0.0")
			break
		}
		if key.Limits.Brackets != nil {
			part.value = key.Limits.Brackets.Around(m.text(part))
			break
		}
		part.value = m.text(part)
		if hasExample(key, strings.Contains, "\n") { // A second line shows how far a chart indents.
			text := manifests.TextAt(part.value) + "\n" + m.text(part)
			if hasExample(key, strings.HasSuffix, "\n") != m.isFlipped[key.Root()] {
				text += "\n"
			}
			part.value = text
		}
	case manifests.Number:
		part.value = m.number(part, formulas)
	case manifests.Switch:
		part.value = key != without
	case manifests.Group:
		// Only a copy of the whole has this field, which no template knows of.
		fields := manifests.Map{"zqWhole": m.text(&marked{key: &manifests.Key{Parent: key}, parent: part})}
		for _, field := range key.Fields {
			if field != without || field.Shape == manifests.Switch {
				fields[field.Path[len(field.Path)-1]] = m.fill(&marked{key: field, parent: part}, without)
			}
		}
		part.value = fields
	case manifests.Sequence:
		part.value = manifests.List{m.fill(&marked{key: key.Item, parent: part}, without), m.fill(&marked{key: key.Item, parent: part, position: 1}, without)}
	case manifests.Dictionary:
		entries := manifests.Map{}
		for position := range 2 {
			name := m.fill(&marked{key: key.Name, parent: part, position: position}, without)
			entries[manifests.TextAt(name)] = m.fill(&marked{key: key.Item, parent: part, position: position}, without)
		}
		part.value = entries
	}
	return part.value
}

// text returns a mark that sorts after all earlier ones.
func (m *marks) text(of *marked) string {
	const letters = 26
	n := len(m.byText)
	text := fmt.Sprintf("zq%c%c%cz", 'a'+n/letters/letters%letters, 'a'+n/letters%letters, 'a'+n%letters)
	m.byText[text] = of
	return text
}

// number returns a mark from which no formula leads to a number that is in use. It leaves a gap, so that a chart which adds two
// to a mark does not hit another.
func (m *marks) number(of *marked, possible []manifests.Formula) int64 {
	const step = 4
	isUsed := func(formula manifests.Formula) bool {
		digits := strconv.FormatInt(formula.Of(m.lastNumber), 10)
		return m.taken.Has(digits) || m.byText[digits] != nil
	}
	m.lastNumber += step
	for isUsed(manifests.Formula{}) || slices.ContainsFunc(possible, isUsed) {
		m.lastNumber++
	}
	m.byText[strconv.FormatInt(m.lastNumber, 10)] = of
	for _, formula := range possible {
		computed := *of
		computed.value, computed.formula = formula.Of(m.lastNumber), formula
		m.byText[fmt.Sprint(computed.value)] = &computed
	}
	return m.lastNumber
}

// in returns the parts whose marks a value has.
func (m *marks) in(value manifests.Value) (parts []*marked) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, text := range markPattern.FindAllString(manifests.Signature(value), -1) {
		if part := m.byText[text]; part != nil && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return parts
}

// positionIn returns which item of a collection a part is in, or -1.
func (part *marked) positionIn(collection *marked) int {
	for ; part != nil; part = part.parent {
		if part.parent == collection {
			return part.position
		}
	}
	return -1
}

// hasExample reports whether a values file has a text for a key that passes a test such as strings.Contains.
func hasExample(key *manifests.Key, test func(text, part string) bool, part string) bool {
	return slices.ContainsFunc(key.Examples, func(example manifests.Value) bool { return test(manifests.TextAt(example), part) })
}
