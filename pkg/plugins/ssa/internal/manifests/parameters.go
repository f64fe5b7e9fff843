package manifests

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"
)

const replicasField = "replicas"

// Parameter is a value that an optional field of the spec overrides. It takes that value's place in an object.
type Parameter struct {
	// Field is its name in JSON.
	Field string
	// Image is the default of an image. If there is none, the field is a count, and Replicas its default.
	Image    string
	Replicas int64
	// Of names the containers or the workload.
	Of []string
}

// GoName returns the name of the field in Go.
func (p *Parameter) GoName() string { return Camel(p.Field) }

// Camel joins the letters and digits of a text into part of a Go name.
func Camel(text string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > unicode.MaxASCII || !isAlphanumeric(byte(r)) }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// ShortName returns what tells an object's name from those of the others, such as "headless". It may be empty.
func (s *Set) ShortName(o *Object) string {
	words := func(o *Object) []string {
		return strings.FieldsFunc(o.Example().Name(), func(r rune) bool { return strings.ContainsRune("-.:"+ParentName+ParentNamespace, r) })
	}
	own := words(o)
	common := len(own)
	for _, other := range s.Objects {
		if strings.Contains(other.Example().Name(), ParentName) == strings.Contains(o.Example().Name(), ParentName) {
			for theirs := words(other); common > len(theirs) || !slices.Equal(own[:common], theirs[:common]); {
				common--
			}
		}
	}
	return strings.Join(own[common:], "-")
}

// LeaveCountsToAutoscalers takes the replica count out of each object that an autoscaler among the others manages.
// It returns the workloads that have none.
func (s *Set) LeaveCountsToAutoscalers() (fixed []*Object) {
	for _, o := range s.Objects {
		isScaled := slices.ContainsFunc(s.Objects, func(other *Object) bool {
			target := At(other.Content, specField, "scaleTargetRef")
			kind := TextAt(target, "kind")
			return TextAt(target, nameField) == o.Name() && (kind == o.GroupVersionKind().Kind || kind == "" && o.is("Deployment.apps"))
		})
		if name := TextAt(o.Content, specField, "scaleTargetRef", nameField); name != "" && !slices.ContainsFunc(s.Objects, func(other *Object) bool {
			return other != o && other.Name() == name && other.is("Deployment.apps", "StatefulSet.apps")
		}) {
			s.Note(o, nil, "it scales %s, which is not among these. If that has a builder, take WithReplicas out of it, or the two will fight", name)
		}
		if !isScaled && o.is("Deployment.apps", "StatefulSet.apps") {
			fixed = append(fixed, o)
		} else if isScaled && At(o.Content, specField, replicasField) != nil {
			s.Note(o, Path{specField, replicasField}, "left out, as an autoscaler manages it")
			delete(AsMap(o.Content[specField]), replicasField)
		}
	}
	return fixed
}

// Parameterize puts a Parameter in the place of each image, and of each workload's count. No field gets a name that is taken.
func (s *Set) Parameterize(workloads []*Object, taken sets.Set[string]) (all []*Parameter) {
	name := func(suffix string, hints ...string) string {
		field := ""
		for i := 0; field == "" || taken.Has(field); i++ {
			field = Camel(hints[min(i, len(hints)-1)]+"-"+suffix) + strings.Repeat("X", max(i+1-len(hints), 0))
			if field = strings.ToLower(field[:1]) + field[1:]; !unicode.IsLetter(rune(field[0])) {
				field = suffix + Camel(field)
			}
		}
		taken.Insert(field)
		return field
	}
	var hints [][]string
	for _, o := range s.Objects {
		Walk(o.Content, nil, func(path Path, value Value) {
			image, container := TextAt(value, "image"), TextAt(value, nameField)
			if !isContainer(path) || image == "" || strings.ContainsAny(image, ParentName+ParentNamespace) {
				return
			}
			i := slices.IndexFunc(all, func(p *Parameter) bool { return p.Image == image })
			if i < 0 {
				repository, _, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
				i, all, hints = len(all), append(all, &Parameter{Image: image}), append(hints, []string{"", strings.TrimSuffix(repository, "@sha256"), container})
			}
			if AsMap(value)["image"] = all[i]; !slices.Contains(all[i].Of, container) {
				all[i].Of = append(all[i].Of, container)
			}
		})
	}
	for i, p := range all {
		p.Field = name("image", hints[i][min(len(all)-1, 1):]...)
	}
	for _, o := range workloads {
		spec, kind := AsMap(o.Content[specField]), o.GroupVersionKind().Kind
		count, isStated := spec[replicasField].(int64)
		if spec == nil || !isStated && spec[replicasField] != nil { // which is refused later
			continue
		}
		p := &Parameter{Replicas: count, Of: []string{kind + " " + o.Name()}}
		p.Field = name(replicasField, []string{"", s.ShortName(o), s.ShortName(o) + "-" + kind, o.Name()}[min(len(workloads)-1, 1):]...)
		if all = append(all, p); isStated {
			spec[replicasField] = p
		} else {
			o.ReplicasField = p.GoName()
		}
	}
	return all
}
