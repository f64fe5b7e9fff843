package controller

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datav1 "example.com/demo/api/v1"
	"example.com/demo/internal/apply"
)

const cachePort = 6379

// cacheScript starts each member but the primary as a replica. A replica is ready once it has the primary's data.
const (
	cacheScript = `[ "$HOSTNAME" = "$PRIMARY" ] || set -- --replicaof "$SERVICE" 6379
exec redis-server --dir /data --appendonly yes --requirepass "$password" --masterauth "$password" "$@"`
	cacheProbe = `REDISCLI_AUTH=$password redis-cli role | grep -qxE 'master|connected'`
)

func cacheChildren(cache *datav1.Cache, serverOptions ...client.ApplyOption) []runtime.ApplyConfiguration {
	roles := corev1ac.ConfigMap(cache.Name, cache.Namespace).
		WithData(map[string]string{"PRIMARY": primaryOf(cache), "SERVICE": cache.Name})
	return []runtime.ApplyConfiguration{
		apply.With(corev1ac.Secret(cache.Name, cache.Namespace), apply.GenerateOnce("password")),
		apply.With(roles, apply.Immediate),
		cacheService(cache),
		apply.With(cacheStatefulSet(cache), serverOptions...),
	}
}

func primaryOf(cache *datav1.Cache) string { return cmp.Or(cache.Status.Primary, cache.Name+"-0") }

func cacheService(cache *datav1.Cache) *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(cache.Name, cache.Namespace).
		WithSpec(corev1ac.ServiceSpec().
			WithSelector(map[string]string{appsv1.StatefulSetPodNameLabel: primaryOf(cache)}).
			WithPorts(corev1ac.ServicePort().WithName("redis").WithPort(cachePort).WithProtocol(corev1.ProtocolTCP)))
}

func cacheStatefulSet(cache *datav1.Cache) *appsv1ac.StatefulSetApplyConfiguration {
	labels := apply.Labels("cache", cache.Name)
	server := corev1ac.Container().
		WithName("server").
		WithImage(cache.Spec.Image).
		WithCommand("sh", "-c", cacheScript).
		WithEnvFrom(corev1ac.EnvFromSource().WithConfigMapRef(corev1ac.ConfigMapEnvSource().WithName(cache.Name))).
		WithEnvFrom(corev1ac.EnvFromSource().WithSecretRef(corev1ac.SecretEnvSource().WithName(cache.Name))).
		WithReadinessProbe(corev1ac.Probe().WithTimeoutSeconds(5).WithExec(corev1ac.ExecAction().WithCommand("sh", "-c", cacheProbe))).
		WithVolumeMounts(corev1ac.VolumeMount().WithName("data").WithMountPath("/data"))
	claim := (&corev1ac.PersistentVolumeClaimApplyConfiguration{}).
		WithName("data").
		WithSpec(corev1ac.PersistentVolumeClaimSpec().
			WithAccessModes(corev1.ReadWriteOnce).
			WithResources(corev1ac.VolumeResourceRequirements().
				WithRequests(corev1.ResourceList{corev1.ResourceStorage: cache.Spec.Storage})))
	return appsv1ac.StatefulSet(cache.Name, cache.Namespace).
		WithSpec(appsv1ac.StatefulSetSpec().
			WithReplicas(cache.Spec.Replicas).
			WithServiceName(cache.Name).
			WithPodManagementPolicy(appsv1.ParallelPodManagement). // The first pod may be a replica of a later one.
			WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
			WithVolumeClaimTemplates(claim).
			WithTemplate(corev1ac.PodTemplateSpec().
				WithLabels(labels).
				WithSpec(corev1ac.PodSpec().
					WithSecurityContext(corev1ac.PodSecurityContext().WithFSGroup(apply.AutoFSGroup)).
					WithContainers(server))))
}
