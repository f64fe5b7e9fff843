package controller

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	batchv1ac "k8s.io/client-go/applyconfigurations/batch/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datav1 "example.com/demo/api/v1"
	"example.com/demo/internal/apply"
)

const cachePort, cacheSchema = 6379, "1"

// +kubebuilder:rbac:groups=monitoring.coreos.com,resources=servicemonitors,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles,resourceNames="system:auth-delegator",verbs=bind

func cacheChildren(cache *datav1.Cache, checksum string) []runtime.ApplyConfiguration {
	servers, migration := cacheStatefulSet(cache, checksum), cacheJob(cache)
	return []runtime.ApplyConfiguration{
		corev1ac.ServiceAccount(cache.Name, cache.Namespace),
		apply.With(apply.FromObject(cacheBinding(cache)), apply.OwnByLabel),
		cacheService(cache),
		apply.With(migration, apply.CreateAfter(servers)),
		apply.With(servers, apply.RolloutAfter(migration)),
		apply.With(cacheMonitor(cache), apply.Optional),
	}
}

// cacheLabels also select the pods, and a workload's selector cannot change.
func cacheLabels(cache *datav1.Cache) map[string]string {
	return apply.Labels("cache", cache.Name)
}

// cacheBinding lets the pods check the tokens of their clients.
func cacheBinding(cache *datav1.Cache) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: apply.UniqueName(cache)},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:auth-delegator"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: cache.Name, Namespace: cache.Namespace}},
	}
}

func cacheService(cache *datav1.Cache) *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(cache.Name, cache.Namespace).
		WithLabels(cacheLabels(cache)).
		WithSpec(corev1ac.ServiceSpec().
			WithClusterIP(corev1.ClusterIPNone).
			WithSelector(cacheLabels(cache)).
			WithPorts(corev1ac.ServicePort().WithName("cache").WithPort(cachePort).WithProtocol(corev1.ProtocolTCP)))
}

func cacheContainer(cache *datav1.Cache, name string, command ...string) *corev1ac.ContainerApplyConfiguration {
	return corev1ac.Container().
		WithName(name).
		WithImage(cache.Spec.Image).
		WithCommand(command...).
		WithEnv(corev1ac.EnvVar().WithName("PASSWORD").WithValueFrom(corev1ac.EnvVarSource().
			WithSecretKeyRef(corev1ac.SecretKeySelector().WithName(cache.Name).WithKey("password"))))
}

func cacheStatefulSet(cache *datav1.Cache, checksum string) *appsv1ac.StatefulSetApplyConfiguration {
	pod := corev1ac.PodSpec().WithServiceAccountName(cache.Name)
	server := cacheContainer(cache, "server", "valkey-server", "--dir", "/data", "--requirepass", "$(PASSWORD)").
		WithVolumeMounts(corev1ac.VolumeMount().WithName("data").WithMountPath("/data"))
	if name := cache.Spec.TLSSecretName; name != "" {
		pod.WithVolumes(corev1ac.Volume().WithName("tls").WithSecret(corev1ac.SecretVolumeSource().WithSecretName(name)))
		server.WithVolumeMounts(corev1ac.VolumeMount().WithName("tls").WithMountPath("/tls"))
	}
	template := apply.Overlay(corev1ac.PodTemplateSpec().WithSpec(pod.WithContainers(server)), cache.Spec.PodTemplate).
		WithLabels(cacheLabels(cache)). // after the overlay, so that a user cannot change them
		WithAnnotations(map[string]string{apply.ChecksumAnnotation: checksum})
	claim := (&corev1ac.PersistentVolumeClaimApplyConfiguration{}).
		WithName("data").
		WithSpec(corev1ac.PersistentVolumeClaimSpec().
			WithAccessModes(corev1.ReadWriteOnce).
			WithResources(corev1ac.VolumeResourceRequirements().
				WithRequests(corev1.ResourceList{corev1.ResourceStorage: cache.Spec.Storage})))
	return appsv1ac.StatefulSet(cache.Name, cache.Namespace).
		WithLabels(cacheLabels(cache)).
		WithSpec(appsv1ac.StatefulSetSpec().
			WithReplicas(cache.Spec.Replicas).
			WithServiceName(cache.Name).
			WithSelector(metav1ac.LabelSelector().WithMatchLabels(cacheLabels(cache))).
			WithTemplate(template).
			WithVolumeClaimTemplates(claim))
}

// cacheJob migrates the data, once for each schema version.
func cacheJob(cache *datav1.Cache) *batchv1ac.JobApplyConfiguration {
	first := cache.Name + "-0." + cache.Name
	migrate := cacheContainer(cache, "migrate", "valkey-cli", "-h", first, "-a", "$(PASSWORD)", "SET", "schema", cacheSchema)
	return batchv1ac.Job(cache.Name, cache.Namespace).
		WithAnnotations(map[string]string{apply.RunAnnotation: cacheSchema}).
		WithSpec(batchv1ac.JobSpec().
			WithTTLSecondsAfterFinished(0).
			WithTemplate(corev1ac.PodTemplateSpec().
				WithSpec(corev1ac.PodSpec().WithRestartPolicy(corev1.RestartPolicyNever).WithContainers(migrate))))
}

func cacheMonitor(cache *datav1.Cache) runtime.ApplyConfiguration {
	return client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "monitoring.coreos.com/v1",
		"kind":       "ServiceMonitor",
		"metadata":   map[string]any{"name": cache.Name, "namespace": cache.Namespace},
		"spec": map[string]any{
			"selector":  map[string]any{"matchLabels": cacheLabels(cache)},
			"endpoints": []any{map[string]any{"port": "cache"}},
		},
	}})
}
