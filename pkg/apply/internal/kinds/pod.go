package kinds

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func podReadiness(pod client.Object) Readiness {
	status := statusOf(pod)
	switch value, cause := condition(status, "Ready"); {
	case status["phase"] == string(corev1.PodFailed):
		return failed("has failed" + cause)
	case status["phase"] != string(corev1.PodSucceeded) && value != "True":
		return inProgress("is not ready yet" + cause)
	}
	return Readiness{}
}
