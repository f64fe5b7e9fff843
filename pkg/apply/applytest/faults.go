package applytest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/golden"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// CheckAtRest fails if a parent that is quiet is written to, or its children are, by a later reconcile or after a restart.
// Such writes loop in a cluster, or restart pods with the operator.
func (c *Cluster) CheckAtRest(ctx context.Context, parent client.Object) error {
	if err := c.ReconcileUntilQuiet(ctx, parent); err != nil {
		return err
	}
	time.Sleep(time.Second) // Timestamps tick in seconds, so a faster test would miss one in a desired state.
	// A list that is built from a map may come out the same a few times.
	const reconciles = 10
	for i := range reconciles {
		when := "at rest"
		if i == reconciles-1 {
			c.Restart()
			when = "after a restart"
		}
		_, err := c.reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(parent)})
		if writes := c.recorder.takeWrites(); writes != nil {
			return fmt.Errorf("the reconciler writes %s: %s", when, strings.Join(writes, ", "))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// CheckRepairsDrift edits each child as a person might, and then deletes it. It fails unless the reconciler undoes both.
// It leaves Jobs alone, and deletes no data.
func (c *Cluster) CheckRepairsDrift(ctx context.Context, parent client.Object) error {
	want, err := c.quietState(ctx, parent)
	children, listErr := c.created(ctx)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	for _, child := range children {
		kind, name := kinds.Of(child.GroupVersionKind()), golden.Name(child.Object)
		if kind.RunsOnce {
			continue
		}
		if err := c.edit(ctx, child); err != nil {
			return err
		} else if err := c.checkState(ctx, parent, want); err != nil {
			return fmt.Errorf("after an edit of %s: %w", name, err)
		}
		if kind.HoldsData || kind.SecretField != "" {
			continue
		}
		if err := errors.Join(c.delete(ctx, child), c.checkState(ctx, parent, want)); err != nil {
			return fmt.Errorf("after the deletion of %s: %w", name, err)
		}
	}
	return nil
}

// edit changes a child's labels, a workload's images and a ConfigMap's values.
func (c *Cluster) edit(ctx context.Context, child *unstructured.Unstructured) error {
	const edited = "edited"
	if err := c.read(ctx, child); err != nil {
		return err
	}
	texts := []content.Map{content.AsMap(content.Field(child.Object, "metadata", "labels"))}
	if child.GetKind() == "ConfigMap" && child.Object["immutable"] != true {
		texts = append(texts, content.AsMap(child.Object["data"]))
	}
	for _, fields := range texts {
		for key := range fields {
			if key != ownership.ParentLabel && key != corev1.LabelMetadataName {
				fields[key] = edited
			}
		}
	}
	for _, container := range content.AsList(content.Field(child.Object, "spec", "template", "spec", "containers")) {
		content.AsMap(container)["image"] = edited
	}
	return c.admin.Update(ctx, child, client.FieldOwner("kubectl-edit"))
}

// CheckSurvivesFailedWrites makes a parent anew for each write that it takes, and has that write fail: once before
// the server gets it, and once after. It fails unless the reconciler comes to the same result each time.
func (c *Cluster) CheckSurvivesFailedWrites(ctx context.Context, parent client.Object) error {
	want, err := c.repeatableState(ctx, parent)
	for n := 0; err == nil; n++ {
		if err := c.recreate(ctx, parent); err != nil {
			return err
		}
		c.recorder.setFault(fault{countdown: n/2 + 1, isStored: n%2 == 1})
		err = c.checkState(ctx, parent, want)
		failed := c.recorder.setFault(fault{})
		if failed.request == "" {
			return err
		} else if err != nil && failed.isStored {
			err = fmt.Errorf("after the reply to %s was lost: %w", failed.request, err)
		} else if err != nil {
			err = fmt.Errorf("after %s failed: %w", failed.request, err)
		}
	}
	return err
}

// repeatableState makes a parent twice with no fault. What differs even so, such as a checksum of a generated password, may have any value.
func (c *Cluster) repeatableState(ctx context.Context, parent client.Object) (state, error) {
	first, err := c.quietState(ctx, parent)
	if err != nil {
		return nil, err
	}
	if err := c.recreate(ctx, parent); err != nil {
		return nil, err
	}
	second, err := c.quietState(ctx, parent)
	for name, fields := range first {
		replaceTexts(fields, second[name], func(text, other string) string {
			if text != other {
				return anyText
			}
			return text
		})
	}
	return first, err
}

// recreate starts over with a parent of the same name and spec.
func (c *Cluster) recreate(ctx context.Context, parent client.Object) error {
	if err := c.deleteParents(ctx); err != nil {
		return err
	}
	annotations := parent.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, ownPrefix) })
	parent.SetAnnotations(annotations)
	parent.SetResourceVersion("")
	parent.SetManagedFields(nil)
	parent.SetFinalizers(nil)
	return c.admin.Create(ctx, parent)
}

