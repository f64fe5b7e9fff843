package emit

import (
	"go/types"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// setters are the calls that fill an apply configuration. Those that need a statement come later, once it has a variable.
type setters struct {
	calls []string
	later []func(receiver string)
}

// setter is the method for the field at a path.
type setter struct {
	*types.Signature
	name string
	path manifests.Path
}

func (s setter) param() types.Type { return s.Params().At(0).Type() }

// setField adds what gives a field its value. The setter of a list or of a plain map adds to it, so each segment has its own call.
func (b *body) setField(all *setters, s setter, value manifests.Value) {
	_, adds := s.param().(*types.Map)
	segments := []manifests.Value{value}
	if adds && manifests.AsMap(value) != nil || s.Variadic() && manifests.AsList(value) != nil {
		segments = b.segments(value)
	} else if c, isChoice := b.set.Terms.Of(manifests.TextAt(value)).(*manifests.Choice); isChoice && !isText(s.param()) {
		segments = []manifests.Value{c}
	}
	isLater := false
	for _, segment := range segments {
		if segment = b.withoutGuard(segment, s); !isLater && !needsStatement(segment) {
			if arguments := b.arguments(s, segment); arguments != nil {
				all.calls = append(all.calls, list("With"+s.name+"(", arguments, ")"))
			}
			continue
		}
		isLater = true
		all.later = append(all.later, func(receiver string) { b.setOn(receiver, s, segment) })
	}
}

func needsStatement(segment manifests.Value) bool {
	c, isChoice := segment.(*manifests.Choice)
	loop, isLoop := segment.(*manifests.Each)
	return isChoice && !isBoolean(c) || isLoop && loop.Body != nil
}

// withoutGuard drops the test around a copy of a struct, since the setter takes nil for none.
func (b *body) withoutGuard(value manifests.Value, s setter) manifests.Value {
	if c, isChoice := value.(*manifests.Choice); isChoice && c.Else == nil && isConfig(s.param()) && len(manifests.AsMap(c.Then)) == 1 && len(c.When) == 1 && len(c.When[0]) == 1 {
		test := c.When[0][0]
		if test.Key != nil && test == (manifests.Test{Key: test.Key}) && manifests.CopyIn(c.Then) == test.Key && isPointer(b.Spec.fields[test.Key].Type) {
			return c.Then
		}
	}
	return value
}

// setOn adds the statements that set a field of a variable.
func (b *body) setOn(receiver string, s setter, value manifests.Value) {
	again := func(value manifests.Value) { b.setOn(receiver, s, value) }
	if c, isChoice := value.(*manifests.Choice); isChoice && !isBoolean(c) {
		b.branch(c, again)
	} else if loop, isLoop := value.(*manifests.Each); isLoop && loop.Body != nil {
		b.loop(loop.Of, func() { again(loop.Body) })
	} else {
		var all setters
		if b.setField(&all, s, value); all.calls != nil {
			b.add(chain(receiver, all.calls))
		}
		for _, write := range all.later {
			write(receiver)
		}
	}
}

// arguments returns none for an empty list or map, which a server stores as it does an absent one.
func (b *body) arguments(s setter, value manifests.Value) []string {
	if entries := manifests.AsMap(value); s.name == "StringData" && entries != nil {
		value = b.generate(entries)
	}
	_, isMap := s.param().Underlying().(*types.Map)
	switch loop, isLoop := value.(*manifests.Each); {
	case isLoop:
		return []string{b.copied(loop.Of, s.param())}
	case isMap && manifests.AsMap(value) != nil && len(manifests.AsMap(value)) == 0:
		return nil
	case !s.Variadic():
		return []string{b.value(s.param(), value, s.path)}
	case isBytes(s.param()):
		return []string{b.value(s.param(), value, s.path) + "..."}
	}
	return b.items(s.param().(*types.Slice).Elem(), value, s.path)
}

// setFields adds those of config's setters that set the fields of within, which is config or its metadata.
func (b *body) setFields(all *setters, config *types.Named, within types.Type, fields manifests.Map, path manifests.Path) {
	members := membersOf(within)
	for _, key := range sortedKeys(fields) {
		switch i := slices.IndexFunc(members, func(m member) bool { return strings.EqualFold(m.key, key) }); {
		case fields[key] == nil || i >= 0 && members[i].key == key:
		case manifests.IsEachName(key) || strings.ContainsFunc(key, manifests.IsTerm):
			b.refuseKeysIn(manifests.Map{key: fields[key]}, "the chart mixes it with other fields")
		case b.Spec != nil:
			b.set.Note(b.object, path.With(key), "left out, as Kubernetes has no such field")
		case i < 0:
			b.refuse(path.With(key), "there is no such field; correct it, or upgrade the project's k8s.io/client-go if it is new")
		default:
			b.refuse(path.With(key), "there is no such field; did you mean %s?", members[i].key)
		}
	}
	for _, m := range members {
		value, at := fields[m.key], path.With(m.key)
		switch signature := setterOf(config, m); {
		case value == nil:
		case m.Embedded() && manifests.AsMap(value) == nil:
			b.refuse(at, "it must be a map")
		case m.Embedded():
			b.setFields(all, config, m.Type(), manifests.AsMap(value), at)
		case signature == nil:
			b.isUntyped = true
		default:
			b.setField(all, setter{signature, m.Name(), at}, value)
		}
	}
}

// refuseKeysIn blames the first key that a value copies, and reports whether there is one.
func (b *body) refuseKeysIn(value manifests.Value, reason string) (isFound bool) {
	b.set.Terms.Visit(value, nil, func(_ manifests.Path, part manifests.Value) {
		if _, isTest := part.(manifests.Test); !isFound && !isTest && manifests.KeyOf(part) != nil {
			isFound = true
			b.refuseKey(manifests.KeyOf(part), reason)
		}
	})
	return isFound
}
