package apply

import (
	"context"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// investigator finds out what a plan needs to know, by reads and dry runs.
type investigator struct {
	reader   reader
	executor *executor
	req      request
}

// answer returns the input with the answer to a plan's question.
func (v investigator) answer(ctx context.Context, in plan.Input, p plan.Plan) (plan.Input, error) {
	var err error
	switch p.Question {
	case plan.AskParent:
		in.LiveParent, err = v.reader.getParent(ctx, in.Policy.Parent)
	case plan.AskScale:
		in.HasScale = new(bool)
		*in.HasScale, err = v.reader.hasScale(ctx, v.req.target)
	case plan.AskCreatable:
		if _, err = v.executor.try(ctx, v.req, in.Live, p.Steps[0]); err == nil {
			err = errChanged
		} else if in.IsCreatable = apierrors.IsAlreadyExists(err); in.IsCreatable {
			err = nil
		}
	case plan.AskParents:
		in.Parents, err = v.reader.listParents(ctx, in.Policy.Parent)
	case plan.AskOwners:
		// An apply of nothing shows them. A server that refuses it is left to make them up by itself.
		in.OwnersChecked = true
		if reply, err := v.executor.try(ctx, v.req, in.Live, plan.Apply{Object: v.req.blank()}); err == nil &&
			reply.GetResourceVersion() == in.Live.GetResourceVersion() {
			in.Live = in.Live.DeepCopyObject().(client.Object)
			in.Live.SetManagedFields(reply.GetManagedFields())
		}
	case plan.AskUncached:
		in.Live, err = v.reader.withManagedFields(ctx, v.req.target, in.Live)
		in.IsUncached = true
	case plan.AskDefaults:
		var reply *unstructured.Unstructured
		if reply, err = v.executor.try(ctx, v.req, in.Live, p.Steps[0]); err == nil {
			in.Defaulted = reply.Object
		} else if _, isRefusal := as[*apierrors.StatusError](err); isRefusal && !isLockFailure(err) {
			in.Defaulted, err = content.Map{}, nil
		}
	case plan.AskAccepted:
		// The apply alone is invalid for the null that the patch is to prevent. It shows any other fault.
		if _, err = v.executor.try(ctx, v.req, in.Live, p.Steps[0]); err == nil || apierrors.IsInvalid(err) {
			_, err = v.executor.try(ctx, v.req, in.Live, p.Steps[1])
		}
		in.IsAccepted = true
	case plan.AskVersions:
		in.VersionsChecked = true
		if _, err = v.executor.try(ctx, v.req, in.Live, p.Steps[0]); isVersionError(err) {
			return v.findUnconvertible(ctx, in, err)
		} else if apierrors.IsInvalid(err) {
			err = nil // validation comes after the conversions
		}
	}
	return in, err
}

// diagnose returns the input with what a failed step has shown. If that calls for no new plan, it returns an error.
func (v investigator) diagnose(ctx context.Context, in plan.Input, failure error) (plan.Input, error) {
	switch isWithdrawal := v.req.json == nil && v.req.mode == ownership.FieldsOnly; {
	case in.Live == nil:
		return v.diagnoseCreate(ctx, in, failure)
	case isVersionError(failure):
		return v.findUnconvertible(ctx, in, failure)
	case apierrors.IsNotFound(failure):
		// That may also be said of a subresource, or of a Role that the object refers to.
		if live, err := v.reader.getUncached(ctx, v.req.target); err == nil && live == nil {
			return in, errChanged
		}
	case apierrors.IsInvalid(failure) && reasonFor(failure) == ReasonInvalid && in.Subresource == "" &&
		(v.req.json != nil || isWithdrawal) && in.Rejection == nil:
		if in.Rejection, in.IsImmutable = redact(v.req, in.Live, shorten(failure)), isImmutable(failure); in.IsImmutable || isWithdrawal {
			return in, nil
		}
		if in.Culprits = plan.Culprits(in, func(patch plan.Patch) bool {
			_, err := v.executor.try(ctx, v.req, in.Live, patch)
			return err == nil
		}); len(in.Culprits) > 0 {
			return in, nil
		}
	case reasonFor(failure) == ReasonOutdatedCRD && !v.executor.isDryRun(v.req):
		if fields := unknownStatusFields(failure); fields != nil && in.Subresource != "" {
			if in.UnknownFields = append(in.UnknownFields, fields...); in.SchemaError == nil {
				in.SchemaError = newError(v.req, in.Live, failure)
			}
			return in, nil
		}
	}
	return in, failure
}

// diagnoseCreate looks for an object that exists out of the cache's sight.
// The server merges before it checks the precondition, so that shows in several ways.
func (v investigator) diagnoseCreate(ctx context.Context, in plan.Input, failure error) (plan.Input, error) {
	refusesGuard := !in.RefusesCreateGuard && isAboutResourceVersion(failure)
	if !refusesGuard && !isLockFailure(failure) && !isFieldConflict(failure) && !isVersionError(failure) {
		return in, failure
	}
	live, err := v.reader.getUncached(ctx, v.req.target)
	in.Live, in.IsUncached, in.RefusesCreateGuard = live, true, refusesGuard
	if err == nil && (live == nil && !refusesGuard || live != nil && v.req.wasRead) {
		err = errChanged
	}
	return in, err
}

// findUnconvertible finds the API versions in managedFields that a version error is about.
func (v investigator) findUnconvertible(ctx context.Context, in plan.Input, failure error) (plan.Input, error) {
	entries, err := managedfields.Decode(in.Live.GetManagedFields())
	current := in.Desired.GetAPIVersion()
	versions := entries.OtherVersions(current)
	if in.VersionsChecked = true; err != nil || versions == nil {
		return in, failure
	}
	if strings.Contains(failure.Error(), lostMetadata) {
		if in.ConversionLosesMetadata {
			return in, failure
		}
		in.ConversionLosesMetadata = true
		return in, nil
	}
	in.Unconvertible = nil
	for i := 0; i < len(versions) && len(versions) > 1; i++ {
		rest := slices.Delete(slices.Clone(versions), i, i+1)
		reply, err := v.executor.try(ctx, v.req, in.Live, plan.RewriteManagedFields{Entries: entries.Relabel(rest, current)})
		if err != nil {
			return in, err
		}
		var kept []string
		for _, entry := range reply.GetManagedFields() {
			kept = append(kept, entry.APIVersion)
		}
		// When it cannot convert, the server returns no entries, or the old ones.
		if !slices.Contains(kept, versions[i]) || slices.Contains(kept, rest[0]) {
			in.Unconvertible = append(in.Unconvertible, versions[i])
		}
	}
	if in.Unconvertible == nil { // there is only one, or the fault shows only with the fields that we are about to set
		in.Unconvertible = versions
	}
	return in, nil
}

var (
	undeclaredPath = regexp.MustCompile(`\.(status\S*): ` + undeclaredField)
	listIndex      = regexp.MustCompile(`\[[^]]*]`)
)

// unknownStatusFields returns the fields of the status that an error names, each as a path of names.
func unknownStatusFields(err error) (fields [][]string) {
	for _, match := range undeclaredPath.FindAllStringSubmatch(listIndex.ReplaceAllString(err.Error(), ""), -1) {
		fields = append(fields, strings.Split(match[1], "."))
	}
	return fields
}
