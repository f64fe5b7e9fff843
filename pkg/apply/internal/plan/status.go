package plan

import (
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

const statusField = "status"

// Status plans the apply of the parent's status.
// It is locked by resourceVersion: the subresource ignores a uid, and would write to a new object of the same name.
func Status(in Input) (Plan, error) {
	if in.mayBeStripped() {
		return Plan{Question: AskUncached}, nil
	}
	desired := &unstructured.Unstructured{}
	desired.SetGroupVersionKind(in.Desired.GroupVersionKind())
	desired.SetNamespace(in.Live.GetNamespace())
	desired.SetName(in.Live.GetName())
	if status := clean(in.Desired).Object[statusField]; status != nil {
		desired.Object[statusField] = status
	}
	d, err := newDraft(in, desired)
	if err != nil {
		return Plan{}, err
	}
	d.reportUnknownFields()
	d.completeConditions()
	d.migrateStatus()

	// A status apply drops annotations, so there is no fingerprint, and values are compared.
	if d.after.Equal(d.before) && d.before.OwnsExactly(d.us, desired.Object, d.live) && d.statusValuesMatch() {
		return Plan{}, nil
	}
	return d.write(in.Live.GetResourceVersion()), nil
}

// statusValuesMatch compares each field that we own. The desired status first goes through the
// parent's Go type, as the live one has, which drops the same zero values from both.
func (d *draft) statusValuesMatch() bool {
	typed := reflect.New(reflect.TypeOf(d.Live).Elem()).Interface().(runtime.Object)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(d.desired.Object, typed) != nil {
		return false
	}
	desired, err := content.Of(typed)
	match := err == nil
	own, _ := d.before.Split(d.us)
	own.Leaves().Iterate(func(path fieldpath.Path) {
		match = match && value.Equals(value.NewValueInterface(content.At(desired, path)), value.NewValueInterface(content.At(d.live, path)))
	})
	return match
}

// reportUnknownFields says in the status that the CRD lags, with as much of the status as the CRD can hold.
func (d *draft) reportUnknownFields() {
	if d.UnknownFields == nil {
		return
	}
	for _, names := range d.UnknownFields {
		dropEverywhere(d.desired.Object, names)
	}
	for _, item := range conditionsOf(d.desired.Object) {
		if condition := content.AsMap(item); condition["type"] == "Ready" {
			condition[statusField], condition["reason"], condition["message"] = "False", "OutdatedCRD", d.SchemaError.Error()
		}
	}
}

// dropEverywhere removes a field from each item of the lists on the way to it.
func dropEverywhere(node content.Value, names []string) {
	for _, item := range content.AsList(node) {
		dropEverywhere(item, names)
	}
	if len(names) == 1 {
		delete(content.AsMap(node), names[0])
	} else if member := content.Field(node, names[0]); member != nil {
		dropEverywhere(member, names[1:])
	}
}

func conditionsOf(obj content.Map) content.List {
	return content.AsList(content.Field(obj, statusField, "conditions"))
}

// completeConditions adds the fields that the server requires and the caller left out.
func (d *draft) completeConditions() {
	for _, item := range conditionsOf(d.desired.Object) {
		condition := content.AsMap(item)
		since := content.Value(d.Now.UTC().Format(time.RFC3339))
		for _, old := range conditionsOf(d.live) {
			if old := content.AsMap(old); content.Equal(old["type"], condition["type"]) &&
				content.Equal(old[statusField], condition[statusField]) && old["lastTransitionTime"] != nil {
				since = old["lastTransitionTime"]
			}
		}
		missing := content.Map{"lastTransitionTime": since, "message": "", "observedGeneration": d.Live.GetGeneration()}
		for field, member := range missing {
			if condition != nil && condition[field] == nil && conditionHas(d.Live, field) {
				condition[field] = member
			}
		}
	}
}

// conditionHas keeps us from sending a field that a condition type of the project's own lacks.
func conditionHas(parent runtime.Object, jsonName string) bool {
	t := reflect.TypeOf(parent)
	for _, name := range []string{"Status", "Conditions", jsonName} {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return false
		}
		field, ok := t.FieldByNameFunc(func(goName string) bool { return strings.EqualFold(goName, name) })
		if !ok {
			return name == "Status" // an unstructured parent is taken to follow the conventions
		}
		t = field.Type
	}
	return true
}
