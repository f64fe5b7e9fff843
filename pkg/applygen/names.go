package applygen

import (
	"go/types"
	"path"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/gengo/v2/namer"
)

var (
	notAlphanumeric = regexp.MustCompile(`[^\pL\pN]+`)
	versionSuffix   = regexp.MustCompile(`/v\d\w*$`)
)

// claimName picks the name of a struct's apply configuration. The API package's own types keep theirs.
// A foreign type whose name is in use takes that of its package as a prefix.
func (m *model) claimName(t types.Type, at site) string {
	name, prefix := at.name, ""
	var own types.Object
	if named, ok := t.(*types.Named); ok {
		own, name = named.Obj(), namer.IC(named.Obj().Name())
		for arg := range named.TypeArgs().Types() {
			name += identifier(strings.ReplaceAll(types.TypeString(arg, func(*types.Package) string { return "" }), "[]", "List "))
		}
		if own.Pkg() != m.api.Types {
			prefix = identifier(path.Base(versionSuffix.ReplaceAllString(own.Pkg().Path(), "")))
		}
	}
	isFree := func(name string) bool {
		local, isType := m.api.Types.Scope().Lookup(name).(*types.TypeName)
		return !m.taken[strings.ToLower(name)] && (!isType || local == own || local.IsAlias())
	}
	if !isFree(name) {
		name = firstFree(prefix+name, isFree)
	}
	m.taken[strings.ToLower(name)] = true
	return name
}

// firstFree returns name, with a number after it if that is needed.
func firstFree(name string, isFree func(string) bool) string {
	candidate := name
	for n := 2; !isFree(candidate); n++ {
		candidate = name + strconv.Itoa(n)
	}
	return candidate
}

func identifier(text string) string {
	var name strings.Builder
	for _, word := range notAlphanumeric.Split(text, -1) {
		name.WriteString(namer.IC(word))
	}
	return name.String()
}
