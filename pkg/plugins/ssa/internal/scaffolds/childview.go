package scaffolds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/emit"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// childView is what the template of one builder sees.
type childView struct {
	kindView
	builder
	Of       *controllerView
	Name     string // what follows the parent's name
	Builder  string // the function's name
	Template string // the kind, if there is a working builder for it

	manifest   *manifests.Object // for a child of --from or --chart
	source     string            // of the builder, if no template gives it
	conditions []string          // tests of the spec, which %s stands for, under which the child exists
	loop       emit.Loop         // zero unless a chart makes one for each item of a key
	isExisting bool              // the controller has it already
	// Claim is the expression for the name of the claim that its pods mount. HasClaimTemplate is for a StatefulSet.
	Claim            string
	HasClaimTemplate bool
}

// IsPruned is false for the kinds whose deletion takes data with it.
func (c childView) IsPruned() bool {
	return !slices.Contains([]string{"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition"}, c.Kind.Kind)
}

// IsOwnedByLabel reports whether the child can have no owner reference.
func (c childView) IsOwnedByLabel() bool {
	return c.Of.Parent.Namespaced && (!c.Namespaced || c.manifest != nil && c.manifest.Namespace() != manifests.ParentNamespace)
}

// IsBlank reports whether the builder is left for the user to fill.
func (c childView) IsBlank() bool { return c.Template == "" && c.manifest == nil }

// HasPassword reports whether this is the Secret of a StatefulSet.
func (c childView) HasPassword() bool {
	return c.Template == "Secret" && c.Name == "" && slices.ContainsFunc(c.Of.Children, func(other childView) bool { return other.Template == "StatefulSet" })
}

// isOptional reports whether the kind is a third party's, whose CRD may be absent.
func (c childView) isOptional() bool { return c.Package == "" }

// isConditional is also true for a chart's child that comes after such a one, since it may refer to that.
func (c childView) isConditional() bool {
	if c.manifest != nil {
		objects := c.Of.Manifests.Objects
		return slices.ContainsFunc(objects[:slices.Index(objects, c.manifest)+1], func(o *manifests.Object) bool { return o.When != nil || o.Each != nil })
	}
	return c.IsBlank() || c.conditions != nil
}

// ObjectName returns the expression for the child's name.
func (c childView) ObjectName() string {
	name := c.Of.Var + ".Name"
	if c.IsOwnedByLabel() {
		name = "apply.UniqueName(" + c.Of.Var + ")"
	}
	if c.Name != "" {
		name += fmt.Sprintf(" + %q", "-"+c.Name)
	}
	return name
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

// Call returns the expression for the child of a parent, with its options.
func (c childView) Call(parent string) string {
	if c.loop.Variable != "" {
		parent += ", " + c.loop.Variable
	}
	return c.withOptions(c.Builder + "(" + parent + ")")
}

func (c childView) withOptions(child string) string {
	arguments := child
	if c.IsOwnedByLabel() {
		arguments += ", apply.OwnByLabel"
	}
	if c.isOptional() {
		arguments += ", apply.Optional"
	}
	if c.HasPassword() {
		arguments += `, apply.GenerateOnce("password")`
	} else if c.IsBuiltin() && c.Kind.Kind == "Secret" {
		arguments += ", apply.Retain"
	}
	if c.manifest != nil && c.manifest.Hook.IsUpgradeOnly {
		arguments += ", apply.SkipAtInstall"
	}
	if c.waitsForJobs() {
		arguments += ", apply.AfterJobs"
	}
	if c.manifest != nil && c.manifest.NeedsSecrets {
		arguments += ", apply.AfterSecrets"
	}
	if c.isScaleTarget() {
		arguments += ", apply.ScaleTarget"
	}
	if arguments == child {
		return child
	}
	return "apply.With(" + arguments + ")"
}

// waitsForJobs is true for what runs pods, and comes after a hook's Job.
func (c childView) waitsForJobs() bool {
	if c.manifest == nil || !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"}, c.Kind.Kind) {
		return false
	}
	objects := c.Of.Manifests.Objects
	return slices.ContainsFunc(objects[:slices.Index(objects, c.manifest)], func(o *manifests.Object) bool {
		return o.Hook.Stage != 0 && o.GroupVersionKind().Kind == "Job"
	})
}

