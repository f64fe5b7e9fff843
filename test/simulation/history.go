package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// event is something that can happen to a world.
type event struct {
	// weight is how often it is chosen, beside the others.
	weight int
	// hasParent is true if it happens to one of the parents.
	hasParent bool
	// choices are its variants. It may have none.
	choices []string
	run     func(w *world, parent, choice string) error
}

var events = map[string]event{}

// addEvent returns a value, so that an event's file can call it in a declaration.
//
//nolint:unparam // A declaration needs the value.
func addEvent(name string, e event) event {
	events[name] = e
	return e
}

// Step is one event of a history.
type Step struct{ Event, Parent, Choice string }

// History is what happens to a world, in order.
type History []Step

// String returns the text that ParseHistory reads.
func (h History) String() string {
	lines := make([]string, len(h))
	for i, step := range h {
		lines[i] = strings.Join(strings.Fields(step.Event+" "+step.Parent+" "+step.Choice), " ")
	}
	return strings.Join(lines, "; ")
}

// ParseHistory reads steps of the form "scale db0 3; deploy adds-child; wait".
func ParseHistory(text string) (History, error) {
	var history History
	for line := range strings.SplitSeq(text, ";") {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		e, isKnown := events[name]
		if !isKnown {
			return nil, fmt.Errorf("there is no event %q", name)
		}
		step := Step{Event: name, Choice: rest}
		if e.hasParent {
			step.Parent, step.Choice, _ = strings.Cut(rest, " ")
		}
		history = append(history, step)
	}
	return history, nil
}

// NewHistory returns the history of a seed. Most events go to one parent, since faults lie where events meet.
func NewHistory(seed uint64) History {
	const length = 14
	random := rand.New(rand.NewPCG(seed, 0))
	var names []string
	for _, name := range slices.Sorted(maps.Keys(events)) {
		names = append(names, slices.Repeat([]string{name}, events[name].weight)...)
	}
	parents := append(slices.Repeat(firstParents[:1], 3), firstParents...)
	history := make(History, length)
	for i := range history {
		step := Step{Event: names[random.IntN(len(names))]}
		e := events[step.Event]
		if e.hasParent {
			step.Parent = parents[random.IntN(len(parents))]
		}
		if e.choices != nil {
			step.Choice = e.choices[random.IntN(len(e.choices))]
		}
		history[i] = step
	}
	if seed%2 == 0 {
		return append(History{{Event: "roll-pods"}}, history...)
	}
	return history
}
