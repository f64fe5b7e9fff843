package scaffolds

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

// Permissions returns what the operator needs for its children.
func (v *controllerView) Permissions() (all []permission) {
	for _, child := range v.kinds(func(childView) bool { return true }) {
		verbs := []string{"get", "list", "watch", "create", "patch"}
		if child.IsPruned() || len(v.children(func(c childView) bool { return c.GroupKind() == child.GroupKind() && c.IsOwnedByLabel() })) > 0 {
			verbs = append(verbs, "delete")
		}
		all = append(all, permission{child.Group, child.Plural, verbs, v.RBACScope})
	}
	var resources []string
	for _, child := range v.kinds(childView.IsBuiltin) {
		resources = append(resources, child.Plural)
	}
	hasTemplates := len(v.children(childView.hasClaimTemplates)) > 0
	return append(all, inspectionPermissions(resources, hasTemplates, v.RBACScope)...)
}

// inspectionPermissions returns what the writer needs to look after the pods and volumes of children of these resources.
func inspectionPermissions(resources []string, hasClaimTemplates bool, scope string) (all []permission) {
	owns := sets.New(resources...)
	if owns.Has("statefulsets") {
		all = append(all, permission{"", "pods", []string{"list", "delete"}, scope})
	} else if owns.HasAny("deployments", "daemonsets", "jobs") {
		all = append(all, permission{"", "pods", []string{"list"}, scope})
	}
	switch {
	case !owns.Has("persistentvolumeclaims") && hasClaimTemplates:
		all = append(all, permission{"", "persistentvolumeclaims", []string{"get", "patch"}, scope})
	case owns.Has("persistentvolumeclaims") && scope == "":
		all = append(all, permission{"storage.k8s.io", "storageclasses", []string{"get"}, scope})
	}
	return all
}

type permission struct {
	group, resource string
	verbs           []string
	scope           string
}

// String returns the RBAC marker.
func (p permission) String() string {
	return rbacMarker(rbacv1.PolicyRule{APIGroups: []string{p.group}, Resources: []string{p.resource}, Verbs: p.verbs}, p.scope)
}

// isGrantedBy reports whether markers have all the verbs.
func (p permission) isGrantedBy(rules []rbac.Rule) bool {
	has := func(values []string, value string) bool {
		return slices.Contains(values, value) || slices.Contains(values, "*")
	}
	return !slices.ContainsFunc(p.verbs, func(verb string) bool {
		return !slices.ContainsFunc(rules, func(rule rbac.Rule) bool {
			return (has(rule.Groups, p.group) || has(rule.Groups, cmp.Or(p.group, "core"))) && has(rule.Resources, p.resource) &&
				has(rule.Verbs, verb) && rule.ResourceNames == nil
		})
	})
}

var bareValue = regexp.MustCompile(`^[A-Za-z*/][\w./*-]*$`)

// rbacMarker returns the comment that grants a rule. A value that is more than a word is quoted, and so stays text.
func rbacMarker(rule rbacv1.PolicyRule, scope string) string {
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

// rbacScope returns the argument of a marker that keeps a rule to the manager's namespace, if it has only one.
func rbacScope(cfg config.Config) string {
	if !cfg.IsNamespaced() {
		return ""
	}
	return ",namespace=" + cfg.GetProjectName() + "-system"
}
