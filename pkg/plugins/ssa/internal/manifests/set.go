package manifests

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Set is the objects that become children, in the order in which they are applied.
type Set struct {
	Objects []*Object
	// Secrets were left out for their values, and are the user's to create.
	Secrets []Secret
	// Notes say what was left out, cleaned or replaced.
	Notes []string

	// Keys are the values of a chart that the objects depend on, and Terms stand for them in texts.
	Keys  []*Key
	Terms *Terms
	// LeftOut are the keys that the builders do not follow, and Refusals are the chart's own checks.
	LeftOut  []*Key
	Refusals []Refusal
	// TODOs say what the user has to write, where that is in no one builder.
	TODOs []string
}

// Scope tells whether a kind is namespaced, if that is known.
type Scope func(schema.GroupVersionKind) (isNamespaced, isKnown bool)

// New makes children of the objects in the sources. Without an instance's name, it takes that of the labels.
func New(sources []Source, instance string, scope Scope) (*Set, error) {
	var all []*Object
	for _, source := range sources {
		objects, err := parse(source)
		if err != nil {
			return nil, err
		} else if all = append(all, objects...); len(all) > maxObjects {
			return nil, fmt.Errorf("%s: more than %d objects, which is past the limit", source.Name, maxObjects)
		}
	}
	s := &Set{}
	for _, o := range all {
		o.findScope(all, scope)
	}
	s.Objects = slices.DeleteFunc(slices.Clone(all), func(o *Object) bool { return s.leaveOut(o, all) })
	if len(s.Objects) == 0 {
		return nil, errors.New(strings.Join(append([]string{"there is no object to make a child of"}, s.Notes...), "\n"))
	}
	for _, o := range s.Objects {
		s.clean(o)
		o.replaceChecksums()
	}
	s.dropBundles(all)
	if err := errors.Join(checkSecrets(s.Objects, all), s.followParent(instance, all)); err != nil {
		return nil, err
	}
	if err := s.checkNames(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(s.Objects, func(a, b *Object) int {
		return cmp.Or(Rank(a.GroupVersionKind().Kind)-Rank(b.GroupVersionKind().Kind),
			strings.Compare(a.GroupVersionKind().String(), b.GroupVersionKind().String()), strings.Compare(a.Name(), b.Name()))
	})
	return s, nil
}

// Note tells the user of something that was done to an object, once.
func (s *Set) Note(o *Object, path Path, format string, args ...any) {
	if note := o.Describe(path, format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

var clusterScopedKind = regexp.MustCompile(`^Cluster.|Class$|^APIService$`)

// findScope asks a CRD among the manifests about a kind that is not known. Without one it goes by convention.
func (o *Object) findScope(all []*Object, scope Scope) {
	gvk := o.GroupVersionKind()
	var isKnown bool
	if o.IsNamespaced, isKnown = scope(gvk); !isKnown {
		o.IsNamespaced = o.Namespace() != "" || !clusterScopedKind.MatchString(gvk.Kind)
	}
	for _, crd := range all {
		if spec := crd.Content[specField]; crd.is(crdKind) && TextAt(spec, "group") == gvk.Group && TextAt(spec, "names", "kind") == gvk.Kind {
			o.IsNamespaced, o.Plural = TextAt(spec, "scope") != "Cluster", TextAt(spec, "names", "plural")
		}
	}
}

func (s *Set) checkNames() error {
	for i, o := range s.Objects {
		if o.Name() == "" || content.IsPathSegmentName(o.Name()) != nil || strings.ContainsAny(o.Name(), "{} \n") {
			return o.Errorf(Path{metadataField, nameField}, "a child needs a valid name, and cannot have generateName in its place")
		}
		for _, earlier := range s.Objects[:i] {
			if o.is(earlier.GroupVersionKind().GroupKind().String()) && o.Name() == earlier.Name() && o.Namespace() == earlier.Namespace() {
				return o.Errorf(nil, "there are two objects of this name; the other is at %s", strings.TrimSuffix(earlier.Describe(nil, ""), ": "))
			}
		}
	}
	return nil
}

// order has each kind after those that it may refer to. Others stand at the empty name.
var order = []string{
	"PriorityClass", "StorageClass", "IngressClass", "ResourceQuota", "LimitRange", "NetworkPolicy",
	"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding",
	"ConfigMap", "Secret", "PersistentVolume", "PersistentVolumeClaim", "Service",
	"Pod", "DaemonSet", "Deployment", "StatefulSet", "Job", "CronJob",
	"PodDisruptionBudget", "HorizontalPodAutoscaler", "Ingress", "",
	"APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// Rank returns the place of a kind in the order of applying.
func Rank(kind string) int {
	if !slices.Contains(order, kind) {
		kind = ""
	}
	return slices.Index(order, kind)
}

// UsedKeys returns those that some object reads or tests.
func (s *Set) UsedKeys() sets.Set[*Key] {
	used := sets.New[*Key]()
	for _, o := range s.Objects {
		used.Insert(o.Each)
		s.Terms.Visit(&Choice{When: o.When, Then: o.Content}, nil, func(_ Path, value Value) {
			if test, isTest := value.(Test); isTest {
				s.Terms.Visit(test.Operand, nil, func(_ Path, value Value) { used.Insert(KeyOf(value)) })
			}
			used.Insert(KeyOf(value))
		})
	}
	return used
}
