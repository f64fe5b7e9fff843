package controller

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	apiv1 "example.com/demo/api/v1"
	"example.com/demo/internal/apply"
)

// applicationChildren returns the objects that the Application needs now. One that is left out is deleted,
// unless it holds data. To hold one back as it is, pass it to writer.Keep before writer.Sync.
//
// Set only the fields that you have an opinion on, and keep the builders deterministic:
// a list that is built by ranging over a map differs, and is written, on each reconcile.
func applicationChildren(application *apiv1.Application) []runtime.ApplyConfiguration {
	children := []runtime.ApplyConfiguration{
		applicationConfigMap(application),
		applicationDeployment(application),
	}
	if application.Spec.Port != nil {
		children = append(children, applicationService(application))
	}
	return children
}

// applicationLabels also select the pods, and a workload's selector cannot change.
func applicationLabels(application *apiv1.Application) map[string]string {
	return apply.Labels("application", application.Name)
}

func applicationConfigMap(application *apiv1.Application) *corev1ac.ConfigMapApplyConfiguration {
	return corev1ac.ConfigMap(application.Name, application.Namespace).
		WithLabels(applicationLabels(application)).
		WithData(application.Spec.Config)
}

func applicationService(application *apiv1.Application) *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(application.Name, application.Namespace).
		WithLabels(applicationLabels(application)).
		WithSpec(corev1ac.ServiceSpec().
			WithSelector(applicationLabels(application)).
			WithPorts(corev1ac.ServicePort().
				WithName("http").
				WithPort(*application.Spec.Port).
				WithProtocol(corev1.ProtocolTCP)))
}

func applicationDeployment(application *apiv1.Application) *appsv1ac.DeploymentApplyConfiguration {
	template := applicationPodTemplate(application)
	// The pods restart when the configuration that they use changes.
	template.WithAnnotations(map[string]string{apply.ChecksumAnnotation: apply.AutoChecksum})
	if application.Spec.Port != nil { // Without a probe, a server that never listens would count as ready.
		template.Spec.Containers[0].WithReadinessProbe(corev1ac.Probe().
			WithTCPSocket(corev1ac.TCPSocketAction().WithPort(intstr.FromInt32(*application.Spec.Port))).
			WithPeriodSeconds(5))
	}
	spec := appsv1ac.DeploymentSpec().
		WithSelector(metav1ac.LabelSelector().WithMatchLabels(applicationLabels(application))).
		WithTemplate(template)
	if application.Spec.Replicas != nil { // otherwise the count is an autoscaler's to set
		spec.WithReplicas(*application.Spec.Replicas)
	}
	return appsv1ac.Deployment(application.Name, application.Namespace).
		WithLabels(applicationLabels(application)).
		WithSpec(spec)
}

// applicationPodTemplate passes the restricted Pod Security level.
func applicationPodTemplate(application *apiv1.Application) *corev1ac.PodTemplateSpecApplyConfiguration {
	container := corev1ac.Container().
		WithName("app").
		WithImage(application.Spec.Image).
		WithEnvFrom(corev1ac.EnvFromSource().WithConfigMapRef(corev1ac.ConfigMapEnvSource().WithName(application.Name))).
		WithSecurityContext(corev1ac.SecurityContext().
			WithAllowPrivilegeEscalation(false).
			WithCapabilities(corev1ac.Capabilities().WithDrop("ALL")))
	if application.Spec.Port != nil {
		container.WithPorts(corev1ac.ContainerPort().
			WithName("http").
			WithContainerPort(*application.Spec.Port).
			WithProtocol(corev1.ProtocolTCP))
	}
	return corev1ac.PodTemplateSpec().
		WithLabels(applicationLabels(application)).
		WithSpec(corev1ac.PodSpec().
			WithSecurityContext(corev1ac.PodSecurityContext().
				WithRunAsNonRoot(true).
				WithSeccompProfile(corev1ac.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault))).
			WithContainers(container))
}
