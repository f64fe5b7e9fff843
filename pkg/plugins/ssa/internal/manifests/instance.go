package manifests

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const instanceLabel = "app.kubernetes.io/instance"

// followParent puts ParentName and ParentNamespace where the manifests have the instance's.
func (s *Set) followParent(instance string, all []*Object) error {
	isGuessed := instance == ""
	if isGuessed {
		labelled := sets.New[string]()
		for _, o := range s.Objects {
			labelled.Insert(TextAt(o.Content, metadataField, labelsField, instanceLabel))
		}
		if labelled.Delete("").Len() > 1 {
			return fmt.Errorf("the label %s has the values %s; choose one with --instance", instanceLabel, strings.Join(sets.List(labelled), ", "))
		}
		instance, _ = labelled.PopAny()
	}
	f := newFollower(s, instance, findNamespace(s.Objects), all)
	for _, o := range s.Objects {
		if metadata := AsMap(o.Content[metadataField]); metadata != nil && o.IsNamespaced {
			metadata[namespaceField] = cmp.Or(o.Namespace(), f.namespace)
		} else {
			delete(metadata, namespaceField)
		}
		o.Content = AsMap(mapTexts(o.Content, nil, func(path Path, text string, isKey bool) string { return f.follow(o, path, text, isKey) }))
		if o.IsNamespaced && o.Namespace() != ParentNamespace {
			s.Note(o, nil, "it stays in its namespace, as %q is taken for the parent's", f.namespace)
		}
		if !strings.Contains(o.Name(), ParentName) && instance != "" {
			s.Note(o, nil, "its name does not have the instance's, so two parents would both want it")
		}
	}
	for i, secret := range s.Secrets {
		s.Secrets[i].Name = f.follow(s.Objects[0], Path{metadataField, nameField}, secret.Name, false)
	}
	switch {
	case instance == "":
		s.Notes = append(s.Notes, "No object has the label "+instanceLabel+", so all names stay, and a namespace can hold one parent. "+
			"To have them follow the parent, name the instance with --instance")
	case isGuessed && !slices.ContainsFunc(s.Objects, func(o *Object) bool { return strings.Contains(o.Name(), ParentName) }):
		return fmt.Errorf("the label %s is %q, and no object's name has that, so the names could not follow the parent; "+
			"give the word that they start with to --instance", instanceLabel, instance)
	case !f.hasFollowed:
		return fmt.Errorf("--instance: no name, label or reference has %q", instance)
	case f.isAlsoOtherWord:
		s.Notes = append(s.Notes, fmt.Sprintf("%q is the instance's name and also another word here. If this is a chart, "+
			"the result is surer when it is rendered under a name like release-name, which is Helm's default", instance))
	}
	return nil
}

var serviceHost = regexp.MustCompile(`([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b`)

// findNamespace returns that of most objects. If they have none, it is where they look for each other.
func findNamespace(objects []*Object) string {
	stated, referred := map[string]int{}, map[string]int{}
	has := func(label string) bool {
		return slices.ContainsFunc(objects, func(o *Object) bool { return o.label == label })
	}
	for _, o := range objects {
		if o.IsNamespaced {
			stated[o.Namespace()]++
		}
		Walk(o.Content, nil, func(path Path, value Value) {
			isNamesake := len(path) == 1 && path[0] == metadataField && !o.is("Service", "ServiceAccount")
			if name := TextAt(value, nameField); !isNamesake && (has("ServiceAccount "+name) || has("Service "+name)) {
				referred[TextAt(value, namespaceField)]++
			}
			for _, host := range serviceHost.FindAllStringSubmatch(TextAt(value), -1) {
				if has("Service " + host[1]) {
					referred[host[2]]++
				}
			}
		})
	}
	for namespace, count := range stated { // kube-system is no release's
		if referred[namespace] > 0 && namespace == "kube-system" && count < stated[""] {
			delete(referred, namespace)
		}
	}
	delete(referred, "")
	return cmp.Or(commonest(stated), commonest(referred), "default")
}

func commonest(counts map[string]int) (best string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] >= counts[best] {
			best = name
		}
	}
	return best
}
