package emit

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gobuffalo/flect"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// block returns the statements that a function adds, in place of adding them to the body.
func (b *body) block(write func()) string {
	outer := b.statements
	b.statements = nil
	b.depth++
	write()
	inner := b.statements
	b.statements = outer
	b.depth--
	return "{\n" + strings.Join(inner, "\n") + "\n}"
}

func (b *body) add(statement string) { b.statements = append(b.statements, statement) }

// branch adds an if, or a chain of them. Its function adds the statements for one of the values.
func (b *body) branch(c *manifests.Choice, write func(manifests.Value)) {
	test := b.condition(c.When)
	b.guards = append(b.guards, c.When)
	statement := "if " + test + " " + b.block(func() { write(c.Then) })
	b.guards = b.guards[:len(b.guards)-1]
	if c.Else == nil || reflect.DeepEqual(c.Else, manifests.List(nil)) {
		// It joins an if right before it that has the same test, or the opposite one.
		last, block := len(b.statements)-1, strings.TrimPrefix(statement, "if "+test+" ")
		isOpen := func(test string) bool {
			return last >= 0 && strings.HasPrefix(b.statements[last], "if "+test+" {\n") && b.statements[last] == b.lastIf
		}
		switch {
		case isOpen(test):
			statement, b.statements = strings.TrimSuffix(b.statements[last], "\n}")+block[1:], b.statements[:last]
		case isOpen(b.boolean(&manifests.Choice{When: c.When, Then: false})):
			b.statements[last] += " else " + block
			return
		}
		b.lastIf = statement
	} else {
		otherwise := b.block(func() { write(c.Else) })
		if _, isChain := c.Else.(*manifests.Choice); isChain && strings.HasPrefix(otherwise, "{\nif ") {
			otherwise = otherwise[len("{\n") : len(otherwise)-len("\n}")]
		}
		statement += " else " + otherwise
	}
	b.statements = append(b.statements, statement)
}

// loop adds one over the items of a key.
func (b *body) loop(of *manifests.Key, write func()) {
	outer := b.locals.Clone()
	header := b.bindItem(of).header
	statements := b.block(write)
	b.locals = outer
	b.add(header + " " + statements)
}

// binding is the variable of a loop: an item of a list, or a name in a map.
type binding struct{ header, variable, typeName string }

// bindItem lets the code that follows read an item of a key. A map's are sorted, as a template has them, so that the result
// is the same each time.
func (b *body) bindItem(of *manifests.Key) binding {
	collection, _ := b.field(of)
	if of.Name != nil {
		name := b.localName("name")
		b.itemNames[of.Name], b.itemNames[of.Item] = name, collection+"["+name+"]"
		return binding{fmt.Sprintf("for _, %s := range %s.Sorted(%s.Keys(%s))", name, b.Import("slices"), b.Import("maps"), collection), name, "string"}
	}
	singular := flect.Singularize(goName(of.Path.Field(0)))
	if strings.HasSuffix(of.String(), "*") || len(singular) > maxLocalName {
		singular = "item"
	}
	item := b.localName(singular)
	b.itemNames[of.Item] = item
	_, t := b.field(of.Item)
	return binding{fmt.Sprintf("for _, %s := range %s", item, collection), item, b.typeName(t)}
}

