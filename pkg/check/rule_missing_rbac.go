package check

import (
	"fmt"
	"go/token"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var missingRBAC = &Rule{
	Name:     "missing-rbac",
	Severity: Error,
	Summary:  "the RBAC markers lack patch or create for a kind that is applied",
	goCode: func(pass *goPass) {
		applied := pass.AppliedKinds()
		mayCreate := map[token.Pos]bool{}
		for _, a := range applied {
			mayCreate[a.Pos] = true
		}
		for _, write := range pass.Mutations {
			if kind := pass.KindOf(write.Object); kind != (goanalysis.Kind{}) {
				applied = append(applied, goanalysis.AppliedKind{Kind: kind, Pos: write.Lparen})
				mayCreate[write.Lparen] = !write.IsOurs("Update", "PatchFinalizers")
			}
		}
		if applied == nil {
			return
		}
		grants := readGrants(pass.moduleCode())
		for _, a := range applied {
			guess, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: a.Kind.Name})
			resource := path.Join(guess.Resource, a.Subresource)
			// Without a marker for it, a custom resource may have another plural, and any kind a role of its own.
			if len(grants) == 0 || grants[guess.Resource] == nil && (a.Kind.Group == "" || pass.hasOwnRole(guess.Resource)) {
				continue
			}
			needed := []string{"patch"}
			if mayCreate[a.Pos] && a.Subresource == "" && !pass.Watches("For", a.Kind) && !slices.Contains([]string{"Node", "Namespace", "Pod"}, a.Kind.Name) {
				needed = append(needed, "create") // as it may not exist yet
			}
			verbs := slices.Concat(grants[resource], grants["*"], grants["*/"+a.Subresource])
			if needed = slices.DeleteFunc(needed, func(verb string) bool {
				return slices.Contains(verbs, verb) || slices.Contains(verbs, "*")
			}); len(needed) > 0 {
				pass.report(a.Pos, fmt.Sprintf("no RBAC marker grants %s on %s, so this apply is forbidden", strings.Join(needed, " or "), resource),
					fmt.Sprintf("add %s to the verbs of a +kubebuilder:rbac marker for it", strings.Join(needed, ";")))
			}
		}
	},
}

// readGrants returns the verbs of the markers, by resource. It ignores groups, and so errs towards silence.
func readGrants(files []string) map[string][]string {
	grants := map[string][]string{}
	for _, src := range files {
		for _, rule := range goanalysis.RBACRules(src) {
			for _, resource := range rule.Resources {
				grants[resource] = append(grants[resource], rule.Verbs...)
			}
		}
	}
	return grants
}

// hasOwnRole reports whether a role that is not generated from markers may grant a resource.
func (c *goPass) hasOwnRole(resource string) bool {
	return slices.ContainsFunc(moduleFiles(c.module(), func(name string) bool {
		return path.Ext(name) == ".yaml" && name != "role.yaml" && name != "leader_election_role.yaml"
	}), func(text string) bool {
		return strings.Contains(text, "rbac.authorization.k8s.io") && (strings.Contains(text, resource) || strings.Contains(text, "cluster-admin"))
	})
}
