package applygen

import (
	"cmp"
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	gengo "k8s.io/gengo/v2/types"
)

const (
	typeMeta   = "TypeMeta"
	objectMeta = "ObjectMeta"
)

// field is a struct field as encoding/json sees it.
type field struct {
	*types.Var
	key   string // empty for an embedded struct whose fields are inlined
	depth int    // how many inlined structs lie between it and the outer one
}

// members lists the fields of a struct's apply configuration.
//
// The library writes correct setters for an embedded struct only in the simplest case. There the
// struct stays embedded, as in controller-gen's output. Otherwise its fields move to the outer type.
func (m *model) members(t types.Type, name string, isKind bool) []gengo.Member {
	unambiguous := !hasClash(flatten(t, 0, nil, func(field) bool { return false }))
	staysEmbedded := func(f field) bool {
		switch {
		case isMeta(f.Type(), objectMeta):
			return f.Embedded() && f.key != ""
		case isMeta(f.Type(), typeMeta): // elsewhere the constructor would invent a kind
			return f.Embedded() && isKind
		}
		return f.Embedded() && f.depth == 0 && unambiguous && m.isSimpleEmbed(f)
	}
	fields := flatten(t, 0, nil, staysEmbedded)

	goNames := map[string]bool{}
	for _, f := range fields {
		if staysEmbedded(f) {
			for _, inner := range jsonFields(f.Type(), 0) {
				goNames[inner.Name()] = true
			}
		}
	}
	var members []gengo.Member
	pointerSlices := map[*gengo.Type]bool{}
	for _, f := range fields {
		if isShadowed(f, fields) {
			continue
		}
		member := gengo.Member{
			Name:     firstFree(f.Name(), func(name string) bool { return !goNames[name] }),
			Embedded: staysEmbedded(f),
			Tags:     fmt.Sprintf("json:%q", f.key),
			Type:     m.convert(f.Type(), site{pos: f.Pos(), name: name + f.Name()}),
		}
		goNames[member.Name] = true
		member.CommentLines, _ = m.mod.describe(f.Var)
		// For *[]T the library writes a helper named after T, which a second such field would repeat.
		if t := member.Type; t.Kind == gengo.Pointer && t.Elem.Kind == gengo.Slice {
			if pointerSlices[t.Elem.Elem] {
				member.Type = m.resolve(t)
			}
			pointerSlices[t.Elem.Elem] = true
		}
		members = append(members, member)
	}
	return members
}

// isSimpleEmbed reports whether f is a struct of the API package, held by value, that embeds
// nothing that the library would have to allocate.
func (m *model) isSimpleEmbed(f field) bool {
	named, ok := types.Unalias(f.Type()).(*types.Named)
	if !ok || named.Obj().Pkg() != m.api.Types || !isStruct(named) || !m.holdsStruct(named, nil) {
		return false
	}
	return !slices.ContainsFunc(jsonFields(named, 0), func(inner field) bool {
		return inner.Embedded() && (f.key != "" || inner.key != "" || isMeta(inner.Type(), typeMeta))
	})
}

// flatten replaces each inlined struct by its fields, except those that keep selects.
func flatten(t types.Type, depth int, outer []types.Type, keep func(field) bool) []field {
	var fields []field
	for _, f := range jsonFields(t, depth) {
		switch inner := deref(f.Type()); {
		case f.key != "" || keep(f):
			fields = append(fields, f)
		case !slices.Contains(outer, inner):
			fields = append(fields, flatten(inner, depth+1, append(outer, t), keep)...)
		}
	}
	return fields
}

func jsonFields(t types.Type, depth int) []field {
	var fields []field
	all, _ := deref(t).Underlying().(*types.Struct)
	for i := 0; all != nil && i < all.NumFields(); i++ {
		v, tag := all.Field(i), reflect.StructTag(all.Tag(i)).Get("json")
		key, _, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-":
		case v.Embedded() && key == "" && isStruct(deref(v.Type())):
			fields = append(fields, field{Var: v, depth: depth})
		case v.Exported():
			fields = append(fields, field{Var: v, key: cmp.Or(key, v.Name()), depth: depth})
		}
	}
	return fields
}

// hasClash reports whether two of the fields, or of those that they promote, share a name.
func hasClash(fields []field) bool {
	seen := map[string]bool{}
	for _, f := range fields {
		names := []string{"json " + f.key, f.Name()}
		if f.Embedded() {
			for _, inner := range jsonFields(f.Type(), 0) {
				names = append(names, inner.Name())
			}
		}
		for _, name := range names {
			if seen[name] {
				return true
			}
			seen[name] = true
		}
	}
	return false
}

// isShadowed follows encoding/json: of fields with one key the outermost wins, and a tie drops all.
func isShadowed(f field, all []field) bool {
	return f.key != "" && slices.ContainsFunc(all, func(other field) bool {
		return other != f && other.key == f.key && other.depth <= f.depth
	})
}

func isTagged(fields *types.Struct) bool {
	for i := range fields.NumFields() {
		if _, ok := reflect.StructTag(fields.Tag(i)).Lookup("json"); ok || fields.Field(i).Embedded() {
			return true
		}
	}
	return false
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}

func isMeta(t types.Type, name string) bool {
	return types.Unalias(t).String() == metaPackage+"."+name
}