// segments splits a list into runs of plain items and the others. It splits a map likewise, with loops last, since they override.
func (b *body) segments(value manifests.Value) (all []manifests.Value) {
	for _, item := range manifests.AsList(value) {
		if last := len(all) - 1; isDynamic(item) {
			all = append(all, item)
		} else if last >= 0 && manifests.AsList(all[last]) != nil {
			all[last] = append(manifests.AsList(all[last]), item)
		} else {
			all = append(all, manifests.List{item})
		}
	}
	plain := manifests.Map{}
	for _, name := range sortedKeys(manifests.AsMap(value)) {
		member := b.withoutGenerated(manifests.AsMap(value)[name])
		c, isChoice := member.(*manifests.Choice)
		i := slices.IndexFunc(all, func(other manifests.Value) bool {
			earlier, isBoth := other.(*manifests.Choice)
			return isBoth && isChoice && earlier.Else == nil && c.Else == nil && manifests.Signature(earlier.When) == manifests.Signature(c.When) && manifests.AsMap(earlier.Then) != nil
		})
		switch {
		case manifests.IsEachName(name):
			all = append(all, member)
		case !isChoice || isBoolean(c):
			plain[name] = member
		case i >= 0:
			manifests.AsMap(all[i].(*manifests.Choice).Then)[name] = c.Then
		case c.Else == nil:
			all = append(all, &manifests.Choice{When: c.When, Then: manifests.Map{name: c.Then}})
		default:
			all = append(all, &manifests.Choice{When: c.When, Then: manifests.Map{name: c.Then}, Else: manifests.Map{name: c.Else}})
		}
	}
	if len(plain) > 0 {
		return append([]manifests.Value{plain}, all...)
	}
	return all
}

// withoutGenerated turns a text's choice of a random value into a statement's, since that value is an option of the Secret.
func (b *body) withoutGenerated(value manifests.Value) manifests.Value {
	if c, isChoice := b.set.Terms.Of(manifests.TextAt(value)).(*manifests.Choice); isChoice {
		then, otherwise := b.withoutGenerated(c.Then), b.withoutGenerated(c.Else)
		if slices.ContainsFunc([]manifests.Value{then, otherwise}, func(side manifests.Value) bool {
			return isDynamic(side) || strings.HasPrefix(manifests.TextAt(side), manifests.Generated)
		}) {
			return &manifests.Choice{When: c.When, Then: then, Else: otherwise}
		}
	}
	return value
}

// isBoolean reports whether a choice is its condition, or the opposite of that.
func isBoolean(c *manifests.Choice) bool {
	return c.Then == true && c.Else == false || c.Then == false && c.Else == true
}

func (b *body) boolean(c *manifests.Choice) string {
	if c.Then == true {
		return b.condition(c.When)
	}
	// This is the opposite of each test, with and in the place of or.
	var all []string
	for _, tests := range c.When {
		var opposites []string
		for _, test := range tests {
			test.IsNegated = !test.IsNegated
			opposites = append(opposites, b.test(test))
		}
		if all = append(all, joined(opposites, " ||")); len(opposites) > 1 && len(c.When) > 1 {
			all[len(all)-1] = "(" + all[len(all)-1] + ")"
		}
	}
	return joined(all, " &&")
}

// addOption attaches one to the child. Under a condition, it goes into a variable.
func (b *body) addOption(option string) {
	if b.depth == 0 || strings.Contains(option, ".ExpandSecret(") && b.guards == nil {
		if !slices.Contains(b.options, option) {
			b.options = append(b.options, option)
		}
		return
	}
	b.hasMoreOptions = true
	b.statements = append(b.statements, "options = append(options, "+option+")")
}

// generate takes the random values out of a Secret's entries, and has the writer make them.
func (b *body) generate(entries manifests.Map) manifests.Map {
	const minExactLength = 16 // A shorter one is a password, for which more is better.
	entries = maps.Clone(entries)
	for _, name := range sortedKeys(entries) {
		digits, isGenerated := strings.CutPrefix(manifests.TextAt(entries[name]), manifests.Generated)
		if length, _ := strconv.Atoi(digits); isGenerated && length >= minExactLength {
			b.addOption(fmt.Sprintf("%s.GenerateOnceWithLength(%d, %s)", b.Apply, length, b.text(name)))
		} else if isGenerated {
			b.addOption(fmt.Sprintf("%s.GenerateOnce(%s)", b.Apply, b.text(name)))
		}
		if isGenerated {
			delete(entries, name)
		}
	}
	return entries
}
