package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

// build is a list of the traits in testdata/builds.go, joined by plus signs.
type build string

const firstBuild build = "first"

func (b build) has(trait string) bool { return slices.Contains(strings.Split(string(b), "+"), trait) }

func (b build) isGood() bool {
	return !b.has("cannot-start") && !b.has("crashes-late") && !b.has("fails")
}

func (b build) exporterImage() string {
	switch {
	case b.has("cannot-start"):
		return "missing"
	case b.has("crashes-late"):
		return lateImage
	case b.has("changes-pods"):
		return "exporter-2"
	}
	return "exporter"
}

func (b build) configMapOf(db database) string {
	if b.has("renames-config") {
		return db.Name + "-settings"
	}
	return db.Name
}

// database is a parent as the server has it.
type database struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Image            string
		Replicas, Weight int64
		Port             *int32
		Storage          resource.Quantity
		Config           map[string]string
		CommonMetadata   struct{ Labels map[string]string }
		Patches          []struct{ Patch string }
	}
	Status struct {
		ObservedGeneration int64
		Conditions         []metav1.Condition
	}
}

// databases returns the parents that the operator can decode.
func (w *world) databases() []database {
	list := &unstructured.UnstructuredList{Object: object("Database", "").Object}
	_ = w.admin.List(ctx, list) // See read.
	data, _ := json.Marshal(list)
	var decoded struct{ Items []database }
	_ = json.Unmarshal(data, &decoded) // The CRD has checked the types.
	return slices.DeleteFunc(decoded.Items, func(db database) bool { return max(db.Spec.Weight, db.Spec.Replicas) > math.MaxInt32 })
}

// claims reports whether a condition is True, and is about the present spec.
func (db database) claims(conditionType string) bool {
	condition := meta.FindStatusCondition(db.Status.Conditions, conditionType)
	return condition != nil && condition.Status == metav1.ConditionTrue && condition.ObservedGeneration == db.Generation
}

// checkChildren compares a parent's children with what its spec and the running build ask for. It shares no code with the operator.
func (w *world) checkChildren(db database) error {
	b := w.operator.build
	if b.has("fails") {
		return fmt.Errorf("the build %s cannot know the desired state", b)
	}
	for _, check := range []func(database, build) error{
		w.checkExistence, w.checkConfigMap, w.checkService, w.checkStatefulSet, w.checkOverrides, w.checkTakenBack,
	} {
		if err := check(db, b); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) checkExistence(db database, b build) error {
	for _, child := range []struct {
		kind, name string
		isWanted   bool
	}{
		{"ConfigMap", db.Name, !b.has("renames-config")},
		{"ConfigMap", db.Name + "-settings", b.has("renames-config")},
		{"Service", db.Name, db.Spec.Port != nil},
		{"Service", db.Name + "-headless", true},
		{"StatefulSet", db.Name, true},
		{"NetworkPolicy", db.Name, b.has("adds-child")},
	} {
		obj := object(child.kind, child.name)
		exists := w.read(child.name, obj)
		// What a restore or a release has left cannot be shown to be the parent's, and so stays.
		isChild := exists && metav1.IsControlledBy(obj, &db)
		if isChild != child.isWanted {
			return fmt.Errorf("%s %s is a child: %t, and is wanted: %t", child.kind, child.name, isChild, child.isWanted)
		}
	}
	return nil
}

func (w *world) checkConfigMap(db database, b build) error {
	name := b.configMapOf(db)
	wanted := maps.Clone(db.Spec.Config)
	if b.has("changes-setting") {
		wanted["SETTING"] = "new"
	}
	live := &corev1.ConfigMap{}
	w.read(name, live)
	if metav1.HasAnnotation(live.ObjectMeta, apply.IgnoreAnnotation) {
		delete(wanted, "MODE")
	}
	for key, value := range wanted {
		if live.Data[key] != value {
			return fmt.Errorf("ConfigMap %s has %v, and should have %v", name, live.Data, wanted)
		}
	}
	return nil
}

func (w *world) checkService(db database, b build) error {
	live := &corev1.Service{}
	if db.Spec.Port == nil || !w.read(db.Name, live) {
		return nil
	}
	wanted := labels.Set{"app.kubernetes.io/name": "database", "app.kubernetes.io/instance": db.Name}
	if primary := db.Annotations["primary"]; primary != "" {
		wanted[appsv1.StatefulSetPodNameLabel] = db.Name + "-" + primary
	}
	if b.has("adds-label") {
		wanted["tier"] = "data"
	}
	hasPort := slices.ContainsFunc(live.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == *db.Spec.Port })
	if !labels.Equals(live.Spec.Selector, wanted) || !hasPort {
		return fmt.Errorf("the Service %s selects %v on %v, and should select %v on %d", db.Name, live.Spec.Selector, live.Spec.Ports, wanted, *db.Spec.Port)
	}
	return nil
}

func (w *world) checkStatefulSet(db database, b build) error {
	live := &appsv1.StatefulSet{}
	if !w.read(db.Name, live) {
		return fmt.Errorf("StatefulSet %s is gone", db.Name)
	}
	const format = "%d replicas of %s and %s"
	containers := live.Spec.Template.Spec.Containers
	has := fmt.Sprintf(format, *live.Spec.Replicas, containers[0].Image, containers[1].Image)
	if wanted := fmt.Sprintf(format, db.Spec.Replicas, db.Spec.Image, b.exporterImage()); has != wanted {
		return fmt.Errorf("StatefulSet %s has %s, and should have %s", db.Name, has, wanted)
	}
	// Where Kubernetes rolls the pods, that is part of Ready.
	if !w.rollsPods.Load() {
		return nil
	}
	for _, pod := range w.membersOf(db.Name) {
		if pod.Labels[appsv1.StatefulSetRevisionLabel] != live.Status.UpdateRevision {
			return fmt.Errorf("the pod %s is outdated", pod.Name)
		}
	}
	return nil
}

// checkMembers fails unless each pod that a parent's StatefulSet asks for is ready.
func (w *world) checkMembers(db database) error {
	set := &appsv1.StatefulSet{}
	if !w.read(db.Name, set) {
		return fmt.Errorf("StatefulSet %s is gone", db.Name)
	}
	for ordinal := range *set.Spec.Replicas {
		pod := &corev1.Pod{}
		name := fmt.Sprintf("%s-%d", db.Name, ordinal)
		if !w.read(name, pod) || readySince(pod).IsZero() {
			return fmt.Errorf("the pod %s is not ready", name)
		}
	}
	return nil
}
