package check

import "go.yaml.in/yaml/v3"

var aggregatedRules = &Rule{
	Name:     "aggregated-rules",
	Severity: Warning,
	Summary:  "an aggregated ClusterRole states its rules",
	object: func(report *reporter, obj *object) {
		if !obj.is("rbac.authorization.k8s.io", "ClusterRole") || !is(get(obj.node, "aggregationRule"), yaml.MappingNode) {
			return
		}
		if key, value := entry(obj.node, "rules"); is(value, yaml.SequenceNode) {
			report.node(key, "the control plane owns the rules of an aggregated ClusterRole, so each apply conflicts with it "+
				"or, if forced, wipes them", "remove `rules`, even if the list is empty")
		}
	},
}
