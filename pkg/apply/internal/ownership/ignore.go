package ownership

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// IgnoreAnnotation lists the fields of a child that are left to someone else.
const IgnoreAnnotation = "kubebuilder-ssa/ignore"

// IgnoredFields returns those that are named in code, and by the annotation of any of some objects.
func IgnoredFields(inCode []string, objects ...metav1.Object) (pointers []content.Pointer, err error) {
	texts := slices.Clone(inCode)
	for _, obj := range objects {
		if list := obj.GetAnnotations()[IgnoreAnnotation]; list != "" {
			texts = append(texts, strings.Split(list, ",")...)
		}
	}
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		pointer, err := content.ParsePointer(text)
		if err != nil {
			return nil, err
		}
		if !mayIgnore(pointer) {
			return nil, fmt.Errorf("%s is the operator's alone; of the metadata, name single labels or annotations", text)
		}
		pointers = append(pointers, pointer)
	}
	return pointers, nil
}

// mayIgnore is false for the fields that show which object this is, and whose.
func mayIgnore(pointer content.Pointer) bool {
	if pointer[0] != "metadata" {
		return pointer[0] != "apiVersion" && pointer[0] != "kind"
	}
	const depthOfKey = 3
	isKey := len(pointer) == depthOfKey && (pointer[1] == "labels" || pointer[1] == "annotations")
	return isKey && !strings.HasPrefix(pointer[2], "kubebuilder-ssa/")
}
