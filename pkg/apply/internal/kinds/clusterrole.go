package kinds

import (
	"context"
)

// dropAggregatedRules leaves the rules of an aggregated role to the control plane, which fills them.
func dropAggregatedRules(_ context.Context, c Draft) error {
	if c.Desired.Object["aggregationRule"] != nil {
		delete(c.Desired.Object, "rules")
	}
	return nil
}
