package manifests

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// Hook says when Helm would make an object that is not among a release's own.
type Hook struct {
	// Stage is -1 before the other objects, and 1 after them. Within a stage, a lower Weight comes first.
	Stage, Weight int
	IsUpgradeOnly bool
}

const (
	hookAnnotation = "helm.sh/hook"
	runAnnotation  = "kubebuilder-ssa/run"
)

var templatePath = regexp.MustCompile(`(?m)^# Source: [^/]*/(.*)$`)

// ParseRendered returns the objects in one document of what Helm prints. Those that are no children give a note.
// hashed has the names under which the templates write a hash.
func ParseRendered(text string, scope Scope, hashed []string) (*Set, error) {
	source := Source{Name: "the chart", Text: text}
	if match := templatePath.FindStringSubmatch(text); match != nil {
		source.Name = match[1]
	}
	objects, err := parse(source)
	objects = splitHooks(objects)
	s := &Set{}
	for _, o := range objects {
		o.tree, o.label = nil, o.GroupVersionKind().Kind // The lines are those of one rendering, and so is the name.
		o.findScope(nil, scope)
		if s.takeHook(o); o.is("PodSecurityPolicy.policy") {
			s.Note(o, nil, "left out, as Kubernetes no longer has that kind")
			continue
		}
		if o.is("Secret") {
			o.foldData()
		}
		if !s.leaveOut(o, nil) {
			s.Objects = append(s.Objects, o)
			o.replaceChecksums(hashed...)
		}
	}
	return s, err
}

// Template returns the file that an object comes from.
func (o *Object) Template() string { return o.file }

// WithContent returns a copy of the object that has other content.
func (o *Object) WithContent(content Map) *Object {
	copied := *o
	copied.Content = content
	return &copied
}

// upgradeSuffix ends the name of the Job that a hook is at an upgrade, where it is another at an install.
const upgradeSuffix = "-upgrade"

// splitHooks makes two Jobs of one that runs before the pods at an upgrade and after them at an install, or the other
// way round. A child has only one place in the order.
func splitHooks(objects []*Object) (all []*Object) {
	for _, o := range objects {
		all = append(all, o)
		events := TextAt(o.annotations(), hookAnnotation)
		install, upgrade := stageOf(events, "install"), stageOf(events, "upgrade")
		if !o.is("Job.batch") || install == "" || upgrade == "" || install == upgrade {
			continue
		}
		second := o.WithContent(runtime.DeepCopyJSON(o.Content))
		AsMap(second.Content[metadataField])[nameField] = o.Name() + upgradeSuffix
		second.annotations()[hookAnnotation] = upgrade + "-upgrade"
		o.annotations()[hookAnnotation] = install + "-install"
		all = append(all, second)
	}
	return all
}

// stageOf returns when a hook first runs in an operation: pre, post, or nothing for never.
func stageOf(events, operation string) string {
	for _, stage := range []string{"pre", "post"} {
		if strings.Contains(events, stage+"-"+operation) {
			return stage
		}
	}
	return ""
}

// takeHook makes a child of a hook that runs at an install or an upgrade.
func (s *Set) takeHook(o *Object) {
	annotations := o.annotations()
	events := TextAt(annotations, hookAnnotation)
	if !strings.Contains(events, "-install") && !strings.Contains(events, "-upgrade") || o.is("Pod") {
		return
	}
	o.Hook = Hook{Stage: 1, IsUpgradeOnly: !strings.Contains(events, "-install") && o.is("Job.batch")}
	if cmp.Or(stageOf(events, "install"), stageOf(events, "upgrade")) == "pre" {
		o.Hook.Stage = -1
	}
	o.Hook.Weight, _ = strconv.Atoi(TextAt(annotations, hookAnnotation+"-weight")) // Helm too takes another text for zero.
	maps.DeleteFunc(annotations, func(key string, _ Value) bool { return strings.HasPrefix(key, hookAnnotation) })
	if o.is("Job.batch") && !strings.Contains(events, "-upgrade") {
		annotations[runAnnotation] = "install"
	}
	if o.is("Job.batch") {
		s.Note(o, nil, "the hook (%s) is a child, and runs in Helm's order", events)
	}
}

// foldData moves a Secret's values to stringData, where they can be read.
func (o *Object) foldData() {
	values := Map{}
	for key, value := range o.secretValues() {
		values[key] = strings.ToValidUTF8(value, "\uFFFD")
	}
	delete(o.Content, "data")
	o.Content["stringData"], o.hasFoldedData = values, true
}

// Tidy returns a copy without what a server stores as it does an absent field, and with the protocol of each port.
func Tidy(content Map, isBuiltin bool) Map {
	return AsMap(tidy(content, "", isBuiltin, content["kind"] == "Service"))
}

// IsStringMap reports whether a field of a built-in kind is a map that is the same empty as absent.
func IsStringMap(field string) bool {
	return slices.Contains([]string{labelsField, annotationsField, "matchLabels", "nodeSelector", "data", "stringData", "binaryData"}, field)
}

func tidy(value Value, field string, isBuiltin, isService bool) Value {
	switch value := value.(type) {
	case List:
		items := make(List, 0, len(value))
		for _, item := range value {
			items = append(items, tidy(item, field, isBuiltin, isService))
		}
		return items
	case Map:
		fields := Map{}
		for name, member := range value {
			member = tidy(member, name, isBuiltin || field == metadataField, isService)
			isDroppable := (isBuiltin || field == metadataField) &&
				(AsList(member) != nil || AsMap(member) != nil && (IsStringMap(name) || name == "resources" || name == metadataField))
			if member != nil && name != "creationTimestamp" && (!isDroppable || !IsEmpty(member)) && (name != "status" || field != "") {
				fields[name] = member
			}
		}
		if isBuiltin && field == "ports" && fields["protocol"] == nil && (fields["containerPort"] != nil || isService && fields["port"] != nil) {
			fields["protocol"] = "TCP"
		}
		return fields
	}
	return value
}

// MapTexts returns a copy with each string and each key changed.
func MapTexts(value Value, change func(string) string) Value {
	return mapTexts(value, nil, func(_ Path, text string, _ bool) string { return change(text) })
}

// SortByHooks puts the objects in the order of applying. Helm runs the hooks of one weight in the order of their names.
func (s *Set) SortByHooks() {
	slices.SortStableFunc(s.Objects, func(a, b *Object) int {
		order := cmp.Or(a.Hook.Stage-b.Hook.Stage, a.Hook.Weight-b.Hook.Weight, Rank(a.GroupVersionKind().Kind)-Rank(b.GroupVersionKind().Kind))
		if order != 0 || a.Hook.Stage == 0 {
			return order
		}
		return strings.Compare(a.Example().Name(), b.Example().Name())
	})
}
