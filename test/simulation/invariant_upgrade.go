package simulation

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"
)

// A StatefulSet that is made anew has no other template to get, so only a change to a running one counts.
var _ = addInvariant("Until a build is proved, and after it has failed, no further parent gets it", invariant{
	onWrite: func(w *world, request write) error {
		live, sent := &appsv1.StatefulSet{}, &appsv1.StatefulSet{}
		if request.resource != "statefulsets" || yaml.Unmarshal(request.Body, sent) != nil || !cannotStart(sent) {
			return nil
		}
		parent := object("Database", request.name)
		if request.name == releaseName || !w.read(request.name, live) || cannotStart(live) || !w.read(request.name, parent) {
			return nil
		}
		if _, isExcused := w.excused.Load(parent.GetUID()); isExcused {
			return nil
		}
		w.reached.Store(parent.GetUID(), true)
		for _, db := range w.databases() {
			if _, isReached := w.reached.Load(db.UID); isReached && db.UID != parent.GetUID() {
				return fmt.Errorf("%s has the build already, and cannot start", db.Name)
			}
		}
		return nil
	},
})

func cannotStart(set *appsv1.StatefulSet) bool {
	return slices.ContainsFunc(set.Spec.Template.Spec.Containers, func(c corev1.Container) bool {
		return c.Name != "app" && c.Image == "missing"
	})
}

// noteNewBuild is called while no operator runs. A parent in which the last build has failed may get the next at once.
func (w *world) noteNewBuild() {
	w.reached.Clear()
	w.excused.Clear()
	for _, db := range w.databases() {
		if c := meta.FindStatusCondition(db.Status.Conditions, "UpToDate"); c != nil && strings.HasPrefix(c.Message, "Has stopped") {
			w.excused.Store(db.UID, true)
		}
	}
}
