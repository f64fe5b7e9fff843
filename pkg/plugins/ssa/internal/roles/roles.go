// Package roles writes the RBAC markers of scaffolded controllers.
package roles

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-tools/pkg/rbac"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
)

// ForInspection returns what the writer needs to look after the pods and volumes of children of these resources.
func ForInspection(resources []string, hasClaimTemplates bool, scope string) (all []Permission) {
	owns := sets.New(resources...)
	if owns.Has("statefulsets") {
		all = append(all, Permission{"", "pods", []string{"list", "delete"}, scope})
	} else if owns.HasAny("deployments", "daemonsets", "jobs") {
		all = append(all, Permission{"", "pods", []string{"list"}, scope})
	}
	if len(all) > 0 { // Only Events say why a pod cannot be made, or its volumes cannot be mounted.
		all = append(all, Permission{"events.k8s.io", "events", []string{"list"}, scope})
	}
	switch {
	case !owns.Has("persistentvolumeclaims") && hasClaimTemplates:
		all = append(all, Permission{"", "persistentvolumeclaims", []string{"get", "patch"}, scope})
	case owns.Has("persistentvolumeclaims") && scope == "":
		all = append(all, Permission{"storage.k8s.io", "storageclasses", []string{"get"}, scope})
	}
	return all
}

// Permission is some verbs on one resource.
type Permission struct {
	Group, Resource string
	Verbs           []string
	// Scope is the result of the function of that name.
	Scope string
}

// String returns the RBAC marker.
func (p Permission) String() string {
	return Marker(rbacv1.PolicyRule{APIGroups: []string{p.Group}, Resources: []string{p.Resource}, Verbs: p.Verbs}, p.Scope)
}

// Merge joins the permissions for one resource, in the place of the first.
func Merge(all []Permission) (merged []Permission) {
	for _, p := range all {
		i := slices.IndexFunc(merged, func(other Permission) bool { return other.Group == p.Group && other.Resource == p.Resource })
		if i < 0 {
			merged = append(merged, p)
			continue
		}
		for _, verb := range p.Verbs {
			if !slices.Contains(merged[i].Verbs, verb) {
				merged[i].Verbs = append(slices.Clip(merged[i].Verbs), verb)
			}
		}
	}
	return merged
}

// IsGrantedBy reports whether markers have all the verbs.
func (p Permission) IsGrantedBy(rules []rbac.Rule) bool {
	has := func(values []string, value string) bool {
		return slices.Contains(values, value) || slices.Contains(values, "*")
	}
	return !slices.ContainsFunc(p.Verbs, func(verb string) bool {
		return !slices.ContainsFunc(rules, func(rule rbac.Rule) bool {
			return (has(rule.Groups, p.Group) || has(rule.Groups, cmp.Or(p.Group, "core"))) && has(rule.Resources, p.Resource) &&
				has(rule.Verbs, verb) && rule.ResourceNames == nil
		})
	})
}

var bareValue = regexp.MustCompile(`^[A-Za-z*/][\w./*-]*$`)

// Marker returns the comment that grants a rule. A value that is more than a word is quoted, and so stays text.
func Marker(rule rbacv1.PolicyRule, scope string) string {
	argument := func(name string, values []string) string {
		if len(values) == 0 {
			return ""
		}
		written := slices.Clone(values)
		for i, value := range values {
			if value == "" && name == "groups" {
				written[i] = "core"
			} else if !bareValue.MatchString(value) {
				written[i] = strconv.Quote(value)
			}
		}
		return "," + name + "=" + strings.Join(written, ";")
	}
	return "// +kubebuilder:rbac:" + strings.TrimPrefix(argument("groups", rule.APIGroups)+scope+argument("resources", rule.Resources)+
		argument("resourceNames", rule.ResourceNames)+argument("urls", rule.NonResourceURLs)+argument("verbs", rule.Verbs), ",")
}

// Scope returns the argument of a marker that keeps a rule to the manager's namespace, if it has only one.
func Scope(cfg config.Config) string {
	if !cfg.IsNamespaced() {
		return ""
	}
	return ",namespace=" + cfg.GetProjectName() + "-system"
}
