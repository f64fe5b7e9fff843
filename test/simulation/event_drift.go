package simulation

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
		return client.IgnoreNotFound(w.admin.Patch(ctx, object(drifts[choice].kind, parent), patch, client.FieldOwner("kubectl-edit")))
	},
})

var _ = addEvent("delete-child", event{
	weight: 2, hasParent: true, choices: []string{"ConfigMap", "Service", "StatefulSet", "Job"},
	run: func(w *world, parent, kind string) error { return w.delete(object(kind, parent)) },
})
