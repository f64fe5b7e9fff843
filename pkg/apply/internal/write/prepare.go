package write

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// prepare returns a draft with the object to send: cleaned, marked if it is a child, and with its fingerprint.
func (e *Engine) prepare(ctx context.Context, req Request, live client.Object, notes kinds.Notes) (*draft, error) {
	d, err := e.newDraft(req, live)
	if err != nil {
		return nil, err
	}
	d.Notes = notes
	if err := d.normalize(d.Desired, d.Policy); err != nil {
		return nil, failure.Errorf(failure.Invalid, "%w", err)
	}
	if d.kind.Prepare != nil && req.Mode.IsChild() {
		if err := d.kind.Prepare(ctx, d.Draft); err != nil {
			return nil, err
		}
	}
	d.leaveOutChecksum()
	if err := d.holdRollout(ctx); err != nil {
		return nil, err
	}
	d.isRestored = d.isOnlyRestored()
	// This fails only on metadata of the wrong shape, which the server then names.
	_ = unstructured.SetNestedField(d.Desired.Object, d.fingerprint(d.Desired), "metadata", "annotations", d.Policy.FingerprintAnnotation())
	d.Fingerprint = annotationPath(d.Policy.FingerprintAnnotation())
	if spec := content.AsMap(d.Stated.Object["spec"]); spec != nil && len(spec) == 0 && !req.IsBuiltin {
		d.Desired.Object["spec"] = content.Map{} // A CRD may require it, or have defaults in it.
	}
	if err := d.leaveOutIgnored(); err != nil {
		return nil, err
	}
	if err := d.adjust(ctx); err != nil {
		return nil, err
	}
	if err := d.retain(ctx); err != nil {
		return nil, err
	}
	if req.Mode.IsChild() {
		d.shieldFromGitOps()
	}
	return d, nil
}

// leaveOutChecksum keeps our checksum out of a pod template that was taken over without one,
// until the configuration changes. Adding it would restart the pods for nothing.
func (d *draft) leaveOutChecksum() {
	path := append(templatePath.Copy(), annotationPath(ownership.ChecksumAnnotation)...)
	checksum, isStated := content.At(d.Desired.Object, path).(string)
	if !isStated || d.Live == nil || content.At(d.Stored, path) != nil {
		return
	}
	if d.isOffered() && !d.Policy.MayOverwrite() || d.Live.GetAnnotations()[ownership.FirstChecksumAnnotation] == checksum {
		if len(content.AsMap(content.At(d.Desired.Object, path[:len(path)-1]))) == 1 {
			path = path[:len(path)-1]
		}
		d.Desired.Object = content.Without(d.Desired.Object, path)
		d.Desired.SetAnnotations(labels.Merge(d.Desired.GetAnnotations(), labels.Set{ownership.FirstChecksumAnnotation: checksum}))
	}
}
