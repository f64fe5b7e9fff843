package scaffolds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/emit"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// addOwned adds the children of --owns, in the order of applying. The existing ones are there to be referred to.
func (v *controllerView) addOwned(earlier, added []kinds.Child) {
	all := slices.Concat(earlier, added)
	rank := func(child kinds.Child) int {
		if i := builderIndex(child, all); i < len(builders) && v.canRead(builders[i].fields, slices.Contains(added, child)) {
			return i
		}
		return len(builders)
	}
	slices.SortStableFunc(all, func(a, b kinds.Child) int { return rank(a) - rank(b) })
	for _, owned := range slices.Clone(all) {
		child := childView{kindView: v.Imports.add(owned.Kind), Of: v, Name: owned.Name, isExisting: !slices.Contains(added, owned)}
		start := v.Prefix + manifests.Camel(owned.Name)
		child.Builder = start + owned.Kind.Kind
		if slices.ContainsFunc(v.Children, func(other childView) bool { return other.Builder == child.Builder }) {
			child.Builder = start + manifests.Camel(child.API) + owned.Kind.Kind
		}
		if i := rank(owned); i < len(builders) {
			child.Template, child.builder = owned.Kind.Kind, builders[i]
		}
		for _, f := range child.fields {
			if v.spec != nil && f.IsRequired && !v.spec[f.Name].IsRequired {
				child.conditions = append(child.conditions, f.isSet)
			}
		}
		if child.when != "" {
			child.conditions = append(child.conditions, child.when)
		}
		v.Children = append(v.Children, child)
	}
}

// canRead reports whether the spec has these fields, or can be given those that it lacks.
func (v *controllerView) canRead(fields []field, mayAdd bool) bool {
	return v.IsNew || v.spec != nil && !slices.ContainsFunc(fields, func(f field) bool {
		declared, exists := v.spec[f.Name]
		return exists && declared.Type != f.Type || !exists && !mayAdd
	})
}

// children returns some of those that are scaffolded now.
func (v *controllerView) children(keep func(childView) bool) []childView {
	return slices.DeleteFunc(slices.Clone(v.Children), func(child childView) bool { return child.isExisting || !keep(child) })
}

func (v *controllerView) added() []childView { return v.children(func(childView) bool { return true }) }

// Unconditional returns the children that always exist.
func (v *controllerView) Unconditional() []childView {
	return v.children(func(c childView) bool { return !c.isConditional() })
}

// Conditional returns the others.
func (v *controllerView) Conditional() []childView { return v.children(childView.isConditional) }

// ListDirective returns what the linter needs above the function that lists the children.
func (v *controllerView) ListDirective() string {
	var statements []string
	for _, child := range v.Conditional() {
		statements = append(statements, child.Append("", ""))
	}
	if directive := emit.ComplexityDirective(strings.Join(statements, "\n")); directive != "" {
		return "//\n" + directive
	}
	return ""
}

// kinds returns the first child of each kind.
func (v *controllerView) kinds(keep func(childView) bool) (firsts []childView) {
	for _, child := range v.children(keep) {
		if !slices.ContainsFunc(firsts, func(other childView) bool { return other.GroupKind() == child.GroupKind() }) {
			firsts = append(firsts, child)
		}
	}
	return firsts
}

// moreArguments returns the text that adds to those of a call, in lines of a readable length.
func moreArguments(arguments []string) string {
	const width = 90
	var text strings.Builder
	line := 0
	for _, argument := range arguments {
		separator := ", "
		if line += len(separator + argument); line > width {
			separator, line = ",\n", len(argument)
		}
		text.WriteString(separator + argument)
	}
	return text.String()
}

// Has reports whether there is a working builder for the child of a kind that has the parent's name.
func (v *controllerView) Has(kind string) bool {
	return slices.ContainsFunc(v.Children, func(c childView) bool { return c.Template == kind && c.Name == "" })
}

// HasField reports whether the spec has a field of the scaffold's.
func (v *controllerView) HasField(name string) bool {
	return slices.ContainsFunc(v.Fields, func(f field) bool { return f.Name == name })
}

// MayWait reports whether the parent may not become ready in a test, for lack of a controller or a Secret.
func (v *controllerView) MayWait() bool {
	return slices.ContainsFunc(v.Children, func(c childView) bool {
		return c.manifest != nil || !c.IsBuiltin() || c.Template == "HorizontalPodAutoscaler"
	})
}

// Workload returns the kind of the workload that has the parent's name, or nothing.
func (v *controllerView) Workload() string { return childView{Of: v}.Workload().Template }

// helpers returns what the builders of templates share, and the package lacks.
func (v *controllerView) helpers() (before, after []string) {
	for _, child := range v.children(func(c childView) bool { return c.manifest == nil }) {
		if before, after = []string{"labels"}, append(after, child.helpers...); child.HasTwin() {
			after = append(after, "workloadLabel")
		}
	}
	isDeclared := func(helper string) bool { return v.declared.Has(v.Prefix + manifests.Camel(helper)) }
	slices.Sort(after)
	return slices.DeleteFunc(before, isDeclared), slices.DeleteFunc(slices.Compact(after), isDeclared)
}

// checkChild refuses a child that the controller could not have.
func (v *controllerView) checkChild(child kinds.Child) error {
	switch {
	case child.GroupKind() == v.Parent.GroupKind():
		return fmt.Errorf("a %s cannot own a %[1]s, since that would own one too", child.Kind.Kind)
	case v.Parent.Namespaced && !child.Namespaced && v.RBACScope != "":
		return fmt.Errorf("%s is cluster-scoped, and the manager's role is for one namespace; first run `edit --namespaced=false`", child.Kind.Kind)
	}
	return nil
}
