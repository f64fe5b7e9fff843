package chart

import (
	"cmp"
	"fmt"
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
	// randomLengths has those of the texts that were seen at such a place.
	randomLengths map[string][]int
	// chartText is the templates and the defaults.
	chartText string
	// hashes has those of one release, for each place at which they depend on its name.
	hashes map[string][]string
	// hashed has the names under which the templates write a hash.
	hashed    []string
	exponents exponents
	waivers   []waiver
	documents memo[rendering] // Most are the same in many renderings.
}

func (r *renderer) objects(release string, values manifests.Map) (rendering, error) {
	output, err := r.render(release, r.withWaivers(release, values))
	if err != nil {
		return rendering{}, err
	}
	return r.parse(output, release, values)
}

func (r *renderer) parse(output, release string, values manifests.Map) (all rendering, err error) {
	const maxObjects = 500
	output, all.notes = r.exponents.replace(output)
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
	set, err := manifests.ParseRendered(document, r.options.Scope, r.hashed)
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
		result.actual = append(result.actual, o.WithContent(manifests.Tidy(content, r.isBuiltin(o))))
		if abstract := (abstraction{marks: r.marks, terms: r.terms, values: values}).ofObject(o.WithContent(content)); abstract != nil {
			result.abstract = append(result.abstract, abstract.WithContent(manifests.Tidy(abstract.Content, r.isBuiltin(o))))
		}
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
		rounds := []*manifests.Inputs{inputs}
		if o.Each != nil {
			rounds = inputs.Items(o.Each)
		}
		for _, own := range rounds {
			if own.Holds(o.When) {
				objects = append(objects, o.WithContent(manifests.Tidy(manifests.AsMap(own.Evaluate(o.Content)), r.isBuiltin(o))))
			}
		}
	}
	return objects
}
