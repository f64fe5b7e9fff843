package write

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

func (d *draft) migrateChild() {
	spared := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "finalizers"),
		annotationPath(ownership.HelmKeepAnnotation), annotationPath(ownership.PruneAnnotation))
	if content.At(d.Desired.Object, replicasPath) == nil {
		spared.Insert(replicasPath)
	}
	for _, label := range d.serverLabels() {
		spared.Insert(fieldpath.MakePathOrDie("metadata", "labels", label))
		spared.Insert(fieldpath.MakePathOrDie("spec", "template", "metadata", "labels", label))
	}
	// A value that a chart has generated may exist nowhere else. See reclaim for what we state.
	// A union shares nodes with its operands, so nothing is inserted into it.
	ofChart := spared
	if d.kind.SecretField != "" {
		ofChart = ofChart.Union(fieldpath.NewSet(fieldpath.MakePathOrDie(d.kind.SecretField)))
	}
	if !d.isOffered() { // Only an adoption has been checked for what it does to the pods.
		ofChart = ofChart.Union(fieldpath.NewSet(templatePath))
	}
	d.migrate(func(old managedfields.Entry) *fieldpath.Set {
		if ownership.ManagerOf(d.StoredOwners, old.Manager) == ownership.HelmManager || d.isOffered() {
			return managedfields.Filter(old.Fields.RecursiveDifference(ofChart), func(path fieldpath.Path) bool {
				return !strings.HasSuffix(path.String(), ".caBundle") && !isChartsOwn(path) && !d.isChartsChecksum(path)
			})
		}
		return old.Fields.RecursiveDifference(spared)
	})
}

// migrateStatus marks the parent in the same patch, since a status apply cannot carry an annotation.
func (d *draft) migrateStatus() {
	d.migrate(func(old managedfields.Entry) *fieldpath.Set {
		return managedfields.Within(old.Fields, fieldpath.MakePathOrDie(server.Status))
	})
	if !d.Owners.Equal(d.StoredOwners) {
		d.Annotations = map[string]string{d.Policy.MigratedAnnotation(): d.Policy.Migrated()}
		d.Owners = d.Owners.RecordPatch(d.Us(), annotationPath(d.Policy.MigratedAnnotation()))
	}
}

// migrate does not use client-go's csaupgrade, which can spare no field, skips
// managers that applied, and drops the entries of other API versions.
func (d *draft) migrate(wanted managedfields.Selector) {
	var done []string
	// A mark holds only for the object that it was made on. On a copy, it is another manager's field.
	if key := d.Policy.MigratedAnnotation(); slices.ContainsFunc(d.StoredOwners, func(entry managedfields.Entry) bool {
		return entry.Manager == d.Us().Manager && entry.Fields.Has(annotationPath(key)) &&
			(d.Subresource != "" || d.Us().Wrote(entry.ManagedFieldsEntry))
	}) {
		done = strings.Split(d.Live.GetAnnotations()[key], ",")
	}
	d.Owners = d.Owners.Move(d.Us(), func(old managedfields.Entry) *fieldpath.Set {
		isDue := func(name string) bool {
			return slices.Contains(d.Policy.MigrateFrom, name) && !slices.Contains(done, name)
		}
		isEarlier := isDue(old.Manager) || d.Subresource == "" && isDue(ownership.ManagerOf(d.StoredOwners, old.Manager)) ||
			d.Policy.MigrateFrom != nil && old.Manager == managedfields.BeforeFirstApply && d.Subresource != "" // For a child, see reclaim.
		if !isEarlier || old.Subresource != d.Subresource || d.Us().Wrote(old.ManagedFieldsEntry) {
			return nil
		}
		return wanted(old)
	})
}

// helmKeys are the labels and annotations by which Helm and charts keep their books. A pod template keeps them.
var helmKeys = regexp.MustCompile(`^((meta\.)?helm\.sh/.*|chart|heritage|app\.kubernetes\.io/managed-by|checksum[/-].*|.*[/-]checksum)$`)

// isBookkeeping reports whether a label or annotation says only who manages an object.
func isBookkeeping(key string) bool {
	return helmKeys.MatchString(key) || ownership.GitOpsAnnotations[key] != "" || key == corev1.LastAppliedConfigAnnotation ||
		strings.HasPrefix(key, "kubebuilder-ssa/") && key != ownership.ChecksumAnnotation
}

// isChartsOwn reports whether a field of a pod template is such a key, whose removal would only restart the pods.
func isChartsOwn(path fieldpath.Path) bool {
	last := path[len(path)-1].FieldName
	return strings.HasPrefix(path.String(), ".spec.template.metadata.") && last != nil && helmKeys.MatchString(*last)
}

var digest = regexp.MustCompile(`^[0-9a-f]{8,}$`)

// isChartsChecksum reports whether a field is a hash, under any name, in the annotations of a pod template that has our checksum for it.
func (d *draft) isChartsChecksum(path fieldpath.Path) bool {
	ours := append(templatePath.Copy(), annotationPath(ownership.ChecksumAnnotation)...)
	if len(path) != len(ours) || !path[:len(path)-1].Equals(ours[:len(ours)-1]) {
		return false
	}
	isReplaced := content.At(d.Stated.Object, ours) != nil && content.At(d.Stated.Object, path) == nil
	value, _ := content.At(d.Stored, path).(string)
	return isReplaced && digest.MatchString(value)
}
