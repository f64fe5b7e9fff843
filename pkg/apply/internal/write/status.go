package write

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// maxUnknownFields bounds the tries of a status that the CRD cannot hold. The server may name one field at a time.
const maxUnknownFields = 24

// Status applies the parent's status. It is locked by resourceVersion, because the
// subresource ignores a uid, and would write to a new object of the same name.
func (e *Engine) Status(ctx context.Context, req Request) (Outcome, error) {
	live, err := e.readParent(ctx, req)
	if err != nil || req.Last.holdsFor(live) {
		return unchanged(live), cmp.Or(err, req.Last.Rejection)
	}
	if live, err = e.withManagedFields(ctx, req.Target, live); err != nil {
		return unchanged(live), err
	}
	var unknownFields [][]string
	var outdatedCRD error
	for range maxUnknownFields {
		d, err := e.newDraft(req, live)
		if err != nil {
			return unchanged(live), err
		}
		status := d.Desired.Object[server.Status]
		if d.Desired = req.Blank(); status != nil {
			d.Desired.Object[server.Status] = status
		}
		d.addConditions()
		d.addRecord()
		d.reportUnknownFields(unknownFields, outdatedCRD)
		d.completeConditions()
		d.migrateStatus()

		// A status apply drops annotations, so there is no fingerprint, and values are compared.
		if d.Owners.Equal(d.StoredOwners) && d.Owners.OwnsExactly(d.Us(), d.Desired.Object, d.Stored) && d.statusValuesMatch() {
			return d.outcome(), outdatedCRD
		}
		err = d.apply(ctx)
		if failure.ReasonOf(err) != failure.OutdatedCRD || e.Server.IsDryRun() || server.UnknownStatusFields(err) == nil {
			e.followParent(req, d.applied)
			return d.outcome(), cmp.Or(err, outdatedCRD)
		}
		live, unknownFields, outdatedCRD = d.Live, append(unknownFields, server.UnknownStatusFields(err)...), cmp.Or(outdatedCRD, err)
	}
	return unchanged(live), outdatedCRD
}

// statusValuesMatch compares each field that we own. The desired status first goes through the
// parent's Go type, as the live one has, which drops the same zero values from both.
func (d *draft) statusValuesMatch() bool {
	typed := reflect.New(reflect.TypeOf(d.Live).Elem()).Interface().(runtime.Object)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(d.Desired.Object, typed) != nil {
		return false
	}
	desired, err := content.Of(typed)
	match := err == nil
	own, _ := d.StoredOwners.Split(d.Us())
	own.Leaves().Iterate(func(path fieldpath.Path) {
		match = match && value.Equals(value.NewValueInterface(content.At(desired, path)), value.NewValueInterface(content.At(d.Stored, path)))
	})
	return match
}

// reportUnknownFields says in the status that the CRD lags, with as much of the status as the CRD can hold.
func (d *draft) reportUnknownFields(fields [][]string, outdatedCRD error) {
	if fields == nil {
		return
	}
	for _, names := range fields {
		dropEverywhere(d.Desired.Object, names)
	}
	for _, item := range conditionsOf(d.Desired.Object) {
		if condition := content.AsMap(item); condition["type"] == "Ready" {
			condition["status"], condition["reason"] = "False", string(failure.OutdatedCRD)
			condition["message"] = fmt.Sprintf("%s: %v", d.Target, Explain(d.req.Resource, outdatedCRD))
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
	return content.AsList(content.Field(obj, server.Status, "conditions"))
}

func (d *draft) addConditions() {
	for _, c := range d.req.Conditions {
		others := slices.DeleteFunc(conditionsOf(d.Desired.Object), func(item content.Value) bool { return content.Field(item, "type") == c.Type })
		added := content.Map{"type": c.Type, "status": string(c.Status), "reason": c.Reason, "message": c.Message}
		_ = unstructured.SetNestedSlice(d.Desired.Object, append(others, added), server.Status, "conditions") // The server names a status of the wrong shape.
	}
}

func (d *draft) addRecord() {
	if d.req.Record != nil {
		// This fails only on a status of the wrong shape, which the server then names.
		_ = unstructured.SetNestedField(d.Desired.Object, d.req.Record.Content(), server.Status, record.Field, d.Policy.Manager)
	}
}

// WriteRecord stores the request's record, and applies the rest of our status as it is.
func (e *Engine) WriteRecord(ctx context.Context, req Request) error {
	live, err := e.withManagedFields(ctx, req.Target, e.Policy.Parent)
	if err != nil {
		return err
	}
	d, err := e.newDraft(req, live)
	if err != nil {
		return err
	}
	if own, _ := d.Owners.Split(d.Us()); !own.Empty() {
		d.Desired.Object[server.Status] = content.Field(content.Extract(d.Stored, own), server.Status)
	}
	d.addRecord()
	err = d.apply(ctx)
	e.followParent(req, d.applied)
	return err
}

// completeConditions adds the fields that the server requires and the caller left out.
func (d *draft) completeConditions() {
	for _, item := range conditionsOf(d.Desired.Object) {
		condition := content.AsMap(item)
		since := content.Value(time.Now().UTC().Format(time.RFC3339))
		for _, old := range conditionsOf(d.Stored) {
			if old := content.AsMap(old); content.Equal(old["type"], condition["type"]) &&
				content.Equal(old["status"], condition["status"]) && old["lastTransitionTime"] != nil {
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
			return name == "Status" // An unstructured parent is taken to follow the conventions.
		}
		t = field.Type
	}
	return true
}
