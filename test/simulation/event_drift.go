package simulation

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var drifts = map[string]struct{ kind, patch string }{
	"image":    {"StatefulSet", `{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "by-hand"}]}}}}`},
	"replicas": {"StatefulSet", `{"spec": {"replicas": 0}}`},
	"data":     {"ConfigMap", `{"data": {"MODE": "by-hand"}}`},
	"labels":   {"Service", `{"metadata": {"labels": null}}`},
}

var _ = addEvent("drift", event{
	weight: 3, hasParent: true, choices: []string{"image", "replicas", "data", "labels"},
	run: func(w *world, parent, choice string) error {
		patch := client.RawPatch(types.StrategicMergePatchType, []byte(drifts[choice].patch))
		child := object(drifts[choice].kind, parent)
		if err := w.admin.Patch(ctx, child, patch, client.FieldOwner("kubectl-edit")); err != nil {
			return client.IgnoreNotFound(err)
		}
		// A restored child has no owner yet. Without its labels nothing shows whose it is, so a person has to hand it over.
		if child.GetLabels() == nil && child.GetOwnerReferences() == nil {
			w.repairLater(object(drifts[choice].kind, parent), "metadata: {annotations: {"+apply.AdoptAnnotation+": Database/"+parent+"}}")
			w.repairLater(object("Database", parent), overwrite)
		}
		return nil
	},
})

var _ = addEvent("delete-child", event{
	weight: 2, hasParent: true, choices: []string{"ConfigMap", "Service", "StatefulSet", "Job"},
	run: func(w *world, parent, kind string) error { return w.delete(object(kind, parent)) },
})
