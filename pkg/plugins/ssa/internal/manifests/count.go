package manifests

import "strings"

// Count is a field of the spec that is the replica count of some workloads, and nothing more than that.
type Count struct {
	// Field is its path in the spec, with dots.
	Field   string
	Default int64
	// Key is nil unless it is a chart's.
	Key *Key
	Of  []*Object
}

// MainCount returns that of the first StatefulSet that has one, or else of the first Deployment.
func (s *Set) MainCount() (main Count, exists bool) {
	for _, kind := range []string{"StatefulSet.apps", "Deployment.apps"} {
		for _, o := range s.Objects {
			count := s.countIn(At(o.Content, specField, replicasField))
			if o.ReplicasField != "" {
				count = Count{Field: strings.ToLower(o.ReplicasField[:1]) + o.ReplicasField[1:], Default: 1}
			}
			if !o.is(kind) || count.Field == "" {
				continue
			}
			if main.Field == "" {
				main = count
			}
			// A chart may make one of two workloads.
			if main.Field == count.Field {
				main.Of = append(main.Of, o)
			}
		}
	}
	return main, main.Field != ""
}

func (s *Set) countIn(value Value) Count {
	if term := s.Terms.Of(TextAt(value)); term != nil {
		value = term
	}
	switch value := value.(type) {
	case *Parameter:
		return Count{Field: value.Field, Default: value.Replicas}
	case *Reference:
		if value.Formula != (Formula{}) || value.Key.In != nil {
			return Count{}
		}
		byDefault, isSet := value.Key.Default.(int64)
		if !isSet {
			byDefault = 1
		}
		return Count{Field: value.Key.String(), Default: byDefault, Key: value.Key}
	case *Choice:
		if count := s.countIn(value.Then); count.Field != "" {
			return count
		}
		return s.countIn(value.Else)
	}
	return Count{}
}
