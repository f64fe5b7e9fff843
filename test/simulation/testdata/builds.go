package controller

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	batchv1ac "k8s.io/client-go/applyconfigurations/batch/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	networkingv1ac "k8s.io/client-go/applyconfigurations/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	datav1 "example.com/demo/api/v1"
	"example.com/demo/internal/apply"
)

// +kubebuilder:rbac:groups=core,namespace=demo-system,resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups=networking.k8s.io,namespace=demo-system,resources=networkpolicies,verbs=get;list;watch;create;patch;delete

// has reports whether this build has a trait. One program stands for all builds, and the variable BUILD chooses one.
func has(trait string) bool { return slices.Contains(strings.Split(os.Getenv("BUILD"), "+"), trait) }

func buildError() error {
	if has("fails") {
		return errors.New("a builder has failed")
	}
	return nil
}

// childrenOfBuild changes the scaffolded children as this build's author has.
func childrenOfBuild(database *datav1.Database) []runtime.ApplyConfiguration {
	var children []runtime.ApplyConfiguration
	for _, child := range databaseChildren(database) {
		var options []client.ApplyOption
		switch child := child.(type) {
		case *corev1ac.ConfigMapApplyConfiguration:
			changeConfigMap(child)
		case *corev1ac.ServiceApplyConfiguration:
			changeService(child, database)
		case *appsv1ac.StatefulSetApplyConfiguration:
			changeSources(child.Spec.Template)
			changeMembers(child.Spec.Template)
			options = memberOptions(database)
		case *batchv1ac.JobApplyConfiguration:
			changeSources(child.Spec.Template)
		default: // This is the Secret, which has options.
			if has("drops-secret") {
				continue
			}
		}
		children = append(children, apply.With(child, options...))
	}
	if has("adds-child") {
		children = append(children, networkingv1ac.NetworkPolicy(database.Name, database.Namespace).
			WithSpec(networkingv1ac.NetworkPolicySpec().WithPodSelector(metav1ac.LabelSelector().WithMatchLabels(databaseLabels(database)))))
	}
	return children
}

func changeConfigMap(configMap *corev1ac.ConfigMapApplyConfiguration) {
	if has("changes-setting") {
		configMap.WithData(map[string]string{"SETTING": "new"})
	}
	if has("renames-config") {
		configMap.WithName(*configMap.Name + "-settings")
	}
}

// changeService has the Service follow the primary, which an annotation names in the place of the database's own election.
func changeService(service *corev1ac.ServiceApplyConfiguration, database *datav1.Database) {
	if service.Spec.ClusterIP != nil {
		return
	}
	if primary := database.Annotations["primary"]; primary != "" {
		service.Spec.WithSelector(map[string]string{"statefulset.kubernetes.io/pod-name": database.Name + "-" + primary})
	}
	if has("adds-label") {
		service.Spec.WithSelector(map[string]string{"tier": "data"})
	}
}

func changeSources(template *corev1ac.PodTemplateSpecApplyConfiguration) {
	container := &template.Spec.Containers[0]
	if has("renames-config") {
		settings := container.EnvFrom[0].ConfigMapRef
		settings.WithName(*settings.Name + "-settings")
	}
	if has("drops-secret") {
		container.EnvFrom = container.EnvFrom[:1]
	}
}

func changeMembers(template *corev1ac.PodTemplateSpecApplyConfiguration) {
	image := "exporter"
	for trait, other := range map[string]string{"changes-pods": "exporter-2", "cannot-start": "missing", "crashes-late": "late"} {
		if has(trait) {
			image = other
		}
	}
	template.Spec.WithContainers(corev1ac.Container().WithName("exporter").WithImage(image).WithImagePullPolicy(corev1.PullIfNotPresent))
	if has("adds-label") {
		template.WithLabels(map[string]string{"tier": "data"})
	}
}

// memberOptions has the primary restart last, and no member go down while an annotation says that the window is closed.
func memberOptions(database *datav1.Database) []client.ApplyOption {
	if os.Getenv("ROLL_PODS") != "true" {
		return nil
	}
	primaryLast := func(_ context.Context, pod *corev1.Pod) (int, error) {
		if pod.Name == database.Name+"-"+database.Annotations["primary"] {
			return 1, nil
		}
		return 0, nil
	}
	inWindow := func(context.Context, *corev1.Pod, []*corev1.Pod) error {
		if database.Annotations["window"] == "closed" {
			return apply.NotYet("the window is closed", time.Hour)
		}
		return nil
	}
	return []client.ApplyOption{apply.RollPods(apply.Members{Order: primaryLast, BeforeRestart: inWindow, BeforeRemove: inWindow})}
}

func workerOptions() controller.Options {
	workers, _ := strconv.Atoi(os.Getenv("WORKERS"))
	return controller.Options{MaxConcurrentReconciles: workers}
}
