package simulation

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

// toolsMark is an annotation that the other tool sets together with its field.
const toolsMark = "set-by-tool"

// ignorable is a field that a user may leave to another tool.
type ignorable struct {
	kind, suffix, pointer string
	// patch is the tool's, and shows is in the child's JSON for as long as the field has that value.
	patch, shows string
}

var ignorables = map[string]ignorable{
	"data":     {"ConfigMap", "", "/data/MODE", `"data": {"MODE": "by-tool"}`, `"MODE":"by-`},
	"selector": {"Service", "-headless", "/spec/selector/steered", `"spec": {"selector": {"steered": "yes"}}`, `"steered":"yes"`},
	"template": {
		"StatefulSet", "", "/spec/template/spec/securityContext/runAsNonRoot",
		`"spec": {"template": {"spec": {"securityContext": {"runAsNonRoot": false}}}}`, `"runAsNonRoot":false`,
	},
}

func (i ignorable) of(parent string) *unstructured.Unstructured {
	return object(i.kind, parent+i.suffix)
}

func (i ignorable) hasToolsValue(child *unstructured.Unstructured) bool {
	data, _ := child.MarshalJSON() // It was decoded from JSON.
	return strings.Contains(string(data), i.shows)
}

// A user leaves a field to another tool, which then sets it.
var _ = addEvent("ignore", event{
	weight: 3, hasParent: true, choices: slices.Sorted(maps.Keys(ignorables)),
	run: func(w *world, parent, choice string) error {
		field := ignorables[choice]
		if err := w.patch(field.of(parent), "metadata: {annotations: {"+apply.IgnoreAnnotation+": "+field.pointer+"}}"); err != nil {
			return err
		}
		// A reconcile that runs already may have decided to write.
		if err := w.operator.awaitIdle(); err != nil {
			return err
		}
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "yes"}}, %s}`, toolsMark, field.patch)
		return client.IgnoreNotFound(w.admin.Patch(ctx, field.of(parent), client.RawPatch(types.MergePatchType, patch), client.FieldOwner("tool")))
	},
})

var _ = addEvent("stop-ignoring", event{
	weight: 1, hasParent: true,
	run: func(w *world, parent, _ string) (err error) {
		for _, field := range ignorables {
			err = errors.Join(err, w.patch(field.of(parent), "metadata: {annotations: {"+apply.IgnoreAnnotation+": null, "+toolsMark+": null}}"))
		}
		return err
	},
})

// checkTakenBack fails if a field that is not ignored still has the other tool's value.
func (w *world) checkTakenBack(db database, _ build) error {
	for _, field := range ignorables {
		child := field.of(db.Name)
		if w.read(child.GetName(), child) && metav1.IsControlledBy(child, &db) && child.GetAnnotations()[apply.IgnoreAnnotation] == "" && field.hasToolsValue(child) {
			return fmt.Errorf("%s of %s %s is not taken back", field.pointer, field.kind, child.GetName())
		}
	}
	return nil
}
