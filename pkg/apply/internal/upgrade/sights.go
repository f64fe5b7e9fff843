package upgrade

import (
	"fmt"
	"maps"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
)

// Sights tell the changes of a build from those of an edit, for a parent whose record names another build.
//
// A change that is found at the first sight of a child may come from the build, and so it waits.
// What changes after that cannot, since the build is the same.
type Sights struct {
	children map[uint64]*Sight
	// hasSeenList is true once all children were named. One that is named for the first time after that comes from an edit.
	hasSeenList bool
	// Earlier is what is known of the edits from before the first sight.
	Earlier record.Edit
}

// Sight is what is known of one child.
type Sight struct {
	// IsKnown is false while nothing shows whether the build changes the child.
	IsKnown bool
	Waits   bool
	// Due are the safe fields that edits have changed since it began to wait.
	Due kinds.SafeFields

	// safe and rest are the parts of the desired state that was seen last.
	safe kinds.SafeFields
	rest string
	// firstRest is what the rest was when the child began to wait.
	firstRest string
}

// Of returns a child's Sight, which it makes if there is none.
func (s *Sights) Of(id uint64) *Sight {
	if s.children == nil {
		s.children = map[uint64]*Sight{}
	}
	if s.children[id] == nil {
		s.children[id] = &Sight{IsKnown: s.hasSeenList}
	}
	return s.children[id]
}

// NoteWholeList takes all children of a parent, also those that were kept or could not be compared.
func (s *Sights) NoteWholeList(ids []uint64) {
	for _, id := range ids {
		s.Of(id)
	}
	s.hasSeenList = true
}

// edit says whether an edit waits. One that was undone does not.
func (s *Sights) edit() record.Edit {
	for _, sight := range s.children {
		if sight.Waits && sight.rest != sight.firstRest {
			return record.EditWaits
		}
	}
	return s.Earlier
}

// endWaits is for a parent that has had its turn. What it could not write then does not wait again.
func (s *Sights) endWaits() {
	s.Earlier = ""
	for _, sight := range s.children {
		sight.Waits = false
	}
}

// IsEdited reports whether a child that waits has another desired state than before, in more than its safe fields.
func (s *Sight) IsEdited(rest string) bool { return s.Waits && rest != s.rest }

// Wait notes a desired state that waits whole.
func (s *Sight) Wait(safe kinds.SafeFields, rest string) {
	if !s.Waits {
		s.Due, s.firstRest = kinds.SafeFields{}, rest
	}
	s.dropOutdated(safe)
	s.IsKnown, s.Waits = true, true
	s.safe, s.rest = safe, rest
}

// dropOutdated keeps a value that was due from undoing a later edit.
func (s *Sight) dropOutdated(safe kinds.SafeFields) {
	maps.DeleteFunc(s.Due, func(path kinds.Path, _ content.Value) bool {
		return safe[path] == nil || !content.Equal(safe[path], s.safe[path])
	})
}

// Pass notes that the build leaves a child alone.
func (s *Sight) Pass() { *s = Sight{IsKnown: true} }

// NoteSafeEdits makes the safe fields due that have changed since the last sight.
func (s *Sight) NoteSafeEdits(safe kinds.SafeFields, live content.Map) {
	s.dropOutdated(safe)
	for path, value := range safe {
		before := s.safe[path]
		if before != nil && content.Equal(value, before) {
			continue
		}
		// The build changes this checksum too. With the final value now, the pods would not restart when its configuration arrives.
		if path.RestartsPods() && !content.Equal(before, content.Field(live, path.Names()...)) {
			value = ownership.Digest(fmt.Append(nil, value))
		}
		s.Due[path] = value
	}
	s.safe = safe
}
