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
		if toDo := child.ToDo(); toDo != "" {
			slog.Warn(child.Builder + ": " + toDo)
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

// ToDo returns what only the author can say of a child that would otherwise be a copy of another, or nothing.
func (c childView) ToDo() string {
	for _, other := range c.Of.Children {
		switch {
		case other.Builder == c.Builder:
		case c.isServedPort() && other.isServedPort() && c.Name != "" && c.Workload().Builder == other.Workload().Builder:
			return "narrow the selector, since " + other.Builder + " selects the same pods"
		case slices.Contains(workloads, c.Template) && slices.Contains(workloads, other.Template) && c.isSecondTo(other):
			return "give it an image and a count of its own, since it has those of " + other.Builder
		}
	}
	return ""
}

// isServedPort is false for the headless Service, which is meant to select all pods.
func (c childView) isServedPort() bool { return c.Template == "Service" && c.name != headless }

// isSecondTo is true for a workload with a name, and for a Deployment beside a StatefulSet that has none either.
func (c childView) isSecondTo(other childView) bool {
	return c.Name != "" || other.Name == "" && c.Template == "Deployment"
}
