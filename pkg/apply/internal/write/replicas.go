package write

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

var replicasPath = fieldpath.MakePathOrDie("spec", "replicas")

// A CRD says where its scale subresource has the count, but an operator may not read CRDs. These are the usual names.
var countName = regexp.MustCompile(`(?i)(replicas|replicaCount|instances|members|nodes|^size|^count)$`)

// countPaths returns the fields of ours that may be an object's replica count.
func (d *draft) countPaths() []fieldpath.Path {
	paths := []fieldpath.Path{replicasPath}
	if d.req.IsBuiltin || content.At(d.Stored, replicasPath) != nil {
		return paths
	}
	own, _ := d.Owners.Split(d.Us())
	managedfields.Within(own, replicasPath[:1]).Iterate(func(path fieldpath.Path) {
		_, isNumber := content.At(d.Stored, path).(int64)
		isInList := slices.ContainsFunc(path, func(element fieldpath.PathElement) bool { return element.FieldName == nil })
		if isNumber && !isInList && countName.MatchString(*path[len(path)-1].FieldName) {
			paths = append(paths, path.Copy())
		}
	})
	return paths
}

// handOverReplicas keeps the running count when the desired state stops naming one,
// since a field that loses its last owner is removed.
func (d *draft) handOverReplicas(ctx context.Context) (err error) {
	for _, path := range d.countPaths() {
		// A count is removed with the part of the spec that holds it.
		isDropped := content.At(d.Desired.Object, path) == nil && (len(path) == len(replicasPath) || content.At(d.Desired.Object, path[:len(path)-1]) != nil)
		if !isDropped || d.Owners.OtherManagers(d.Us(), path) != nil || !d.Owners.Owns(d.Us(), path) {
			continue
		}
		canScale := d.req.IsBuiltin
		if !canScale {
			if canScale, err = d.Server.HasSubresource(ctx, d.Target, "scale"); err != nil {
				return err
			}
		}
		if canScale {
			d.Owners = d.Owners.Transfer(d.Handover(), path)
		}
	}
	isWanted := content.At(d.Desired.Object, replicasPath) != nil
	if isWanted && !d.Force && slices.Equal(d.Owners.OtherManagers(d.Us(), replicasPath), []string{change.HandoverManager}) {
		d.Owners = d.Owners.Transfer(d.Us(), replicasPath) // We handed the count over earlier. Without this, an apply that is not forced would conflict.
	}
	return nil
}

func (e *Engine) replicasNote(req Request) string {
	return e.Policy.ReplicasAnnotation(req.GVK.Kind, req.NamespacedName)
}

// noteReplicas comes before a child is replaced whose count someone else has set.
func (e *Engine) noteReplicas(ctx context.Context, d *draft) error {
	count := content.At(d.Stored, replicasPath)
	if count == nil || content.At(d.Desired.Object, replicasPath) != nil {
		return nil
	}
	return e.SetNote(ctx, e.replicasNote(d.req), fmt.Sprint(count))
}

// restoreReplicas gives a child that is made again the count of the old one.
// A later apply hands the field over, as it does any count that we no longer set.
func (e *Engine) restoreReplicas(ctx context.Context, d *draft) error {
	note, err := e.LatestNote(ctx, e.replicasNote(d.req))
	count, parseErr := strconv.ParseInt(note, 10, 32)
	if spec := content.AsMap(d.Desired.Object["spec"]); parseErr == nil && spec != nil && content.At(d.Stated.Object, replicasPath) == nil {
		spec["replicas"] = count
	}
	return err
}
