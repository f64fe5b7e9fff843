package decide

import "slices"

// Takeover is the adoption of objects that someone else has made, together with the creation of the children that they lack.
// It is done whole, or not at all.
type Takeover struct {
	// IsActive is false if there is nothing to take over.
	IsActive bool
	// IsBlocked is true if none of it may be written.
	IsBlocked bool
	// isFirst is true if the parent has no child yet, so that whoever made the objects has also run their Jobs.
	isFirst bool
}

// TakeoverOf returns the state of a parent's takeover.
func TakeoverOf(parent Parent, children []Observation) Takeover {
	t := Takeover{isFirst: !parent.HadChildren && !slices.ContainsFunc(children, func(c Observation) bool { return c.Exists })}
	// What is left of a release after its takeover is no reason to hold back a missing child.
	hasOffers := slices.ContainsFunc(children, func(c Observation) bool { return c.Need == Adoption })
	t.IsActive = hasOffers || parent.HasRelease && t.isFirst
	if !t.IsActive {
		return t
	}
	t.IsBlocked = !parent.IsListWhole || slices.ContainsFunc(children, func(c Observation) bool {
		isUnconfirmed := t.IsDifference(c) && !parent.MayOverwrite
		return c.HasFailed || t.Includes(c) && c.IsHeld || isUnconfirmed
	})
	return t
}

// Includes reports whether a child is part of the takeover. One that the parent has had is looked after as usual.
func (t Takeover) Includes(child Observation) bool {
	isNew := (child.Need == Creation || child.Need == Run) && !child.WasChild
	return t.IsActive && (child.Need == Adoption || isNew)
}

// HoldsBack reports whether a child waits for a takeover that is blocked. Before the first one, so do fields on other people's objects.
func (t Takeover) HoldsBack(child Observation) bool {
	return t.IsBlocked && (t.Includes(child) || t.isFirst && child.Need == Change)
}

// AssumesRun reports whether a missing Job counts as complete. Running it could seed live data again.
func (t Takeover) AssumesRun(child Observation) bool {
	return t.Includes(child) && child.Need == Run && t.isFirst
}

// IsDifference reports whether the takeover needs a user's consent for a child.
func (t Takeover) IsDifference(child Observation) bool {
	if child.Need == Adoption {
		return child.Differs
	}
	return t.Includes(child) && !t.AssumesRun(child)
}
