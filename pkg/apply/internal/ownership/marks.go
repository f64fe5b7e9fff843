package ownership

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	// ParentLabel holds the UID of the parent that an object was made for.
	ParentLabel = "kubebuilder-ssa/parent-uid"
	// PruneAnnotation keeps an object from being deleted, with any value but "enabled".
	PruneAnnotation = "kubebuilder-ssa/prune"
	// AdoptAnnotation names the parent that may take an object over.
	AdoptAnnotation = "kubebuilder-ssa/adopt"
	// TakeoverAnnotation on a parent, with the value "overwrite", lets a takeover change values.
	TakeoverAnnotation = "kubebuilder-ssa/takeover"
	// ChecksumAnnotation sums up a pod template's configuration.
	ChecksumAnnotation = "kubebuilder-ssa/config-checksum"
	// FirstChecksumAnnotation holds, on a workload, the checksum that it was taken over with.
	FirstChecksumAnnotation = "kubebuilder-ssa/first-config-checksum"
	// RunAnnotation names what a Job does.
	RunAnnotation = "kubebuilder-ssa/run"
	// StorageAnnotation holds the sizes that a StatefulSet's claims are to have, where its claim templates have others.
	StorageAnnotation = "kubebuilder-ssa/storage"
	// ScaleDownAnnotation holds the count that a StatefulSet is being lowered to, one member at a time.
	ScaleDownAnnotation = "kubebuilder-ssa/scale-down-to"
	// RolledByAnnotation is on a StatefulSet whose pods the operator replaces, though its strategy is OnDelete.
	RolledByAnnotation = "kubebuilder-ssa/rolled-by"
	// RestartingAnnotation on a StatefulSet holds the UID of the last pod that a hook was called to restart.
	RestartingAnnotation = "kubebuilder-ssa/restarting"
	// FSGroupAnnotation is on a workload whose pods get their fsGroup from a policy.
	FSGroupAnnotation = "kubebuilder-ssa/fs-group"
	// PatchesAnnotation holds the number of users' patches that a child has.
	PatchesAnnotation = "kubebuilder-ssa/patches"
	// HelmManager is Helm's name in managedFields, and HelmKeepAnnotation keeps an object from being deleted by it.
	HelmManager        = "helm"
	HelmKeepAnnotation = "helm.sh/resource-policy"

	helmReleaseAnnotation = "meta.helm.sh/release-name"
	helmHookAnnotation    = "helm.sh/hook"
)

// MadeFor returns the UID in an object's ParentLabel.
func MadeFor(obj metav1.Object) types.UID { return types.UID(obj.GetLabels()[ParentLabel]) }

// FieldManager is the name in managedFields. On someone else's object each parent has its own, or one would erase another's fields.
func (p Policy) FieldManager() string {
	if p.Mode != FieldsOnly {
		return p.Manager
	}
	const room = 128 - len("-12345678")
	return strings.ToValidUTF8(p.Manager[:min(len(p.Manager), room)], "") + "-" +
		Digest([]byte(p.Manager + "/" + client.ObjectKeyFromObject(p.Parent).String()))[:8]
}

// InterimManager writes the safe fields of a child whose other changes wait. Since the fields are then no longer
// the field owner's, the child does not pass for up to date with the desired state that its fingerprint names.
func (p Policy) InterimManager() string { return annotation("interim", p.FieldManager()) }

// IsInterimManager spares most names the hash.
func (p Policy) IsInterimManager(name string) bool {
	return strings.HasPrefix(name, "kubebuilder-ssa/") && name == p.InterimManager()
}

// FingerprintAnnotation holds the hash of the desired state that was last applied.
func (p Policy) FingerprintAnnotation() string { return annotation("fingerprint", p.FieldManager()) }

// MigratedAnnotation holds the names of the managers that were taken over.
func (p Policy) MigratedAnnotation() string { return annotation("migrated", p.Manager) }

// RewrittenAnnotation holds a hash for each value that the server stores otherwise than a Mutator states it.
func (p Policy) RewrittenAnnotation() string { return annotation("rewritten", p.Manager) }

// EntriesAnnotation names our entries of a list that the server keeps only one owner for.
func (p Policy) EntriesAnnotation() string { return annotation("entries", p.FieldManager()) }

// IgnoredAnnotation holds a hash of the paths of the ignored fields that were last applied with their stored values.
func (p Policy) IgnoredAnnotation() string { return annotation("ignored", p.FieldManager()) }

// annotation gives each field owner a key of its own, so that two on one object do not fight over it.
func annotation(name, owner string) string {
	return "kubebuilder-ssa/" + name + "-" + Digest([]byte(owner))[:8]
}

// Migrated is the value of the MigratedAnnotation.
func (p Policy) Migrated() string { return strings.Join(p.MigrateFrom, ",") }

// Mark adds to a child's desired state what ties it to the parent.
func (p Policy) Mark(child *unstructured.Unstructured) error {
	if !p.Mode.IsChild() {
		return nil
	} else if p.Mode == ByReference {
		if err := controllerutil.SetControllerReference(p.Parent, child, p.Scheme); err != nil {
			return err
		}
	}
	// These fail only on metadata of the wrong shape, which the server then names.
	_ = unstructured.SetNestedField(child.Object, string(p.Parent.GetUID()), "metadata", "labels", ParentLabel)
	if p.MigrateFrom != nil {
		_ = unstructured.SetNestedField(child.Object, p.Migrated(), "metadata", "annotations", p.MigratedAnnotation())
	}
	return nil
}

// Digest is the hash of all that is stored in clusters, so it never changes.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
