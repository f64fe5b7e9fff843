package content

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Differences returns a sentence for each field in which two objects differ.
// It shows no text but an image or a type, since any other may be a secret.
func Differences(before, after Map) []string { return differences("", before, after) }

func differences(path string, before, after Value) (found []string) {
	beforeMembers, beforeOrder := membersOf(before)
	afterMembers, afterOrder := membersOf(after)
	switch {
	case reflect.DeepEqual(before, after):
		return nil
	case before == nil:
		return []string{path[1:] + " would be added" + shown(path, " as ", after)}
	case after == nil:
		return []string{path[1:] + " would be removed"}
	case beforeMembers == nil || afterMembers == nil:
		return []string{path[1:] + " would change" + shown(path, " from ", before) + shown(path, " to ", after)}
	}
	for _, name := range sets.List(sets.KeySet(beforeMembers).Union(sets.KeySet(afterMembers))) {
		found = append(found, differences(path+name, beforeMembers[name], afterMembers[name])...)
	}
	if found == nil && !slices.Equal(beforeOrder, afterOrder) {
		return []string{path[1:] + " would be in another order"}
	}
	return found
}

// membersOf returns the members of a map, or the items of a list in which each has its own name. Otherwise it returns nil.
func membersOf(v Value) (members Map, order []string) {
	members = Map{}
	if fields, isMap := v.(Map); isMap {
		for name, member := range fields {
			members["."+name] = member
		}
		return members, nil
	}
	for _, item := range AsList(v) {
		name, _ := Field(item, "name").(string)
		if name == "" || members["["+name+"]"] != nil {
			return nil, nil
		}
		members["["+name+"]"], order = item, append(order, name)
	}
	if order == nil {
		return nil, nil
	}
	return members, order
}

func shown(path, lead string, v Value) string {
	_, isText := v.(string)
	isPublic := strings.HasPrefix(path, ".spec") && (strings.HasSuffix(path, ".image") || strings.HasSuffix(path, ".type"))
	if AsMap(v) != nil || AsList(v) != nil || isText && !isPublic {
		return ""
	}
	return fmt.Sprint(lead, v)
}
