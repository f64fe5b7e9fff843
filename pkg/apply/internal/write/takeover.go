package write

import (
	"context"
	"maps"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// Differences tries an Adoption, and returns a sentence for each value that it would change.
func (p Plan) Differences(ctx context.Context) ([]string, error) { return p.draft.differences(ctx) }

// TryCreate tries a Creation or a Run.
func (p Plan) TryCreate(ctx context.Context) error {
	_, err := p.draft.Server.Try(ctx, p.draft.Object, server.Apply{Object: p.draft.Desired})
	return err
}

// differences tries an adoption twice. A patch shows what goes, since a dry run cannot move fields to us before
// an apply. The apply shows the order that the server would give to lists.
func (d *draft) differences(ctx context.Context) ([]string, error) {
	trial, copied := *d, *d.Change
	trial.Change = &copied
	err := trial.takeFields(ctx)
	var patched *unstructured.Unstructured
	if err == nil {
		merged, _ := trial.Owners.Merge(d.Us(), d.Desired.Object, d.Stored)
		d.keepOtherKeys(merged)
		patched, err = d.Server.Try(ctx, d.Object, server.Patch{From: d.Stored, To: merged})
	}
	if isImmutable(err) && d.mayReplace() {
		return d.differencesOfReplacement(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	found := d.compareWith(patched)
	if applied, err := d.Preview(ctx); err == nil && found == nil {
		found = d.compareWith(applied)
	}
	autoscaler, err := d.autoscaler(ctx)
	if autoscaler != "" {
		found = append(found, "spec.replicas is managed by "+autoscaler+"; leave it out of the parent's spec")
	}
	return found, err
}

// keepOtherKeys corrects the prediction for a Secret that was applied with stringData, whose keys have no owner.
func (d *draft) keepOtherKeys(merged content.Map) {
	field := d.kind.SecretField
	if stored := content.AsMap(d.Stored[field]); stored != nil {
		values := maps.Clone(stored)
		maps.Copy(values, content.AsMap(merged[field]))
		merged[field] = values
	}
}

// differencesOfReplacement fails if the new object could not be made, or if it would run a Job that has not completed.
func (d *draft) differencesOfReplacement(ctx context.Context, cause error) ([]string, error) {
	if d.kind.RunsOnce && d.kind.ReadinessOf(d.Live).State != kinds.Ready {
		return nil, failure.Errorf(failure.Waiting, "has not completed, and differs; wait for it, or delete it")
	}
	if d.kind.RunsOnce {
		return []string{"would be deleted, and not run again: " + cause.Error()}, nil
	}
	if d.kind.Replace != nil {
		if _, err := d.kind.Replace(ctx, d.Draft); err != nil {
			return nil, err
		}
	}
	return []string{"would be replaced: " + cause.Error()}, d.checkFits(ctx, d.Desired)
}

func (d *draft) compareWith(reply *unstructured.Unstructured) []string {
	visible := func(obj content.Map) content.Map {
		obj = runtime.DeepCopyJSON(obj)
		content.DropNestedKinds(obj)
		metadata := content.Map{}
		for _, name := range []string{"labels", "annotations"} {
			keys := content.AsMap(content.Field(obj, "metadata", name))
			maps.DeleteFunc(keys, func(key string, _ content.Value) bool {
				return isBookkeeping(key) || slices.Contains(d.serverLabels(), key)
			})
			metadata[name] = keys
		}
		obj["metadata"], obj["apiVersion"], obj["kind"], obj[server.Status] = metadata, nil, nil, nil
		return obj
	}
	// The reply goes through the Go type that the live object has, which leaves out the same zero values.
	after := reply.Object
	if like, err := typed.Like(d.Live, reply); err == nil {
		after, _ = content.Of(like) // It was decoded from JSON.
	}
	return content.Differences(visible(d.Stored), visible(after))
}

// autoscaler names what manages a replica count that the desired state also sets, or returns nothing.
func (d *draft) autoscaler(ctx context.Context) (string, error) {
	if content.At(d.Desired.Object, replicasPath) == nil {
		return "", nil
	}
	list := &autoscalingv2.HorizontalPodAutoscalerList{}
	err := d.Server.List(ctx, list, client.InNamespace(d.Namespace))
	for _, autoscaler := range list.Items {
		if target := autoscaler.Spec.ScaleTargetRef; target.Kind == d.GVK.Kind && target.Name == d.Name {
			return "HorizontalPodAutoscaler " + autoscaler.Name, nil
		}
	}
	if !apierrors.IsForbidden(err) && !runtime.IsNotRegisteredError(err) {
		return "", err
	}
	// Without the list, an autoscaler shows only once it has scaled.
	if slices.Contains(d.StoredOwners.OtherManagers(d.Us(), replicasPath), "kube-controller-manager") {
		return "an autoscaler", nil
	}
	return "", nil
}
