package kinds

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"
)

// Catalog holds the kinds that a project can apply: the built-in ones, and its own SSA kinds.
type Catalog struct {
	config config.Config
	// Builtins lists the kinds of Kubernetes, in each of their versions. It reads client-go on its first call.
	Builtins func() ([]Kind, error)
}

// NewCatalog returns that of the project in the working directory.
func NewCatalog(cfg config.Config) *Catalog {
	return &Catalog{config: cfg, Builtins: sync.OnceValues(readBuiltins)}
}

// Resolve finds children by their kinds, in any letter case, as Kind, version/Kind or group/version/Kind.
// Each may be followed by =NAME.
func (c *Catalog) Resolve(names []string) ([]Child, error) {
	if len(names) == 0 {
		return nil, nil
	}
	builtins, err := c.Builtins()
	if err != nil {
		return nil, err
	}
	resources, err := c.config.GetResources()
	if err != nil {
		return nil, err
	}
	known := slices.Clone(builtins)
	var withoutSSA []Kind
	for _, res := range resources {
		if res.HasAPI() && res.API.SSA {
			known = append(known, OfResource(res))
		} else if res.HasAPI() {
			withoutSSA = append(withoutSSA, OfResource(res))
		}
	}

	var resolved []Child
	for _, text := range names {
		name, suffix, isNamed := strings.Cut(text, "=")
		if faults := validation.IsDNS1123Label(suffix); isNamed && faults != nil {
			return nil, fmt.Errorf("%q: the name must be of lower-case letters, digits and inner hyphens, and at most 63 long", text)
		}
		found := preferred(matching(known, name))
		switch plain := matching(withoutSSA, name); {
		case len(found) == 0 && len(plain) > 0:
			return nil, fmt.Errorf("%s has no apply configuration; first run `edit --ssa --kinds %s`", plain[0], plain[0].Kind)
		case len(found) == 0:
			return nil, fmt.Errorf("%q is neither a built-in kind nor an SSA kind of this project "+
				"(a third party's kind is added with `create child --from`); %s", name, suggest(known, name))
		case len(found) > 1:
			return nil, fmt.Errorf("%q is ambiguous; name one of %s", name, list(found))
		}
		child := Child{found[0], suffix}
		for _, other := range resolved {
			if other == child {
				return nil, fmt.Errorf("%s is there twice; give one a name of its own, as in %s=NAME", text, child.Kind.Kind)
			} else if other.GroupKind() == child.GroupKind() && other.Kind != child.Kind {
				return nil, fmt.Errorf("%s and %s are one kind; name one of them", other.Kind, child.Kind)
			}
		}
		resolved = append(resolved, child)
	}
	return resolved, nil
}

// CheckServed refuses built-in kinds that servers no longer have. Resolve takes them, since PROJECT may record one.
func (c *Catalog) CheckServed(resolved []Child) error {
	var errs []error
	for _, child := range resolved {
		if child.IsBuiltin() {
			builtins, err := c.Builtins()
			errs = append(errs, err, checkServed(child.Kind, builtins))
		}
	}
	return errors.Join(errs...)
}

var kindName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

// AggregatorAPIs are those that Kubernetes serves, and client-go lacks.
var AggregatorAPIs = []string{
	"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService", "apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1/CustomResourceDefinition",
}

// OfManifest describes the kind of a manifest. One that is not built in has no Package.
func (c *Catalog) OfManifest(gvk schema.GroupVersionKind) (Kind, error) {
	builtins, err := c.Builtins()
	if err != nil {
		return Kind{}, err
	}
	if i := slices.IndexFunc(builtins, func(k Kind) bool { return k.GroupVersionKind == gvk }); i >= 0 {
		return builtins[i], checkServed(builtins[i], builtins)
	}
	kind := Kind{GroupVersionKind: gvk, Plural: resource.RegularPlural(gvk.Kind)}
	if i := slices.IndexFunc(AggregatorAPIs, func(api string) bool { return strings.HasPrefix(api, gvk.Group+"/") }); i >= 0 && gvk.GroupVersion().String() != AggregatorAPIs[i] {
		return kind, fmt.Errorf("%s is no longer served; use %s", kind, AggregatorAPIs[i])
	}
	// A CRD's group has a dot, and is none of Kubernetes' own.
	if !strings.Contains(gvk.Group, ".") || slices.ContainsFunc(builtins, func(k Kind) bool { return k.Group == gvk.Group }) ||
		validation.IsDNS1123Subdomain(gvk.Group) != nil || validation.IsDNS1123Label(gvk.Version) != nil || !kindName.MatchString(gvk.Kind) {
		return kind, fmt.Errorf("there is no kind %q; %s", kind, suggest(builtins, gvk.Kind))
	}
	return kind, nil
}

// matching returns one kind alone for a name that is its full one, as PROJECT and messages give it.
func matching(known []Kind, name string) (found []Kind) {
	if i := slices.IndexFunc(known, func(k Kind) bool {
		return strings.EqualFold(k.String(), name) || strings.EqualFold(list([]Kind{k}), name)
	}); i >= 0 {
		return known[i : i+1]
	}
	for _, k := range known {
		versioned := k.Version + "/" + k.Kind
		if slices.ContainsFunc([]string{k.Kind, versioned, k.Group + "/" + versioned, k.ShortGroup + "/" + versioned},
			func(form string) bool { return strings.EqualFold(form, name) }) {
			found = append(found, k)
		}
	}
	return found
}

// preferred keeps, of the built-in kinds, the best version in each group, and no beta if one is stable.
func preferred(found []Kind) []Kind {
	return slices.DeleteFunc(slices.Clone(found), func(k Kind) bool {
		return k.IsBuiltin() && slices.ContainsFunc(found, func(other Kind) bool {
			return other.IsBuiltin() && other.Kind == k.Kind && (other.isStable() && !k.isStable() ||
				other.Group == k.Group && version.CompareKubeAwareVersionStrings(other.Version, k.Version) > 0)
		})
	})
}

// suggest names the kinds that share the most pairs of letters with name.
func suggest(known []Kind, name string) string {
	wanted := letterPairs(name[strings.LastIndex(name, "/")+1:])
	likeness := func(k Kind) float64 {
		pairs := letterPairs(k.Kind)
		return float64(pairs.Intersection(wanted).Len()) / float64(pairs.Union(wanted).Len())
	}
	near := slices.DeleteFunc(preferred(known), func(k Kind) bool { return likeness(k) < 0.3 })
	if len(near) == 0 {
		return "kinds are named as in a manifest, such as Deployment or batch/v1/Job"
	}
	slices.SortStableFunc(near, func(a, b Kind) int { return cmp.Compare(likeness(b), likeness(a)) })
	return "nearest: " + list(near[:min(len(near), 3)])
}

func letterPairs(word string) sets.Set[string] {
	word = "^" + strings.ToLower(word) + "$"
	pairs := sets.New[string]()
	for i := range len(word) - 1 {
		pairs.Insert(word[i : i+2])
	}
	return pairs
}

func list(kinds []Kind) string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = cmp.Or(kind.Group, kind.ShortGroup) + "/" + kind.Version + "/" + kind.Kind
	}
	return strings.Join(names, ", ")
}
