package apply_test

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

func printJSON[T any](value T) {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	fmt.Println(string(text))
}

func ExampleFromObject() {
	printJSON(apply.FromObject(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "shop"},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
	}))
	// Output: {"metadata":{"name":"web","namespace":"shop"},"spec":{"ports":[{"port":80}]}}
}

func ExampleFromValue() {
	resources := &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}}
	printJSON(corev1ac.Container().WithResources(apply.FromValue[corev1ac.ResourceRequirementsApplyConfiguration](resources)))
	// Output: {"resources":{"limits":{"memory":"1Gi"}}}
}

func ExampleFromValues() {
	env := []corev1.EnvVar{{Name: "MODE", Value: "fast"}}
	printJSON(corev1ac.Container().WithEnv(apply.FromValues[corev1ac.EnvVarApplyConfiguration](env)...))
	// Output: {"env":[{"name":"MODE","value":"fast"}]}
}

func ExampleOverlay() {
	ours := corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("db").WithImage("db:1"))
	theirs := &corev1.PodSpec{Containers: []corev1.Container{{Name: "proxy", Image: "proxy:2"}, {Name: "db", WorkingDir: "/data"}}}
	printJSON(apply.Overlay(ours, theirs))
	// Output: {"containers":[{"name":"db","image":"db:1","workingDir":"/data"},{"name":"proxy","image":"proxy:2"}]}
}

func ExampleUniqueName() {
	fmt.Println(apply.UniqueName(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders"}}))
	// Output: shop-orders-644f7b8cf5
}

func ExampleSecretChecksum() {
	data := map[string][]byte{"password": []byte("guessable")}
	fmt.Println(apply.SecretChecksum([]byte("a random key"), data))
	// Output: 8ce67f1a7eb2741125bf905b22ccb943
}
