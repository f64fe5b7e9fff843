package cache

import (
	corev1 "k8s.io/api/core/v1"
	ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

var options = cache.Options{DefaultTransform: cache.TransformStripManagedFields()} // want stripped-cache

func strip(obj any) (any, error) {
	obj.(*corev1.Pod).SetManagedFields(nil) // want stripped-cache
	return obj, nil
}

func export(pod *corev1.Pod) {
	ac.ExtractPod(pod, "a")
	pod.SetManagedFields(nil)
}