// Append returns the statement that adds the child to a list, if it is to exist.
func (c childView) Append(list, parent string) string {
	if c.loop.Header != "" {
		return c.loop.Header + " {\n" + c.appendOne(list, parent) + "\n}"
	}
	return c.appendOne(list, parent)
}

func (c childView) appendOne(list, parent string) string {
	add := func(child string) string { return fmt.Sprintf("%s = append(%[1]s, %s)", list, child) }
	switch {
	case c.IsBlank():
		return fmt.Sprintf("if child := %s(%s); apply.HasContent(child) {\n%s\n}", c.Builder, parent, add(c.withOptions("child")))
	case c.conditions != nil:
		return fmt.Sprintf("if %s {\n%s\n}", strings.ReplaceAll(strings.Join(c.conditions, " && "), "%s", parent+".Spec"), add(c.Call(parent)))
	}
	return add(c.Call(parent))
}

// blank returns the expression for an empty object of the kind, where api is the name of its package.
func (c childView) blank(api string) string {
	if c.isOptional() {
		return fmt.Sprintf("apply.Kind(%q, %q)", c.GroupVersion(), c.Kind.Kind)
	}
	return "&" + api + "." + c.Kind.Kind + "{}"
}

var workloads = []string{"Deployment", "StatefulSet"}

// Sibling returns the child of one of some kinds that this one refers to: that of the same name, or else
// that without one. If there is none, it is one of the first kind that has the parent's name.
func (c childView) Sibling(kinds ...string) childView {
	for _, name := range []string{c.Name, ""} {
		for _, other := range c.Of.Children {
			if other.Name == name && slices.Contains(kinds, other.Template) {
				return other
			}
		}
	}
	absent := childView{Of: c.Of}
	absent.Kind.Kind, absent.Namespaced = kinds[0], true
	return absent
}

// Workload returns the sibling that runs the pods.
func (c childView) Workload() childView { return c.Sibling(workloads...) }

// Selector returns the expression for the labels of the workload's pods.
func (c childView) Selector() string {
	switch workload := c.Workload(); {
	case workload.Name != "":
		return fmt.Sprintf("apply.Labels(%q, %s.Name)", c.Of.Name+"-"+workload.Name, c.Of.Var)
	case workload.Template == "":
		for _, name := range []string{c.Name, ""} { // as --from writes them
			if function := c.Of.Prefix + manifests.Camel(name) + "Selector"; c.Of.declared.Has(function) {
				return function + "(" + c.Of.Var + ")"
			}
		}
	}
	return c.Of.PodLabels()
}

// HasTwin reports whether this is one of two workloads of one name, each of which needs a selector of its own.
func (c childView) HasTwin() bool {
	return slices.Contains(workloads, c.Template) && slices.ContainsFunc(c.Of.Children, func(other childView) bool {
		return other.Name == c.Name && other.Template != c.Template && slices.Contains(workloads, other.Template)
	})
}

// IsScaled reports whether an autoscaler among the children is for this one.
func (c childView) IsScaled() bool {
	return slices.ContainsFunc(c.Of.Children, func(other childView) bool {
		return other.Template == "HorizontalPodAutoscaler" && other.Workload().Builder == c.Builder
	})
}

// GoverningService returns the Service that gives a StatefulSet's pods their DNS names.
func (c childView) GoverningService() childView {
	if i := slices.IndexFunc(c.Of.Children, func(other childView) bool { return other.name == headless }); i >= 0 && c.Name == "" {
		return c.Of.Children[i]
	}
	return c.Sibling("Service")
}

// IsHeadless reports whether a Service governs a StatefulSet.
func (c childView) IsHeadless() bool {
	return c.Workload().Template == "StatefulSet" && c.Workload().GoverningService().Builder == c.Builder
}

func (c childView) render() (string, error) {
	if c.source != "" {
		return c.source, nil
	}
	return render(strings.TrimSuffix(cmp.Or(c.Template, "other")+"-"+c.name, "-")+".go.tmpl", c)
}
