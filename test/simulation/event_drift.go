package simulation

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
		w.repairs = append(w.repairs, func() error { return w.handOverIfUnmarked(child, parent) })
		return client.IgnoreNotFound(w.admin.Patch(ctx, child, patch, client.FieldOwner("kubectl-edit")))
	},
})

// isUnmarked reports whether nothing shows whose an object is, so that the operator must not write it. A restored child has
// no owner, and its labels may have been removed before the backup, or after the restore.
func isUnmarked(obj client.Object) bool {
	return obj.GetLabels() == nil && obj.GetOwnerReferences() == nil
}

// handOverIfUnmarked does what the parent's condition asks of a person.
func (w *world) handOverIfUnmarked(child *unstructured.Unstructured, parent string) error {
	if !w.read(child.GetName(), child) || !isUnmarked(child) {
		return nil
	}
	if err := w.patch(child, "metadata: {annotations: {"+apply.AdoptAnnotation+": Database/"+parent+"}}"); err != nil {
		return err
	}
	return w.patch(object("Database", parent), overwrite)
}

var _ = addEvent("delete-child", event{
	weight: 2, hasParent: true, choices: []string{"ConfigMap", "Service", "StatefulSet", "Job"},
	run: func(w *world, parent, kind string) error { return w.delete(object(kind, parent)) },
})
