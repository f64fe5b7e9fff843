package chart

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// place is a field of a rendered object, or all of it if the path is empty.
type place struct {
	object *manifests.Object
	path   manifests.Path
}

// String has * for a part of a name that comes from a mark.
func (p place) String() string {
	return textMark.ReplaceAllString(strings.TrimSpace(label(p.object)+" "+p.path.String()), "*")
}

func label(o *manifests.Object) string {
	return o.GroupVersionKind().Kind + " " + manifests.Display(o.Name())
}

func namesOf(places []place) (names []string) {
	for _, p := range places {
		names = append(names, p.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isKin(a, b *manifests.Object) bool {
	return a.GroupVersionKind() == b.GroupVersionKind() && a.Template() == b.Template()
}

// indexOf returns which of some objects is most likely the same as another, or -1.
func indexOf(objects []*manifests.Object, o *manifests.Object) int {
	if i := slices.IndexFunc(objects, func(other *manifests.Object) bool { return isKin(o, other) && other.HasName(o.Name()) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(objects, func(other *manifests.Object) bool { return isKin(o, other) })
}

// differences returns the places at which two lists of objects differ. A number counts as equal to its text.
func differences(a, b []*manifests.Object) (places []place) {
	rest := slices.Clone(b)
	for _, o := range a {
		i := indexOf(rest, o)
		if i < 0 {
			places = append(places, place{object: o})
			continue
		}
		for _, path := range differingPaths(o.Content, rest[i].Content, nil) {
			places = append(places, place{o, path})
		}
		rest = slices.Delete(rest, i, i+1)
	}
	for _, o := range rest {
		places = append(places, place{object: o})
	}
	return places
}

func differingPaths(a, b manifests.Value, path manifests.Path) (paths []manifests.Path) {
	switch {
	case reflect.DeepEqual(a, b):
	case manifests.AsMap(a) != nil && manifests.AsMap(b) != nil:
		for _, name := range sortedNames(merged(manifests.AsMap(a), manifests.AsMap(b))) {
			paths = append(paths, differingPaths(manifests.AsMap(a)[name], manifests.AsMap(b)[name], path.With(name))...)
		}
	case manifests.AsList(a) != nil && len(manifests.AsList(a)) == len(manifests.AsList(b)):
		for i := range manifests.AsList(a) {
			paths = append(paths, differingPaths(manifests.AsList(a)[i], manifests.AsList(b)[i], path.With(strconv.Itoa(i)))...)
		}
	case fmt.Sprint(a) != fmt.Sprint(b):
		return []manifests.Path{path}
	}
	return paths
}

// addTODOs puts a sentence, with its places, above each builder that has some of them.
func addTODOs(set *manifests.Set, sentence string, places []place) {
	byObject := map[*manifests.Object][]place{}
	var elsewhere []place
	for _, p := range places {
		if i := indexOf(set.Objects, p.object); i >= 0 {
			byObject[set.Objects[i]] = append(byObject[set.Objects[i]], p)
		} else {
			elsewhere = append(elsewhere, p)
		}
	}
	for o, own := range byObject {
		o.TODOs = append(o.TODOs, sentence+": "+strings.Join(namesOf(own), ", ")+".")
	}
	if elsewhere != nil {
		set.TODOs = append(set.TODOs, sentence+": "+strings.Join(namesOf(elsewhere), ", ")+". These have no builder yet.")
	}
}
