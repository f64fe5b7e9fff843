package simulation

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

const (
	// releaseName is that of the Helm release, and of the parent that takes it over.
	releaseName = "db9"
	overwrite   = "metadata: {annotations: {" + apply.TakeoverAnnotation + ": overwrite}}"
)

// A Helm release is installed, and is then offered to a new parent. The release is a copy of another parent's children,
// so it differs from the desired state in whatever has happened to those.
var _ = addEvent("offer-release", event{
	weight: 2, hasParent: true, choices: []string{"whole", "whole+overwrite", "no-service", "no-service+overwrite"},
	run: func(w *world, model, choice string) error {
		if w.isReleaseOffered {
			return nil
		}
		children := w.backUp(model)[1:]
		if build(choice).has("no-service") {
			children = slices.DeleteFunc(children, func(child *unstructured.Unstructured) bool { return child.GetKind() == "Service" })
		}
		for _, child := range children {
			if err := w.install(child, model); err != nil {
				return err
			}
		}
		parent := newParent(releaseName)
		if build(choice).has("overwrite") {
			parent.SetAnnotations(map[string]string{apply.TakeoverAnnotation: "overwrite"})
		}
		w.isReleaseOffered = true
		w.operator.network.locked(func() { w.operator.network.interruptions = 0 })
		w.repairLater(object("Database", releaseName), overwrite)
		return w.admin.Create(ctx, parent)
	},
})

// install makes an object of the release from a child of the model.
func (w *world) install(child *unstructured.Unstructured, model string) error {
	text, err := child.MarshalJSON()
	if err != nil {
		return err
	}
	if err := child.UnmarshalJSON(bytes.ReplaceAll(text, []byte(`"`+model), []byte(`"`+releaseName))); err != nil {
		return err
	}
	child.SetAnnotations(map[string]string{"meta.helm.sh/release-name": releaseName, "meta.helm.sh/release-namespace": w.namespace})
	child.SetLabels(map[string]string{
		"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/name": "database", "app.kubernetes.io/instance": releaseName,
	})
	return w.admin.Create(ctx, child, client.FieldOwner("helm"))
}
