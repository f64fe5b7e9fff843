package simulation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

var (
	ctx = context.Background()
	// firstParents exist when a history starts.
	firstParents = []string{"db0", "db1", "db2"}
)

// world is one history's namespace, with its parents and its operator.
type world struct {
	lab       *Lab
	namespace string
	// admin is everyone but the operator, and is limited to the namespace.
	admin    client.Client
	operator *operator
	log      io.Writer

	violation atomic.Pointer[Violation]
	// repairs undo what events have broken for good, once the history has ended.
	repairs []func() error
	// data has each claim's UID and each password, as they were first seen.
	data map[string]string
	// holds has the reasons of the holds that no running reconcile can have missed.
	holds sync.Map
	// reached has the parents whose running pods the present build has broken, and excused those that have had their turn before it.
	reached, excused sync.Map
	// isReleaseOffered is true once the parent of the Helm release exists.
	isReleaseOffered bool
	// rollsPods is true once the builds use apply.RollPods.
	rollsPods atomic.Bool
	// atPodList has, for each parent, how its members were when the operator last listed them.
	atPodList sync.Map
	// isDone ends what events have left running.
	isDone atomic.Bool
}

func (lab *Lab) newWorld(log io.Writer) (*world, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "history-"}}
	if err := lab.admin.Create(ctx, namespace); err != nil {
		return nil, err
	}
	w := &world{lab: lab, namespace: namespace.Name, log: log, data: map[string]string{}}
	w.admin = client.NewNamespacedClient(lab.admin, w.namespace)
	role := &rbacv1.Role{ObjectMeta: named("operator"), Rules: lab.rules}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: named("operator"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: w.namespace}},
	}
	err := errors.Join(w.admin.Create(ctx, role), w.admin.Create(ctx, binding))
	for _, name := range firstParents {
		err = errors.Join(err, w.admin.Create(ctx, newParent(name)))
	}
	if err != nil {
		return nil, err
	}
	if w.operator, err = newOperator(w); err != nil {
		return nil, err
	}
	return w, w.operator.deploy(firstBuild)
}

func (w *world) close() error {
	w.isDone.Store(true)
	err := w.operator.close()
	volumes := &corev1.PersistentVolumeList{}
	err = errors.Join(err, w.lab.admin.Delete(ctx, &corev1.Namespace{ObjectMeta: named(w.namespace)}), w.lab.admin.List(ctx, volumes))
	for _, volume := range volumes.Items {
		if volume.Spec.ClaimRef.Namespace == w.namespace {
			err = errors.Join(err, client.IgnoreNotFound(w.lab.admin.Delete(ctx, &volume)))
		}
	}
	return err
}

func (w *world) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(w.log, "%s %s\n", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// apiVersions has the kinds that events and invariants name.
var apiVersions = map[string]string{
	"Database": "data.example.com/v1", "ConfigMap": "v1", "Secret": "v1", "Service": "v1", "Pod": "v1",
	"StatefulSet": "apps/v1", "Job": "batch/v1", "NetworkPolicy": "networking.k8s.io/v1",
}

// object returns one that has only its kind and name.
func object(kind, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(apiVersions[kind])
	obj.SetKind(kind)
	obj.SetName(name)
	return obj
}

func newParent(name string) *unstructured.Unstructured {
	parent := object("Database", name)
	parent.Object["spec"] = map[string]any{
		"image": "db:1", "replicas": int64(2), "port": int64(5432), "storage": "1Gi", "command": []any{"migrate"},
		"config": map[string]any{"MODE": "fast"},
	}
	return parent
}

// read reports whether an object exists. The test's server never fails a read for another reason.
func (w *world) read(name string, obj client.Object) bool {
	return w.admin.Get(ctx, client.ObjectKey{Name: name}, obj) == nil
}

// patch changes an object as a person would, with a merge patch in YAML. The object may be gone.
func (w *world) patch(obj client.Object, body string) error {
	data, err := yaml.YAMLToJSON([]byte(body))
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(w.admin.Patch(ctx, obj, client.RawPatch(types.MergePatchType, data), client.FieldOwner("kubectl-patch")))
}

func (w *world) delete(obj client.Object) error {
	return client.IgnoreNotFound(w.admin.Delete(ctx, obj, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// repairLater has a patch sent at the end of the history.
func (w *world) repairLater(obj client.Object, body string) {
	w.repairs = append(w.repairs, func() error { return w.patch(obj, body) })
}

func (w *world) pods() []corev1.Pod {
	list := &corev1.PodList{}
	_ = w.admin.List(ctx, list) // See read.
	return list.Items
}

func (w *world) membersOf(parent string) []corev1.Pod {
	return slices.DeleteFunc(w.pods(), func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner == nil || owner.Kind != "StatefulSet" || owner.Name != parent
	})
}

// readySince returns the zero time for a pod that is not ready.
func readySince(pod *corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil {
			return condition.LastTransitionTime.Time
		}
	}
	return time.Time{}
}
