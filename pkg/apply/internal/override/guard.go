package override

import (
	"fmt"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// A patch is judged by the object that comes of it, and never by its text. protected.go lists what is looked for.

// checkChild refuses a child that no patch may touch.
func checkChild(c Child, allowed Allowance) error {
	required := c.Requires | protectedGroups[c.GVK.Group]
	if !allowed.Has(required) {
		return fmt.Errorf("it changes this %s, %s", c.GVK.Kind, allowed.explain(required))
	}
	return nil
}

// checkFields refuses a change that gives the object a right, or takes a restriction from it.
func checkFields(c Child, before, after content.Map, allowed Allowance) error {
	oldFields, _ := fieldsOf(before)
	newFields, newItems := fieldsOf(after)

	oldGrants := grantsOf(c, oldFields)
	for _, grant := range grantsOf(c, newFields) {
		if !allowed.Has(grant.requires) && !slices.ContainsFunc(oldGrants, func(old finding) bool { return old.isKeptBy(grant.field) }) {
			return fmt.Errorf("it sets %s, %s", grant.path, allowed.explain(grant.requires))
		}
	}
	oldRestrictions := find(c, oldFields, restrictions)
	for _, mount := range claimMounts(before, oldFields) {
		oldRestrictions = append(oldRestrictions, finding{field: mount, requires: Volumes})
	}
	kept := slices.Concat(newFields, claimMounts(after, newFields))
	for _, restriction := range oldRestrictions {
		// A container's restrictions go with the container.
		isGone := restriction.requires == Privileges && restriction.item != "" && !slices.Contains(newItems, restriction.item)
		if !allowed.Has(restriction.requires) && !isGone && !slices.ContainsFunc(kept, restriction.isKeptBy) {
			return fmt.Errorf("it changes or removes %s, %s", restriction.path, allowed.explain(restriction.requires))
		}
	}
	return checkReferences(c, oldFields, newFields, allowed)
}

func grantsOf(c Child, fields []field) []finding {
	return append(find(c, fields, grants), powerfulContainers(fields)...)
}

func find(c Child, fields []field, rules []rule) (found []finding) {
	for _, f := range fields {
		for _, r := range rules {
			isNamed := r.names == nil || slices.Contains(r.names, f.name) && !f.hasFreeName(c)
			if isNamed && (r.when == nil || r.when(c, f)) {
				found = append(found, finding{f, r.requires, r.mayBecome})
			}
		}
	}
	return found
}
