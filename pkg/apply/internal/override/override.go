// Package override changes a child's desired state as the parent's users ask, and refuses a change that would lend them
// the operator's rights. It makes no request.
package override

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/runtime/serializer/json"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Set is the overrides of one parent.
type Set struct {
	labels, annotations map[string]string
	patches             []patch
	allowed             Allowance
	// refusedMetadata says why some labels or annotations are left out.
	refusedMetadata []error
	// invalidLabels are the keys of those labels whose value is at fault.
	invalidLabels []string
}

// New reads a parent's overrides. Their faults are reported later, for the children that they concern.
func New(commonLabels, commonAnnotations map[string]string, patches []Patch, allowed Allowance) *Set {
	s := &Set{allowed: allowed}
	s.labels = s.acceptMetadata("labels", commonLabels)
	s.annotations = s.acceptMetadata("annotations", commonAnnotations)
	for i, p := range patches {
		s.patches = append(s.patches, parse(i, p))
	}
	return s
}

// Concerns reports whether an override may change a child.
func (s *Set) Concerns(t server.Target) bool {
	return len(s.labels) > 0 || len(s.annotations) > 0 || s.PatchesOf(t) != nil
}

// PatchesOf returns the names of the patches that match a child, such as patches[0].
func (s *Set) PatchesOf(t server.Target) (names []string) {
	for _, p := range s.patches {
		if p.matches(t) {
			names = append(names, p.String())
		}
	}
	return names
}

// Apply returns a child with the common metadata and each patch that is good. The error names the other patches.
func (s *Set) Apply(c Child) (content.Map, error) {
	result := runtime.DeepCopyJSON(c.Content)
	// A label means nothing on a Role in the parent's namespace. On a ClusterRole, it can add the rules to everyone's.
	if c.Requires == 0 || checkChild(c, s.allowed) == nil {
		addMetadata(result, "labels", s.labels)
		addMetadata(result, "annotations", s.annotations)
	}
	var errs []error
	for _, p := range s.patches {
		if !p.matches(c.Target) {
			continue
		}
		patched, err := s.applyPatch(p, c, result)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %w", p, err))
			continue
		}
		result = patched
	}
	return result, oneLine(errs)
}

func (s *Set) applyPatch(p patch, c Child, before content.Map) (content.Map, error) {
	if p.err != nil {
		return nil, fmt.Errorf("does not parse: %w", p.err)
	}
	if err := checkChild(c, s.allowed); err != nil {
		return nil, fmt.Errorf("is not allowed: %w", err)
	}
	after, err := p.apply(c, runtime.DeepCopyJSON(before))
	if err != nil {
		return nil, fmt.Errorf("cannot be applied: %w", err)
	}
	// A builder may set a field that is newer than client-go. No patch is to blame for that.
	if err := checkShape(c, after); err != nil && checkShape(c, before) == nil {
		return nil, fmt.Errorf("does not fit a %s: %w", c.GVK.Kind, err)
	}
	// It is compared with the builder's object, or two patches could do together what neither may.
	if err := checkFields(c, c.Content, after, s.allowed); err != nil {
		return nil, fmt.Errorf("is not allowed: %w", err)
	}
	return after, nil
}

var strictDecoder = kjson.NewSerializerWithOptions(kjson.DefaultMetaFactory, clientgoscheme.Scheme, clientgoscheme.Scheme,
	kjson.SerializerOptions{Strict: true})

// checkShape finds misspellings in a built-in kind, for which the server could not name the patch.
func checkShape(c Child, obj content.Map) error {
	into, err := clientgoscheme.Scheme.New(c.GVK)
	if runtime.IsNotRegisteredError(err) {
		return nil
	}
	data, _ := json.Marshal(obj) // It was decoded from JSON.
	if _, _, err := strictDecoder.Decode(data, &c.GVK, into); err != nil {
		return err
	}
	// A misspelt name adds a container, where it was meant to change one.
	for _, container := range content.AsList(content.Field(obj, "spec", "template", "spec", "containers")) {
		if content.Field(container, "image") == nil {
			return fmt.Errorf("the container %v is new, and has no image", content.Field(container, "name"))
		}
	}
	return nil
}

// Check returns the faults that concern no child: metadata that is left out, and patches that match nothing.
func (s *Set) Check(children []server.Target) error {
	errs := append([]error(nil), s.refusedMetadata...)
	for _, p := range s.patches {
		if err := p.checkTarget(children); err != nil {
			errs = append(errs, err)
		}
	}
	return oneLine(errs)
}

// MayLoseByMistake is for a set in which Check has found a fault. It reports whether a live child would lose a patch, whose
// target may have been mistyped, or a label whose new value is invalid.
func (s *Set) MayLoseByMistake(t server.Target, live metav1.Object) bool {
	had, _ := strconv.Atoi(live.GetAnnotations()[ownership.PatchesAnnotation]) // It has had none if there is no annotation.
	return had > len(s.PatchesOf(t)) || slices.ContainsFunc(s.invalidLabels, labels.Set(live.GetLabels()).Has)
}

// oneLine is errors.Join for the message of a condition.
func oneLine(errs []error) error {
	if errs == nil {
		return nil
	}
	sentences := make([]string, len(errs))
	for i, err := range errs {
		sentences[i] = err.Error()
	}
	return errors.New(strings.Join(sentences, "; "))
}
