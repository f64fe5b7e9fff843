package emit

import (
	"errors"
	"fmt"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gobuffalo/flect"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

const (
	quantityType     = resourcePackage + ".Quantity"
	intOrStringType  = intstrPackage + ".IntOrString"
	rawExtensionType = runtimePackage + ".RawExtension"
)

// Spec is the Go types for the keys of a chart.
type Spec struct {
	library *Library
	uses    uses
	pkg     *types.Package // stands for the project's API package
	kind    string
	root    *types.Named
	structs []*types.Named
	// declared has the names in the API package.
	declared sets.Set[string]
	fields   map[*manifests.Key]field
	// comments has the lines above each field.
	comments map[*types.Var][]string
	err      error
}

// field is where a key is in Go. Its selector leads there from the spec, or from the item that it is part of.
type field struct {
	types.Type
	selector string
}

// NewSpec gives each key of a set a type. The spec has some fields already, and its package some names.
func (l *Library) NewSpec(set *manifests.Set, kind string, takenFields, declared sets.Set[string]) (*Spec, error) {
	s := &Spec{library: l, uses: l.findUses(set), pkg: types.NewPackage("api", "api"), kind: kind, fields: map[*manifests.Key]field{},
		declared: declared.Clone().Insert(kind, kind+"List", kind+"Spec", kind+"Status"), comments: map[*types.Var][]string{}}
	for _, key := range set.Keys {
		if takenFields.Has(key.Path[0]) {
			s.refuse(key, "the spec needs that name for something else")
		}
	}
	// A key that can be no field is refused as an unknown one.
	all := slices.DeleteFunc(slices.Clone(set.LeftOut), func(key *manifests.Key) bool {
		return takenFields.Has(key.Path[0]) || slices.ContainsFunc(key.Path, func(part string) bool { return !jsonName.MatchString(part) })
	})
	all = append(all, set.Keys...)
	slices.SortFunc(all, func(a, b *manifests.Key) int { return slices.Compare(a.Path, b.Path) })
	s.root = s.group(kind+"Spec", all, 0, "")
	for _, key := range set.Keys {
		for _, entry := range key.Entries {
			s.fields[entry] = field{Type: entryTypes[entry.Shape]}
		}
		for _, example := range append(slices.Clone(key.Examples), key.Default) {
			if _, err := s.fitKey(key, example); err != nil && !key.IsSecret {
				s.refuse(key, err.Error())
			}
		}
	}
	return s, s.err
}

var entryTypes = map[manifests.Shape]types.Type{
	manifests.Text: types.Typ[types.String], manifests.Number: types.Typ[types.Int64], manifests.Switch: types.Typ[types.Bool],
}

func (s *Spec) refuse(key *manifests.Key, reason string) {
	s.err = errors.Join(s.err, &manifests.KeyError{Key: key, Reason: reason})
}

var (
	jsonName    = regexp.MustCompile(`^[\w][\w./-]*$`)
	initialisms = regexp.MustCompile(`(Api|Cpu|Dns|Http|Https|Id|Ip|Json|Rbac|Sql|Ssl|Tcp|Tls|Uid|Uri|Url)([A-Z]|$)`)
)

func goName(name string) string {
	if name == strings.ToUpper(name) {
		name = strings.ToLower(name)
	}
	name = initialisms.ReplaceAllStringFunc(manifests.Camel(name), strings.ToUpper)
	if name == "" || !unicode.IsLetter(rune(name[0])) {
		return "Value" + name
	}
	return name
}

// group declares a struct for keys that agree in the first parts of their paths, which are sorted.
func (s *Spec) group(name string, keys []*manifests.Key, depth int, selector string) *types.Named {
	named := types.NewNamed(types.NewTypeName(0, s.pkg, name, nil), nil, nil)
	s.structs = append(s.structs, named)
	var members []*types.Var
	var tags []string
	for names := sets.New[string](); len(keys) > 0; {
		key, part := keys[0], keys[0].Path[depth]
		count := len(keys) - len(slices.DeleteFunc(slices.Clone(keys), func(other *manifests.Key) bool { return other.Path[depth] == part }))
		own, options := freeName(names, "", []string{goName(part)}), ",omitempty"
		var t types.Type
		comment := []string{part + " has the chart's values under that name.", "+optional"}
		if len(key.Path) > depth+1 {
			t, options = s.group(s.typeName(key.Path[:depth+1]), keys[:count], depth+1, selector+"."+own), ",omitzero"
		} else {
			t = s.typeOf(key, selector+"."+own)
			if comment = s.commentOf(key, t); key.Shape == manifests.Sequence {
				options = ",omitzero" // An empty list replaces the default.
			}
			if key.Parent != nil && isRequired(key) {
				options = ""
			}
		}
		if !jsonName.MatchString(part) {
			s.refuse(key, "a field cannot have that name")
		}
		member := types.NewField(0, s.pkg, own, t, false)
		members, tags, s.comments[member], keys = append(members, member), append(tags, fmt.Sprintf(`json:"%s%s"`, part, options)), comment, keys[count:]
	}
	named.SetUnderlying(types.NewStruct(members, tags))
	return named
}

// isRequired is true for a field that all the examples of an item have. It is not known what the chart does without it.
func isRequired(key *manifests.Key) bool { return !key.IsOptional && key.Shape != manifests.Switch }

func (s *Spec) typeName(path manifests.Path) string {
	words := slices.DeleteFunc(slices.Clone(path), func(part string) bool { return part == "*" })
	last := goName(words[len(words)-1])
	if path[len(path)-1] == "*" {
		last = flect.Singularize(last)
	}
	if len(words) == 1 {
		return freeName(s.declared, s.kind, []string{last, last + "Values"})
	}
	return freeName(s.declared, s.kind, []string{goName(words[len(words)-2]) + last})
}

// typeOf also notes where the key and its parts are.
func (s *Spec) typeOf(key *manifests.Key, selector string) types.Type {
	t := s.valueType(key, selector)
	_, isStruct := t.Underlying().(*types.Struct)
	isItem := key.Parent != nil && key.Parent.IsCollection()
	needsPointer := isStruct && !s.uses.isOpened.Has(key) || key.CanBeEmpty || isInteger(t) ||
		key.Shape == manifests.Switch && (key.Default == true || key.LeftOut != "" || s.uses.isComparedWithNil.Has(key))
	if needsPointer && !isItem && (key.Parent == nil || isStruct && key.Shape == manifests.Group || !isRequired(key)) {
		t = types.NewPointer(t)
	}
	s.fields[key] = field{t, selector}
	return t
}

func (s *Spec) valueType(key *manifests.Key, selector string) types.Type {
	landings := s.uses.landings[key]
	switch {
	case key.IsSecret:
		return s.library.named(corePackage, "SecretKeySelector")
	case key.Shape == manifests.Switch:
		return types.Typ[types.Bool]
	case s.isSpelledQuantity(key):
		return s.library.named(intstrPackage, "IntOrString")
	case key.Shape == manifests.Text || key.Shape == manifests.Number:
		return s.scalarType(key)
	case !s.uses.isOpened.Has(key) && landings != nil:
		return landings[0]
	case key.Shape == manifests.Sequence:
		return types.NewSlice(s.typeOf(key.Item, ""))
	case key.Shape == manifests.Dictionary && (s.uses.isOpened.Has(key) || hasOnlyTexts(key)):
		s.typeOf(key.Name, "")
		return types.NewMap(types.Typ[types.String], s.typeOf(key.Item, ""))
	case s.uses.isOpened.Has(key):
		return s.group(s.typeName(key.Path), key.Fields, len(key.Path), selector)
	}
	return s.library.named(runtimePackage, "RawExtension")
}

func hasOnlyTexts(key *manifests.Key) bool {
	return !slices.ContainsFunc(key.Item.Examples, func(example manifests.Value) bool { return reflect.TypeOf(example).Kind() != reflect.String }) &&
		(key.Item.Examples != nil || manifests.IsStringMap(strings.ToLower(key.Path[len(key.Path)-1])))
}

// scalarType prefers the type that can be converted to those of the other places.
func (s *Spec) scalarType(key *manifests.Key) types.Type {
	order := []string{quantityType, intOrStringType, "int32", "int64"}
	if key.Shape == manifests.Number {
		order = []string{quantityType, "int32", "int64", intOrStringType}
	}
	landings := s.uses.landings[key]
	for _, name := range order {
		if i := slices.IndexFunc(landings, func(t types.Type) bool { return t.String() == name }); i >= 0 {
			return landings[i]
		}
	}
	isNamedText := func(t types.Type) bool { return isText(t) && t.Underlying() != t }
	if i := slices.IndexFunc(landings, isNamedText); i >= 0 && key.Shape == manifests.Text {
		return landings[i]
	} else if key.Shape == manifests.Text {
		return types.Typ[types.String]
	}
	return types.Typ[types.Int64]
}

func isText(t types.Type) bool { return t.Underlying().String() == "string" }
func isInteger(t types.Type) bool {
	return t.Underlying().String() == "int32" || t.Underlying().String() == "int64"
}
