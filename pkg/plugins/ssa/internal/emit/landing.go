package emit

import (
	"go/types"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// uses is how the objects of a chart use its keys.
type uses struct {
	terms *manifests.Terms
	// landings has the types of the fields to which a key is copied whole.
	landings map[*manifests.Key][]types.Type
	// isOpened has the keys of which some part is read, and isComparedWithNil those that may be unset apart from zero.
	isOpened, isComparedWithNil sets.Set[*manifests.Key]
	// isRead has the keys that some object has or tests.
	isRead sets.Set[*manifests.Key]
	// references counts the places that have a key's value, be it whole or inside a text.
	references map[*manifests.Key]int
}

func (l *Library) findUses(set *manifests.Set) uses {
	u := uses{
		terms: set.Terms, landings: map[*manifests.Key][]types.Type{}, references: map[*manifests.Key]int{},
		isOpened: sets.New[*manifests.Key](), isComparedWithNil: sets.New[*manifests.Key](), isRead: set.UsedKeys(),
	}
	for _, o := range set.Objects {
		if api := l.objects[o.GroupVersionKind()]; api != nil {
			u.land(api, o.Content)
		}
		set.Terms.Visit(&manifests.Choice{When: o.When, Then: o.Content}, nil, func(_ manifests.Path, value manifests.Value) {
			for key := manifests.KeyOf(value); key != nil && key.Parent != nil; key = key.Parent {
				u.isOpened.Insert(key.Parent)
			}
			if reference, isReference := value.(*manifests.Reference); isReference {
				u.references[reference.Key]++
			}
			if repeat, isRepeat := value.(*manifests.Repeat); isRepeat && repeat.Over != nil {
				u.isOpened.Insert(repeat.Over)
			}
			if test, isTest := value.(manifests.Test); isTest && test.Operator == manifests.IsSet {
				u.isComparedWithNil.Insert(test.Key)
			}
		})
	}
	return u
}

// land walks a value beside its type in k8s.io/api.
func (u uses) land(t types.Type, value manifests.Value) {
	t = pointee(t)
	switch value := value.(type) {
	case string:
		u.land(t, u.terms.Of(value))
	case *manifests.Reference:
		if value.Format == manifests.Plain {
			u.landings[value.Key] = append(u.landings[value.Key], t)
		}
	case *manifests.Choice:
		u.land(t, value.Then)
		u.land(t, value.Else)
	case *manifests.Each:
		if u.land(t, value.Body); value.Body == nil {
			u.landings[value.Of] = append(u.landings[value.Of], t)
		}
	case manifests.List:
		for _, item := range value {
			if slice, isSlice := t.Underlying().(*types.Slice); isSlice && isDynamic(item) {
				u.land(t, item)
			} else if isSlice {
				u.land(slice.Elem(), item)
			}
		}
	case manifests.Map:
		for _, name := range sortedKeys(value) {
			if manifests.IsEachName(name) {
				u.land(t, value[name])
			} else if member := memberType(t, name); member != nil {
				u.land(member, value[name])
			}
		}
	}
}

// isDynamic reports whether a member of a list or a map needs a statement, or a call of its own.
func isDynamic(value manifests.Value) bool {
	switch value.(type) {
	case *manifests.Choice, *manifests.Each:
		return true
	}
	return false
}

func pointee(t types.Type) types.Type {
	if pointer, isPointer := t.(*types.Pointer); isPointer {
		return pointer.Elem()
	}
	return t
}

func isPointer(t types.Type) bool { return pointee(t) != t }

// memberType returns that of a map's values or of a struct's field, or nil.
func memberType(t types.Type, name string) types.Type {
	switch shape := t.Underlying().(type) {
	case *types.Map:
		return shape.Elem()
	case *types.Struct:
		if m, exists := memberNamed(t, name); exists {
			return m.Type()
		}
	}
	return nil
}

func memberNamed(t types.Type, name string) (member, bool) {
	members := membersOf(t)
	if i := slices.IndexFunc(members, func(m member) bool { return m.key == name }); i >= 0 {
		return members[i], true
	}
	return member{}, false
}
