package scaffolds

import (
	"fmt"
	"slices"
	"strings"
)

// childView is what the template of one builder sees.
type childView struct {
	kindView
	builder
	Of       *controllerView
	Builder  string // the function's name
	Template string // the kind, if there is a working builder for it
}

// When returns the test of the spec under which the child exists, or nothing.
func (c childView) When() string { return c.when }

// IsPruned is false for the kinds whose deletion takes data with it.
func (c childView) IsPruned() bool {
	return !slices.Contains([]string{"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition"}, c.Kind.Kind)
}

// IsOwnedByLabel reports whether the child can have no owner reference.
func (c childView) IsOwnedByLabel() bool { return c.Of.Parent.Namespaced && !c.Namespaced }

// ObjectName returns the expression for the child's name.
func (c childView) ObjectName() string {
	if c.IsOwnedByLabel() {
		return "apply.UniqueName(" + c.Of.Var + ")"
	}
	return c.Of.Var + ".Name"
}

// Signature returns that of the builder.
func (c childView) Signature() string {
	return fmt.Sprintf("func %s(%s) *%s.%sApplyConfiguration", c.Builder, c.Of.Param(), c.AC, c.Kind.Kind)
}

// Start returns the expression for the child with its name and labels.
func (c childView) Start() string {
	arguments := c.ObjectName()
	if c.Namespaced {
		arguments += ", " + c.Of.Namespace()
	}
	return fmt.Sprintf("%s.%s(%s).\nWithLabels(%s)", c.AC, c.Kind.Kind, arguments, c.Of.Labels())
}

func (v *controllerView) children(keep func(childView) bool) []childView {
	return slices.DeleteFunc(slices.Clone(v.Children), func(child childView) bool { return !keep(child) })
}

// Unconditional returns the children that always exist.
func (v *controllerView) Unconditional() []childView {
	return v.children(func(c childView) bool { return c.Template != "" && c.when == "" })
}

// Conditional returns the others.
func (v *controllerView) Conditional() []childView {
	return v.children(func(c childView) bool { return c.Template == "" || c.when != "" })
}

// Pruned returns the children whose kinds are passed to Prune.
func (v *controllerView) Pruned() []childView { return v.children(childView.IsPruned) }

// Remade returns the children that a test can delete, and see made again. A claim's deletion waits for a controller.
func (v *controllerView) Remade() []childView {
	return v.children(func(c childView) bool { return c.Template != "" && c.IsPruned() })
}

// Unpruned names the kinds that are not passed to Prune.
func (v *controllerView) Unpruned() string {
	var names []string
	for _, child := range v.children(func(c childView) bool { return !c.IsPruned() }) {
		names = append(names, child.Kind.Kind)
	}
	return strings.Join(names, " or ")
}

// Has reports whether there is a working builder for a kind.
func (v *controllerView) Has(kind string) bool {
	return slices.ContainsFunc(v.Children, func(c childView) bool { return c.Template == kind })
}

// HasSlowChild reports whether the parent cannot become ready on an API server alone.
func (v *controllerView) HasSlowChild() bool {
	return slices.ContainsFunc(v.Children, func(c childView) bool { return c.isSlow })
}

// Workload returns the kind that a Service or an autoscaler is for, or nothing.
func (v *controllerView) Workload() string {
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		if v.Has(kind) {
			return kind
		}
	}
	return ""
}

// HasTwoWorkloads reports whether each needs a selector of its own.
func (v *controllerView) HasTwoWorkloads() bool { return v.Has("Deployment") && v.Has("StatefulSet") }

// Helpers returns the templates of the functions that builders share.
func (v *controllerView) Helpers() (names []string) {
	for _, child := range v.Children {
		names = append(names, child.helpers...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
