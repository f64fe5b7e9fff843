package emit

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// checks returns the function that refuses what no marker can, which is zero if there is no such thing.
func (g *generator) checks() Declaration {
	b := g.newBody(nil)
	var calls []string
	for _, key := range g.set.Keys {
		field, _ := b.field(key)
		arguments := strconv.Quote("spec."+key.String()) + ", " + field
		if g.Spec.needsTemplateCheck(key) {
			calls = append(calls, fmt.Sprintf("%s.CheckNoTemplate(%s)", g.Apply, arguments))
		}
		for _, entry := range g.Spec.entriesRead(key) {
			calls = append(calls, fmt.Sprintf("%s.CheckEntry[%s](%s, %s)", g.Apply, checkedType(entry), arguments, pathInside(entry)))
		}
	}
	if calls == nil {
		return Declaration{}
	}
	result := calls[0]
	if len(calls) > 1 {
		result = g.Import("errors") + ".Join(\n" + strings.Join(calls, ",\n") + ",\n)"
	}
	name := g.declare("CheckSpec")
	comment := fmt.Sprintf("// %s refuses values that the builders do not cover, in fields that the CRD cannot look into.\n", name)
	return Declaration{name, comment + g.function(name, "", "error", "return "+result, true)}
}

// KeysCheckedInGo returns those that the function of checks looks into.
func (s *Spec) KeysCheckedInGo(set *manifests.Set) (names []string) {
	for _, key := range set.Keys {
		if s.needsTemplateCheck(key) || len(s.entriesRead(key)) > 0 {
			names = append(names, key.String())
		}
	}
	return names
}

// entriesRead leaves out those that only share their name with something in the templates.
func (s *Spec) entriesRead(key *manifests.Key) []*manifests.Key {
	return slices.DeleteFunc(slices.Clone(key.Entries), func(entry *manifests.Key) bool { return !s.uses.isRead.Has(entry) })
}

// checkedType is string, which takes any value, if the files have values of several types. None of those may be refused.
func checkedType(entry *manifests.Key) types.Type {
	t := entryTypes[entry.Shape]
	if slices.ContainsFunc(entry.Examples, func(example manifests.Value) bool { return fmt.Sprintf("%T", example) != t.String() }) {
		return types.Typ[types.String]
	}
	return t
}

func (s *Spec) needsTemplateCheck(key *manifests.Key) bool {
	return key.Limits.IsTemplate && !key.IsSecret && !s.isSpelledQuantity(key) && !s.isAllText(s.fields[key].Type)
}

// isAllText reports whether each text in a type has a marker of its own.
func (s *Spec) isAllText(t types.Type) bool {
	t = pointee(t)
	switch shape := t.Underlying().(type) {
	case *types.Slice:
		return s.isAllText(shape.Elem())
	case *types.Struct:
		named, isNamed := t.(*types.Named)
		isOurs := isNamed && named.Obj().Pkg() == s.pkg
		return t.String() == quantityType || isOurs && !slices.ContainsFunc(membersOf(t), func(m member) bool { return !s.isAllText(m.Type()) })
	case *types.Map:
		return false
	}
	return true
}
