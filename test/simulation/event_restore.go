package simulation

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Someone deletes a parent by mistake, and makes it again from its spec.
var _ = addEvent("recreate", event{
	weight: 1, hasParent: true,
	run: func(w *world, name, _ string) error {
		old, parent := object("Database", name), object("Database", name)
		w.read(name, old)
		parent.Object["spec"] = old.Object["spec"]
		if err := w.delete(old); err != nil {
			return err
		}
		return w.admin.Create(ctx, parent)
	},
})

// A backup tool makes a parent and its children again: with new UIDs, and with no status or owner references.
var _ = addEvent("restore", event{
	weight: 1, hasParent: true,
	run: func(w *world, name, _ string) error {
		return w.operator.whileDown(func() (err error) {
			backup := w.backUp(name)
			for _, obj := range backup {
				err = errors.Join(err, w.delete(obj.DeepCopy()))
			}
			for _, obj := range backup {
				err = errors.Join(err, w.admin.Create(ctx, obj, client.FieldOwner("backup-tool")))
			}
			return err
		})
	},
})

// backUp returns a parent, and then its children but for Jobs, without what the server sets.
func (w *world) backUp(parent string) (backup []*unstructured.Unstructured) {
	for _, kind := range []string{"Database", "ConfigMap", "Secret", "Service", "StatefulSet", "NetworkPolicy"} {
		list := &unstructured.UnstructuredList{Object: object(kind, "").Object}
		_ = w.admin.List(ctx, list) // See read.
		for _, obj := range list.Items {
			if !strings.HasPrefix(obj.GetName(), parent) {
				continue
			}
			for _, field := range []string{"uid", "resourceVersion", "managedFields", "ownerReferences"} {
				unstructured.RemoveNestedField(obj.Object, "metadata", field)
			}
			if address, _, _ := unstructured.NestedString(obj.Object, "spec", "clusterIP"); address != "None" {
				unstructured.RemoveNestedField(obj.Object, "spec", "clusterIP")
				unstructured.RemoveNestedField(obj.Object, "spec", "clusterIPs")
			}
			delete(obj.Object, "status")
			backup = append(backup, &obj)
		}
	}
	return backup
}
