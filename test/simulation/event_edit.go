package simulation

import (
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// edits are changes to a spec, each with the patch that corrects it if it is a mistake.
var edits = map[string]struct{ patch, correction string }{
	"image":         {patch: "spec: {image: 'db:2'}"},
	"config":        {patch: "spec: {config: {MODE: safe}}"},
	"port":          {patch: "spec: {port: 5433}"},
	"no-port":       {patch: "spec: {port: null}"},
	"storage":       {patch: "spec: {storage: 2Gi}"},
	"missing-image": {patch: "spec: {image: missing}", correction: "spec: {image: 'db:3'}"},
	"invalid-key":   {patch: "spec: {config: {not a key: x}}", correction: "spec: {config: {not a key: null}}"},
	"huge-number":   {patch: "spec: {weight: 5000000000}", correction: "spec: {weight: 1}"},
}

var _ = addEvent("edit", event{
	weight: 6, hasParent: true, choices: slices.Sorted(maps.Keys(edits)),
	run: func(w *world, parent, choice string) error {
		if correction := edits[choice].correction; correction != "" {
			w.repairLater(object("Database", parent), correction)
		}
		return w.patch(object("Database", parent), edits[choice].patch)
	},
})

var _ = addEvent("scale", event{
	weight: 2, hasParent: true, choices: []string{"1", "2", "3", "3", "5000000000"},
	run: func(w *world, parent, count string) error {
		w.repairLater(object("Database", parent), "spec: {replicas: 2}")
		err := w.patch(object("Database", parent), "spec: {replicas: "+count+"}")
		if apierrors.IsInvalid(err) { // The CRD may refuse a count.
			return nil
		}
		return err
	},
})
