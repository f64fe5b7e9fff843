package scaffolds

import "slices"

const claimKind = "PersistentVolumeClaim"

// assignClaims gives each workload storage of its own. A StatefulSet gets a claim template, for a volume in each pod.
// A claim goes to the Deployment of its name, or else to that Job. One that only stood for a template is no child.
func (v *controllerView) assignClaims() {
	var templatesOnly []string
	for _, claim := range slices.Clone(v.Children) {
		// The pod template of an earlier release mounts the claim already.
		if claim.Template != claimKind || claim.isExisting && v.declared.Has(v.Prefix+"PodTemplate") {
			continue
		}
		isTemplate, isMounted := false, false
		for i := range v.Children {
			user := &v.Children[i]
			switch {
			case user.isExisting:
				continue
			case user.Template == "StatefulSet" && user.Sibling(claimKind).Builder == claim.Builder:
				user.HasClaimTemplate, isTemplate = true, true
			case user.Name == claim.Name && !isMounted && (user.Template == "Deployment" || user.Template == "Job" && !isTemplate):
				user.Claim, isMounted = claim.ObjectName(), true
			default:
				continue
			}
			user.conditions = append(user.conditions, claim.conditions...)
		}
		if isTemplate && !isMounted {
			templatesOnly = append(templatesOnly, claim.Builder)
		}
	}
	v.Children = slices.DeleteFunc(v.Children, func(c childView) bool { return slices.Contains(templatesOnly, c.Builder) })
}

func (c childView) hasClaimTemplates() bool {
	return c.HasClaimTemplate || c.manifest != nil && c.Kind.Kind == "StatefulSet"
}

// isMounted reports whether a new pod mounts this claim.
func (c childView) isMounted() bool {
	return slices.ContainsFunc(c.Of.Children, func(other childView) bool { return other.Claim != "" && other.Name == c.Name })
}
