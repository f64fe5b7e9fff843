package manifests

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

const (
	roleKind        = "Role.rbac.authorization.k8s.io"
	clusterRoleKind = "ClusterRole.rbac.authorization.k8s.io"
)

var create = []string{"create"}

// defaultRoles are those of Kubernetes that charts commonly bind.
var defaultRoles = map[string][]rbacv1.PolicyRule{
	"ClusterRole system:auth-delegator": {
		{APIGroups: []string{"authentication.k8s.io"}, Resources: []string{"tokenreviews"}, Verbs: create},
		{APIGroups: []string{"authorization.k8s.io"}, Resources: []string{"subjectaccessreviews"}, Verbs: create},
	},
	"Role extension-apiserver-authentication-reader": {{
		APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"extension-apiserver-authentication"},
		Verbs: []string{"get", "list", "watch"},
	}},
}

// Grants returns the rules that an object grants. The server lets the operator write it only if it has them itself.
func (s *Set) Grants(o *Object) (rules []rbacv1.PolicyRule) {
	if o.Examples == nil {
		return s.grants(o)
	}
	for _, example := range o.Examples {
		for _, rule := range s.grants(example) {
			if !slices.ContainsFunc(rules, func(other rbacv1.PolicyRule) bool { return other.String() == rule.String() }) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

func (s *Set) grants(o *Object) (rules []rbacv1.PolicyRule) {
	if ref := o.Content["roleRef"]; o.GroupVersionKind().Group == rbacv1.GroupName && ref != nil {
		kind, name := TextAt(ref, "kind"), TextAt(ref, nameField)
		rules = defaultRoles[kind+" "+name]
		if rules == nil && !slices.ContainsFunc(s.Objects, func(role *Object) bool { return role.is(kind+"."+rbacv1.GroupName) && role.HasName(name) }) {
			s.Note(o, Path{"roleRef"}, "the operator can bind %s %s only if it has all its rules; add RBAC markers for them, or for bind on that role", kind, name)
		}
		return rules
	} else if !o.is(roleKind, clusterRoleKind) {
		return nil
	}
	if o.Content["aggregationRule"] != nil {
		s.Note(o, Path{"aggregationRule"}, "only a role with escalate can write this; add an RBAC marker for that, if you accept what it allows")
	}
	for _, rule := range AsList(o.Content["rules"]) {
		names := textsAt(rule, "resourceNames")
		if strings.ContainsAny(strings.Join(names, ""), ParentName+ParentNamespace) || o.tree == nil { // Each parent has its own, and a chart's values may change them.
			names = nil
		}
		rules = append(rules, rbacv1.PolicyRule{
			APIGroups: textsAt(rule, "apiGroups"), Resources: textsAt(rule, "resources"), ResourceNames: names,
			NonResourceURLs: textsAt(rule, "nonResourceURLs"), Verbs: textsAt(rule, "verbs"),
		})
	}
	return rules
}