func (c *Cluster) checkState(ctx context.Context, parent client.Object, want state) error {
	got, err := c.quietState(ctx, parent)
	for name, fields := range got {
		replaceTexts(fields, want[name], func(text, wanted string) string {
			if wanted == anyText {
				return anyText
			}
			return text
		})
	}
	if differences := want.differences(got); err == nil && differences != nil {
		return errors.New("the result is another:\n" + strings.Join(differences, "\n"))
	}
	return err
}

// state has objects by their names.
type state map[string]content.Map

func (before state) differences(after state) (lines []string) {
	for _, name := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		switch {
		case before[name] == nil:
			lines = append(lines, name+" would be created")
		case after[name] == nil:
			lines = append(lines, name+" would be gone")
		default:
			for _, difference := range content.Differences(before[name], after[name]) {
				lines = append(lines, name+": "+difference)
			}
		}
	}
	return lines
}

const anyText = "<any text>"

// replaceTexts replaces each string in a value that has a string at the same place in another.
func replaceTexts(value, other content.Value, replace func(text, otherText string) string) content.Value {
	switch value := value.(type) {
	case string:
		if otherText, isText := other.(string); isText {
			return replace(value, otherText)
		}
	case content.List:
		others := content.AsList(other)
		for i := range min(len(value), len(others)) {
			value[i] = replaceTexts(value[i], others[i], replace)
		}
	case content.Map:
		for key, member := range value {
			value[key] = replaceTexts(member, content.Field(other, key), replace)
		}
	}
	return value
}

const ownPrefix = "kubebuilder-ssa/"

var (
	uid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// volatile are the fields that the server fills differently each time.
	volatile = sets.New("status", "managedFields", "resourceVersion", "generation", "creationTimestamp", "clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort")
)

// quietState returns what must be the same however the reconciler got there: the children, and whether the parent is ready.
func (c *Cluster) quietState(ctx context.Context, parent client.Object) (state, error) {
	if err := c.ReconcileUntilQuiet(ctx, parent); err != nil {
		return nil, err
	}
	children, err := c.created(ctx)
	all := state{"the parent": {"Ready": content.Map{"type": string(ownership.Condition(parent, "Ready").Status)}}}
	for _, child := range children {
		if child.GetKind() == "Secret" { // A generated value differs.
			child.Object["data"] = strings.Join(slices.Sorted(maps.Keys(content.AsMap(child.Object["data"]))), " ")
		}
		all[golden.Name(child.Object)] = content.AsMap(stable(child.Object))
	}
	return all, err
}

func stable(value content.Value) content.Value {
	switch value := value.(type) {
	case string:
		return uid.ReplaceAllString(value, "")
	case content.List:
		for i, item := range value {
			value[i] = stable(item)
		}
	case content.Map:
		for key, member := range value {
			if value[key] = stable(member); volatile.Has(key) || strings.HasPrefix(key, ownPrefix) {
				delete(value, key)
			}
		}
	}
	return value
}
