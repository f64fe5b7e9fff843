package chart

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/yamldoc"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// rendering is the objects that Helm gives, and the same with references in the place of marks.
type rendering struct {
	actual, abstract []*manifests.Object
	notes            []string
}

// renderer turns Helm's output into objects.
type renderer struct {
	*helm
	options Options
	marks   *marks
	terms   *manifests.Terms
	// random has the places that differ between two renderings of the same values.
	random map[string]bool
	// hashes has those of one release, for each place at which they depend on its name.
	hashes    map[string][]string
	documents memo[rendering] // Most are the same in many renderings.
}

func (r *renderer) objects(release string, values manifests.Map) (all rendering, err error) {
	const maxObjects = 500
	output, err := r.render(release, values)
	for _, document := range yamldoc.Split([]byte(output)) {
		one, documentErr := r.documents.get(release+string(document), func() (rendering, error) { return r.read(string(document), release, values) })
		all = rendering{append(all.actual, one.actual...), append(all.abstract, one.abstract...), append(all.notes, one.notes...)}
		if err = cmp.Or(err, documentErr); len(all.actual) > maxObjects {
			return all, fmt.Errorf("it gives more than %d objects, which is past the limit", maxObjects)
		}
	}
	return all, err
}

func (r *renderer) read(document, release string, values manifests.Map) (result rendering, err error) {
	set, err := manifests.ParseRendered(document, r.options.Scope)
	if err != nil {
		return result, err
	}
	result.notes = set.Notes
	follow := strings.NewReplacer(release, manifests.ParentName, markedNamespace, manifests.ParentNamespace)
	for _, o := range set.Objects {
		if err := r.options.CheckKind(o.GroupVersionKind()); err != nil {
			return result, o.Errorf(nil, "%v", err)
		}
		notes, isKept := r.replaceRandom(o, values)
		if result.notes = append(result.notes, notes...); !isKept {
			continue
		} else if o.Name() == "" {
			return result, o.Errorf(nil, "a child needs a name")
		}
		content := manifests.AsMap(manifests.MapTexts(o.Content, follow.Replace))
		if metadata := manifests.AsMap(content["metadata"]); !o.IsNamespaced {
			delete(metadata, "namespace")
		} else if o.Namespace() == "" {
			metadata["namespace"] = manifests.ParentNamespace
		}
		abstract := abstraction{marks: r.marks, terms: r.terms}.ofMap(content)
		result.actual = append(result.actual, o.WithContent(manifests.Tidy(content, r.isBuiltin(o))))
		result.abstract = append(result.abstract, o.WithContent(manifests.Tidy(abstract, r.isBuiltin(o))))
	}
	return result, nil
}

func (r *renderer) isBuiltin(o *manifests.Object) bool {
	_, isKnown := r.options.Scope(o.GroupVersionKind())
	return isKnown
}

// evaluate returns the objects that a model gives.
func (r *renderer) evaluate(model []*manifests.Object, inputs *manifests.Inputs) (objects []*manifests.Object) {
	for _, o := range model {
		if inputs.Holds(o.When) {
			objects = append(objects, o.WithContent(manifests.Tidy(manifests.AsMap(inputs.Evaluate(o.Content)), r.isBuiltin(o))))
		}
	}
	return objects
}

// differences returns the places at which two lists of objects differ. A number counts as equal to its text.
func differences(a, b []*manifests.Object) (places []string) {
	rest := slices.Clone(b)
	for _, o := range a {
		isKin := func(other *manifests.Object) bool {
			return other.GroupVersionKind() == o.GroupVersionKind() && other.Template() == o.Template()
		}
		i := slices.IndexFunc(rest, func(other *manifests.Object) bool { return isKin(other) && other.Name() == o.Name() })
		if i < 0 {
			i = slices.IndexFunc(rest, isKin)
		}
		if i < 0 {
			places = append(places, label(o))
			continue
		}
		for _, path := range differingPaths(o.Content, rest[i].Content, nil) {
			places = append(places, label(o)+" "+path.String())
		}
		rest = slices.Delete(rest, i, i+1)
	}
	for _, o := range rest {
		places = append(places, label(o))
	}
	return places
}

func label(o *manifests.Object) string {
	return o.GroupVersionKind().Kind + " " + manifests.Display(o.Name())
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
