package scaffolds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/roles"
)

// releaseResources are those in which a takeover looks for a Helm release, and for its autoscalers.
var releaseResources = []schema.GroupResource{
	{Resource: "configmaps"}, {Resource: "services"}, {Group: "apps", Resource: "daemonsets"}, {Group: "apps", Resource: "deployments"},
	{Group: "apps", Resource: "statefulsets"}, {Group: "batch", Resource: "cronjobs"}, {Group: "autoscaling", Resource: "horizontalpodautoscalers"},
}

// Permissions returns what the operator needs for its children.
func (v *controllerView) Permissions() (all []roles.Permission) {
	for _, child := range v.kinds(func(childView) bool { return true }) {
		verbs := []string{"get", "list", "watch", "create", "patch"}
		if child.IsPruned() || len(v.children(func(c childView) bool { return c.GroupKind() == child.GroupKind() && c.IsOwnedByLabel() })) > 0 {
			verbs = append(verbs, "delete")
		}
		all = append(all, roles.Permission{Group: child.Group, Resource: child.Plural, Verbs: verbs, Scope: v.RBACScope})
	}
	if v.readsSecrets() && len(v.children(func(c childView) bool { return c.IsBuiltin() && c.Kind.Kind == "Secret" })) == 0 {
		all = append(all, roles.Permission{Resource: "secrets", Verbs: []string{"get", "list", "watch"}, Scope: v.RBACScope})
	}
	for _, looked := range releaseResources {
		if slices.Contains(v.MigrateFrom, "helm") && len(v.Children) > 0 &&
			!slices.ContainsFunc(v.Children, func(c childView) bool { return c.Group == looked.Group && c.Plural == looked.Resource }) {
			all = append(all, roles.Permission{Group: looked.Group, Resource: looked.Resource, Verbs: []string{"list"}, Scope: v.RBACScope})
		}
	}
	var resources []string
	for _, child := range v.kinds(childView.IsBuiltin) {
		resources = append(resources, child.Plural)
	}
	hasTemplates := len(v.children(childView.hasClaimTemplates)) > 0
	all = append(all, roles.ForInspection(resources, hasTemplates, v.RBACScope)...)
	// A dry run of a pod shows whether a policy assigns its fsGroup.
	if len(v.children(func(c childView) bool { return c.Claim != "" || c.HasClaimTemplate })) > 0 {
		all = append(all, roles.Permission{Resource: "pods", Verbs: []string{"create"}, Scope: v.RBACScope})
	}
	return roles.Merge(all)
}

// PermissionsWithEvents adds what a new controller needs to raise Events.
func (v *controllerView) PermissionsWithEvents() []roles.Permission {
	events := roles.Permission{Group: "events.k8s.io", Resource: "events", Verbs: []string{"create", "patch"}, Scope: v.RBACScope}
	return roles.Merge(append(v.Permissions(), events))
}

func (v *controllerView) readsSecrets() bool {
	return len(v.children(func(c childView) bool { return c.manifest != nil && c.manifest.NeedsSecrets })) > 0
}
