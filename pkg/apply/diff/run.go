package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/dryrun"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/undecodable"
)

// run is one diff.
type run struct {
	settings
	guard       dryrun.Guard
	startup     *dryrun.Session // what main writes before the manager starts
	controllers []*controller
	// watched has an empty object of each kind that the controllers watch.
	watched sync.Map

	// aborted ends with the first fault that no parent can get past.
	aborted context.Context
	cancel  context.CancelCauseFunc
}

func newRun(s settings) *run {
	r := &run{settings: s}
	r.aborted, r.cancel = context.WithCancelCause(context.Background())
	_, r.startup = r.guard.Begin(context.Background())
	r.guard.OnDeniedWatch = r.abort
	return r
}

// abort does nothing for nil.
func (r *run) abort(err error) {
	if meta.IsNoMatchError(err) {
		err = fmt.Errorf("a CRD is not installed: %w", err)
	}
	if err != nil {
		r.cancel(err)
	}
}

type job struct {
	*controller
	reconcile.Request
}

// diff reconciles one parent at a time, as a controller does unless it is told otherwise.
func (r *run) diff(ctx context.Context, mgr manager.Manager, progress io.Writer) (result report) {
	defer context.AfterFunc(ctx, func() { r.abort(errors.New("interrupted")) })()
	defer r.cancel(nil)
	go func() { r.abort(mgr.Start(r.aborted)) }()
	var done, total atomic.Int64
	go showProgress(r.aborted, progress, &done, &total)

	jobs, err := r.listJobs(mgr)
	r.abort(err)
	total.Store(int64(len(jobs)))
	result.add(parentReport{Objects: compareAll(r.startup.Objects(), nil, r.guard.Mask)})
	for _, j := range jobs {
		if parent := r.visit(mgr, j); r.aborted.Err() == nil {
			result.add(parent)
			result.Summary.Parents = int(done.Add(1))
		}
	}
	for _, parent := range r.undecodable(mgr) {
		result.add(parent)
	}
	if err := context.Cause(r.aborted); err != nil {
		result.Error = r.guard.Mask(err.Error())
		result.Summary.Errors++
	}
	return result
}

// undecodable reports the objects that no reconciler has seen, since the new code's types cannot hold them.
func (r *run) undecodable(mgr manager.Manager) (parents []parentReport) {
	filtered, isFiltered := mgr.GetCache().(*undecodable.Cache)
	if !isFiltered {
		return nil
	}
	for t, err := range filtered.Errors() {
		if r.selects(t.NamespacedName) {
			parents = append(parents, parentReport{Kind: t.GVK.Kind, Namespace: t.Namespace, Name: t.Name, Error: err.Error()})
		}
	}
	slices.SortFunc(parents, func(a, b parentReport) int { return strings.Compare(a.Error, b.Error) })
	return parents
}

func showProgress(ctx context.Context, out io.Writer, done, total *atomic.Int64) {
	for tick := time.Tick(3 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		line := fmt.Sprintf("%d of %d parents", done.Load(), total.Load())
		if total.Load() == 0 {
			line = "Reading the cluster"
		}
		_, _ = fmt.Fprintln(out, line)
	}
}

func (r *run) listJobs(mgr manager.Manager) (jobs []job, err error) {
	for _, c := range r.controllers {
		select {
		case <-c.hasSynced:
		case <-r.aborted.Done():
			return nil, nil
		}
		requests, err := c.parents(r.aborted, mgr, r.settings)
		if err != nil {
			return nil, err
		}
		for _, req := range requests {
			jobs = append(jobs, job{c, req})
		}
	}
	switch {
	case r.controllers == nil:
		return nil, errors.New("the manager has no controller")
	case jobs == nil && r.name != "":
		return nil, fmt.Errorf("there is no parent named %q", r.name)
	}
	return jobs, nil
}

// visit leaves out a parent that is being deleted, since its clean-up would act on other systems for real.
func (r *run) visit(mgr manager.Manager, j job) parentReport {
	var conditions []string
	for kind, blank := range r.watched.Range {
		gvk, live := kind.(schema.GroupVersionKind), blank.(client.Object).DeepCopyObject().(client.Object)
		// If the controller's kind is not known, any object of that name may be the parent.
		if !j.kind.Empty() && gvk.GroupKind() != j.kind || mgr.GetCache().Get(r.aborted, j.NamespacedName, live) != nil {
			continue
		} else if live.GetDeletionTimestamp() != nil {
			deleting := newObjectReport(server.Target{GVK: gvk, NamespacedName: j.NamespacedName}.Reference(), skipped)
			deleting.Message = "it is being deleted, so it is not reconciled"
			return parentReport{Controller: j.name, Kind: gvk.Kind, Namespace: j.Namespace, Name: j.Name, Objects: []objectReport{deleting}}
		}
		fields, _ := content.Of(live) // It was decoded from JSON.
		for _, condition := range content.AsList(content.Field(fields, "status", "conditions")) {
			conditions = append(conditions, fmt.Sprint(content.Field(condition, "message")))
		}
	}
	parent, reported := r.reconcile(j), strings.Join(conditions, "\n")
	failures := parent.failures()
	parent.IsFailingAlready = failures != nil && !slices.ContainsFunc(failures, func(message string) bool { return !strings.Contains(reported, message) })
	return parent
}

// reconcile starts again if an object changes meanwhile, as it may beside the deployed operator.
func (r *run) reconcile(j job) (parent parentReport) {
	const tries, delay = 3, 500 * time.Millisecond
	for try := 1; r.aborted.Err() == nil; try++ {
		if parent = r.reconcileOnce(j); try == tries || !parent.isStale() {
			break
		}
		time.Sleep(delay)
	}
	return parent
}

func (r *run) reconcileOnce(j job) parentReport {
	ctx, cancel := context.WithTimeoutCause(r.aborted, r.timeout, fmt.Errorf("the reconcile did not end within %s", r.timeout))
	defer cancel()
	ctx, session := r.guard.Begin(logr.NewContext(ctx, logr.New(kindSink{kind: &schema.GroupKind{}})))
	var mu sync.Mutex
	var unwritten []trace.Unwritten
	ctx = trace.With(ctx, func(u trace.Unwritten) {
		mu.Lock()
		defer mu.Unlock()
		unwritten = append(unwritten, u)
	})

	ended := make(chan error, 1)
	go func() {
		_, err := j.Reconcile(ctx, j.Request)
		ended <- err
	}()
	var err error
	select {
	case err = <-ended:
		err = cmp.Or(context.Cause(ctx), err)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}

	mu.Lock()
	defer mu.Unlock()
	parent := parentReport{Controller: j.name, Kind: j.kind.Kind, Namespace: j.Namespace, Name: j.Name, Objects: compareAll(session.Objects(), unwritten, r.guard.Mask)}
	if err != nil {
		parent.Error = err.Error()
		for _, o := range session.Objects() {
			if o.Refusal != nil {
				parent.Error = strings.ReplaceAll(parent.Error, o.Refusal.Error(), refusalOf(o))
			}
		}
	}
	parent.Error = r.guard.Mask(parent.Error)
	return parent
}
