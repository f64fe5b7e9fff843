package scaffolds

import (
	"fmt"
	"log/slog"
	"slices"
)

// warnOfReferences names the new builders that may not be tied to the pods that their author means.
func (v *controllerView) warnOfReferences() {
	for _, child := range v.added() {
		if doubt := child.referenceDoubt(); doubt != "" {
			slog.Warn(child.Builder + " " + doubt)
		}
	}
}

func (c childView) referenceDoubt() string {
	is := func(kinds ...string) bool { return slices.Contains(kinds, c.Template) }
	hasNoWorkload := c.Workload().Template == ""
	switch {
	case is("Service", "PodDisruptionBudget") && hasNoWorkload:
		return fmt.Sprintf("selects pods by %s; check that those are the ones you mean", c.Selector())
	case is("HorizontalPodAutoscaler") && hasNoWorkload:
		return "scales a Deployment of the parent's name; check that this is the one you mean"
	case is("Secret", "ServiceAccount") && c.Name != "", is(claimKind) && !c.isMounted():
		return "is used by no pod until you name it in a pod template"
	}
	return ""
}
