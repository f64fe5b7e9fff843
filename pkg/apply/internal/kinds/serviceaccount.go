package kinds

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

const pullSecrets = "imagePullSecrets"

var pullSecretsPath = fieldpath.MakePathOrDie(pullSecrets)

// sharePullSecrets keeps the entries that a platform such as OpenShift appends. The list has one owner for all
// its entries, so an annotation names ours.
func sharePullSecrets(_ context.Context, c Draft) error {
	stated, live, key := namesOf(c.Desired.Object[pullSecrets]), namesOf(c.Stored[pullSecrets]), c.Policy.EntriesAnnotation()
	noted, _ := content.Field(c.Stored, "metadata", "annotations", key).(string)
	former := strings.Fields(noted)
	if noted == "" && c.Owners.Owns(c.Us(), pullSecretsPath) { // Format version 2 has no annotation.
		if former = live; slices.Equal(stated, live) {
			return nil
		}
	}
	if stated == nil && len(former) == 0 {
		return nil
	} else if c.Live != nil {
		c.Lock()
	}

	var merged content.List
	for i, name := range slices.Concat(live, stated) {
		isDropped, isRepeated := slices.Contains(former, name) && !slices.Contains(stated, name), i >= len(live) && slices.Contains(live, name)
		if !isDropped && !isRepeated {
			merged = append(merged, content.Map{"name": name})
		}
	}
	switch {
	case stated != nil:
		c.Desired.Object[pullSecrets] = merged
		return unstructured.SetNestedField(c.Desired.Object, strings.Join(stated, " "), "metadata", "annotations", key)
	case len(merged) < len(live): // An apply that leaves the list out would remove all of it, or none.
		c.Patched = maps.Clone(c.Stored)
		c.Patched[pullSecrets] = merged
	default:
		c.Owners = c.Owners.Release(func(managedfields.Entry) *fieldpath.Set { return fieldpath.NewSet(pullSecretsPath) })
	}
	return nil
}

func namesOf(references content.Value) (names []string) {
	for _, reference := range content.AsList(references) {
		name, _ := content.Field(reference, "name").(string)
		names = append(names, name)
	}
	return names
}

// DroppedAliases returns the deprecated serviceAccount of each pod spec from which the apply removes our serviceAccountName.
// The server fills that field without an owner, and would restore the name from it.
func DroppedAliases(c Draft) (aliases []fieldpath.Path) {
	if c.Live == nil {
		return nil
	}
	own, _ := c.Owners.Split(c.Us())
	own.Iterate(func(path fieldpath.Path) {
		last := len(path) - 1
		if ptr.Deref(path[last].FieldName, "") != "serviceAccountName" || content.At(c.Desired.Object, path) != nil {
			return
		}
		alias := append(path[:last].Copy(), fieldpath.MakePathOrDie("serviceAccount")...)
		if content.At(c.Stored, alias) != nil && c.Owners.OtherManagers(c.Us(), alias) == nil {
			aliases = append(aliases, alias)
		}
	})
	return aliases
}
