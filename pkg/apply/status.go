package apply

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

const statusField = "status"

// StatusWriter writes the parent's status.
type StatusWriter struct{ w *Writer }

// Status returns the writer of the parent's status.
func (w *Writer) Status() StatusWriter { return StatusWriter{w} }

// Apply applies the status in config, which names the parent. It completes each condition: lastTransitionTime
// moves only when the condition's status does, and observedGeneration is the parent's generation.
//
// A status that was worked out from an old view is not written. The error is then of [ReasonStale].
func (s StatusWriter) Apply(
	ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption,
) (Result, error) {
	options := new(client.SubResourceApplyOptions).ApplyOpts(opts)
	return s.w.do(ctx, &request{subresource: statusField, options: options.ApplyOptions}, config, s.w.applyStatus)
}

func (w *Writer) applyStatus(ctx context.Context, req *request) (Action, error) {
	if !req.isParent {
		return "", because(ReasonInvalid, errors.New("is not the parent, whose status alone a Writer applies"))
	}
	if w.stale {
		return "", errChanged
	}
	if err := w.readParent(ctx, req); err != nil {
		return "", err
	}
	if settled, err := w.settled(req); settled {
		return Unchanged, err
	}
	if err := req.decode(); err != nil {
		return "", err
	}
	status := req.content.Object[statusField]
	if req.content = req.blank(); status != nil {
		req.content.Object[statusField] = status
	}
	asGiven := req.content.DeepCopy()

	action, err := w.writeStatus(ctx, req)
	// Say in the status that the CRD lags, with as much of it as the CRD can hold.
	for cause := err; reasonFor(cause) == ReasonOutdatedCRD && !req.dryRun() && dropUndeclared(asGiven.Object, cause); {
		req.content = asGiven.DeepCopy()
		setNotReady(req.content.Object, explain(req, err))
		_, cause = w.writeStatus(ctx, req)
	}
	return action, err
}

// readParent takes the parent as the live object, unless it is older than our last write to it.
func (w *Writer) readParent(ctx context.Context, req *request) (err error) {
	req.live = w.parent
	last := w.recall(req.key)
	if !isBehind(req.version(), last.version) {
		return nil
	}
	current, err := w.get(ctx, req.target, true)
	if err != nil {
		return err
	}
	if current == nil || current.GetResourceVersion() != req.version() &&
		(current.GetResourceVersion() != last.version || req.hash != last.desired) {
		return errChanged
	}
	req.live = current
	return nil
}

func (w *Writer) writeStatus(ctx context.Context, req *request) (Action, error) {
	p, err := w.newPlan(ctx, req)
	if err != nil {
		return "", err
	}
	live, err := toJSON(req.live)
	if err != nil {
		return "", err
	}
	completeConditions(req, live)

	w.migrateStatus(p)
	// A status apply drops annotations, so there is no fingerprint, and values are compared.
	if !p.changed && w.ownsExactly(req, live, p.before) && w.valuesMatch(req, live, p.before) {
		return Unchanged, nil
	}
	return w.carryOut(ctx, p)
}

// valuesMatch compares each field that we own. The desired status first goes through the parent's
// Go type, as the live one has, which drops the same zero values from both.
func (w *Writer) valuesMatch(req *request, live jsonMap, all owners) bool {
	typed := w.newObject(req.gvk)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(req.content.Object, typed) != nil {
		return false
	}
	want, err := toJSON(typed)
	match := err == nil
	all.applied(w.owner, req.subresource).Leaves().Iterate(func(path fieldpath.Path) {
		match = match && value.Equals(valueAt(want, path), valueAt(live, path))
	})
	return match
}

var (
	undeclaredPath = regexp.MustCompile(`\.(status\S*): ` + undeclaredField)
	listIndex      = regexp.MustCompile(`\[[^]]*]`)
)

// dropUndeclared removes the status fields that an error names, and reports whether it found any.
func dropUndeclared(content jsonMap, err error) (dropped bool) {
	var drop func(node jsonValue, path []string)
	drop = func(node jsonValue, path []string) {
		for _, item := range asList(node) {
			drop(item, path)
		}
		if member, ok := asMap(node)[path[0]]; ok && len(path) > 1 {
			drop(member, path[1:])
		} else if ok {
			delete(asMap(node), path[0])
			dropped = true
		}
	}
	for _, match := range undeclaredPath.FindAllStringSubmatch(listIndex.ReplaceAllString(err.Error(), ""), -1) {
		drop(content, strings.Split(match[1], "."))
	}
	return dropped
}
