package kinds

import (
	"context"
)

func init() {
	register("rbac.authorization.k8s.io", "ClusterRole", Kind{Adjust: dropAggregatedRules})
}

// dropAggregatedRules leaves the rules of an aggregated role to the control plane, which fills them.
func dropAggregatedRules(_ context.Context, c Child) error {
	if c.Desired.Object["aggregationRule"] != nil {
		delete(c.Desired.Object, "rules")
	}
	return nil
}
