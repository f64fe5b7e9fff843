package simulation

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A member stops being ready, as when its node is cut off. At the end of the history it is replaced.
var _ = addEvent("lose-member", event{
	weight: 2, hasParent: true, choices: []string{"0", "1"},
	run: func(w *world, parent, member string) error {
		name := parent + "-" + member
		w.repairs = append(w.repairs, func() error { return w.delete(object("Pod", name)) })
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`))
		return client.IgnoreNotFound(w.admin.Status().Patch(ctx, object("Pod", name), patch))
	},
})

var _ = addEvent("replace-member", event{
	weight: 1, hasParent: true, choices: []string{"0", "1"},
	run: func(w *world, parent, member string) error { return w.delete(object("Pod", parent+"-"+member)) },
})
