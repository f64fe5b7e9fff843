package check

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	rbacMarker   = regexp.MustCompile(`(?m)^\s*//\s*\+kubebuilder:rbac:(.*)$`)
	rbacArgument = regexp.MustCompile(`(\w+)=(\{[^}]*}|[^,]*)`)
)

var missingRBAC = &Rule{
	Name:     "missing-rbac",
	Severity: Error,
	Summary:  "the RBAC markers lack patch or create for a kind that is applied",
	goCode: func(pass *goPass) {
		applied := pass.appliedKinds()
		if applied == nil {
			return
		}
		grants := readGrants(pass.moduleCode())
		for _, a := range applied {
			guess, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: a.kind.name})
			resource := path.Join(guess.Resource, a.subresource)
			// Without a marker for it, a custom resource may have another plural, and any kind a role of its own.
			if len(grants) == 0 || grants[guess.Resource] == nil && (a.kind.group == "" || pass.hasOwnRole(guess.Resource)) {
				continue
			}
			needed := []string{"patch"}
			if a.subresource == "" && !pass.watches("For", a.kind) && !slices.Contains([]string{"Node", "Namespace", "Pod"}, a.kind.name) {
				needed = append(needed, "create") // as it may not exist yet
			}
			verbs := slices.Concat(grants[resource], grants["*"], grants["*/"+a.subresource])
			if needed = slices.DeleteFunc(needed, func(verb string) bool {
				return slices.Contains(verbs, verb) || slices.Contains(verbs, "*")
			}); len(needed) > 0 {
				pass.report(a.pos, fmt.Sprintf("no RBAC marker grants %s on %s, so this apply is forbidden", strings.Join(needed, " or "), resource),
					fmt.Sprintf("add %s to the verbs of a +kubebuilder:rbac marker for it", strings.Join(needed, ";")))
			}
		}
	},
}

// readGrants returns the verbs of the markers, by resource. It ignores groups, and so errs towards silence.
func readGrants(files []string) map[string][]string {
	grants := map[string][]string{}
	for _, src := range files {
		if !strings.Contains(src, "+kubebuilder:rbac:") {
			continue
		}
		for _, marker := range rbacMarker.FindAllStringSubmatch(src, -1) {
			arguments := map[string][]string{}
			for _, argument := range rbacArgument.FindAllStringSubmatch(marker[1], -1) {
				arguments[argument[1]] = strings.FieldsFunc(argument[2], func(r rune) bool { return strings.ContainsRune(";,{}\" \r", r) })
			}
			for _, resource := range arguments["resources"] {
				grants[resource] = append(grants[resource], arguments["verbs"]...)
			}
		}
	}
	return grants
}

// hasOwnRole reports whether a role that is not generated from markers may grant a resource.
func (c *code) hasOwnRole(resource string) bool {
	return slices.ContainsFunc(moduleFiles(c.module(), func(name string) bool {
		return path.Ext(name) == ".yaml" && name != "role.yaml" && name != "leader_election_role.yaml"
	}), func(text string) bool {
		return strings.Contains(text, "rbac.authorization.k8s.io") && (strings.Contains(text, resource) || strings.Contains(text, "cluster-admin"))
	})
}
