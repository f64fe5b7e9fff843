package managedfields

import (
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Loss is what an apply took from one manager. With no manager, it is what the apply put back.
type Loss struct {
	Manager string
	Fields  *fieldpath.Set
}

// Paths names the fields, and no values.
func (l Loss) Paths() string { return strings.ReplaceAll(l.Fields.String(), "\n", ", ") }

// Losses compares the entries from before and after an apply.
func Losses(applier Applier, before, after Entries) []Loss {
	own, others := after.Split(applier)
	var losses []Loss
	for _, entry := range before {
		if lost := entry.Fields.Intersection(own).Leaves().Difference(others); entry.Manager != applier.Manager && !lost.Empty() {
			losses = append(losses, Loss{entry.Manager, lost})
		}
	}
	return losses
}

// Added returns the fields that nobody owned before an apply, and that the applier does now.
func Added(applier Applier, before, after Entries) *fieldpath.Set {
	own, _ := after.Split(applier)
	earlier, others := before.Split(applier)
	return own.Leaves().Difference(earlier).Difference(others)
}
