package write

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// othersFields is what other managers had set on a child that is replaced. The parent keeps it as a note, since
// the new child may be made by a later reconcile. That makes it with these fields, and the next apply returns them.
type othersFields struct {
	Values content.Map
	Owners managedfields.Entries
	// Ignored has the values of the ignored fields, which may have no owner.
	Ignored content.Map
}

type othersFieldsNote struct {
	Values        content.Map                 `json:"values"`
	ManagedFields []metav1.ManagedFieldsEntry `json:"managedFields"`
	Ignored       content.Map                 `json:"ignored,omitempty"`
}

// othersFields leaves out what Kubernetes sets for one object only, and all that a note would make public.
func (d *draft) othersFields(withSpec bool) (others othersFields) {
	if d.kind.RunsOnce || d.kind.HoldsData {
		return others
	}
	isCarried := func(path fieldpath.Path) bool {
		switch name := path.String(); {
		case content.At(d.Desired.Object, path) != nil || d.Owners.Owns(d.Us(), path) || path.Equals(replicasPath):
			return false
		case strings.HasPrefix(name, ".metadata.labels.") || d.kind.SecretField != "":
			return strings.HasPrefix(name, ".metadata.labels.")
		case strings.HasPrefix(name, ".metadata"):
			return strings.HasPrefix(name, ".metadata.annotations.") && !path.Equals(annotationPath(corev1.LastAppliedConfigAnnotation))
		default:
			return withSpec || !strings.HasPrefix(name, ".spec") || strings.HasPrefix(name, ".spec.template")
		}
	}
	all := &fieldpath.Set{}
	for _, entry := range d.Owners {
		entry.Fields = managedfields.Filter(entry.Fields, isCarried)
		if entry.Subresource == "" && entry.Manager != d.Manager && entry.Manager != "kube-controller-manager" && !entry.Fields.Empty() {
			others.Owners, all = append(others.Owners, entry), all.Union(entry.Fields)
		}
	}
	if others.Owners != nil {
		others.Values = content.AsMap(content.Extract(d.Stored, all))
	}
	if d.ignored != nil && d.kind.SecretField == "" {
		others.Ignored = content.Map{}
		d.addIgnored(others.Ignored, d.Stored)
	}
	return others
}

func (others othersFields) addTo(obj *unstructured.Unstructured) *unstructured.Unstructured {
	for _, entry := range others.Owners {
		entry.Fields.Iterate(func(path fieldpath.Path) {
			if content.At(obj.Object, path) == nil {
				content.Copy(obj.Object, others.Values, path)
			}
		})
	}
	return obj
}

func (e *Engine) othersFieldsKey(req Request) string {
	return e.Policy.OthersFieldsAnnotation(req.GVK.Kind, req.NamespacedName)
}

func (e *Engine) noteOthersFields(ctx context.Context, d *draft, others othersFields) error {
	if others.Owners == nil && others.Ignored == nil {
		return nil
	}
	owners, encodeErr := others.Owners.Encode()
	text, err := json.Marshal(othersFieldsNote{others.Values, owners, others.Ignored})
	if err := cmp.Or(encodeErr, err); err != nil {
		return err
	}
	return e.SetNote(ctx, e.othersFieldsKey(d.req), string(text))
}

// readOthersFields trusts a note only if we wrote it. Whoever may edit the parent could otherwise set any field of a child.
func (e *Engine) readOthersFields(parent client.Object, key string) (others othersFields, err error) {
	policy := e.Policy
	policy.Parent = parent
	text := policy.NotesInStatus()[key]
	if parent.GetAnnotations()[key] != "" {
		entries, _ := managedfields.Decode(parent.GetManagedFields()) // Without them, nothing shows that it is ours.
		if slices.Contains(entries.OtherManagers(managedfields.Applier{}, annotationPath(key)), policy.Manager) {
			text = parent.GetAnnotations()[key]
		}
	}
	var note othersFieldsNote
	if text == "" || utiljson.Unmarshal([]byte(text), &note) != nil {
		return others, nil
	}
	owners, err := managedfields.Decode(note.ManagedFields)
	return othersFields{note.Values, owners, note.Ignored}, err
}

func (e *Engine) restoreOthersFields(ctx context.Context, d *draft) error {
	parent, err := e.LatestParent(ctx)
	if err != nil {
		return err
	} else if e.Policy.Note(e.othersFieldsKey(d.req)) != "" && server.IsBehind(parent.GetResourceVersion(), e.Policy.Parent.GetResourceVersion()) {
		parent = e.Policy.Parent // This reconcile has written the note.
	}
	others, err := e.readOthersFields(parent, e.othersFieldsKey(d.req))
	if err != nil {
		return err
	}
	// The annotation that names ignored fields may be among them.
	others.addTo(d.Desired)
	err = d.findIgnored(others.Ignored)
	d.addIgnored(d.Desired.Object, others.Ignored)
	for _, path := range d.ignored {
		if content.At(others.Ignored, path) != nil {
			d.markIgnored(path)
		}
	}
	return err
}

func (e *Engine) returnOthersFields(d *draft) error {
	if e.Policy.Note(e.othersFieldsKey(d.req)) == "" {
		return nil
	}
	others, err := e.readOthersFields(e.Policy.Parent, e.othersFieldsKey(d.req))
	own, _ := d.Owners.Split(d.Us())
	for _, entry := range others.Owners {
		entry.Fields = entry.Fields.Intersection(own)
		d.Owners = append(slices.Clone(d.Owners), entry)
	}
	return err
}

// forgetReplaced is for a child that has its desired state, so that no replacement is under way.
func (e *Engine) forgetReplaced(ctx context.Context, req Request) error {
	for _, key := range []string{e.replicasNote(req), e.othersFieldsKey(req)} {
		if err := e.SetNote(ctx, key, ""); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}
