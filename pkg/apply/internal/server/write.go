package server

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
)

var errNeedsMigration = failure.Errorf(failure.NeedsMigration,
	"a dry run cannot tell the outcome, because another write, such as to managedFields, would have to come first")

// Try implements [Server].
func (s *Client) Try(ctx context.Context, to Object, step Step) (*unstructured.Unstructured, error) {
	return s.DryRun().send(ctx, to, step)
}

// Do implements [Server].
func (s *Client) Do(ctx context.Context, to Object, steps ...Step) (client.Object, error) {
	read := to.Live
	for _, step := range steps {
		if s.IsDryRun() && len(steps) > 1 { // The last step would be tried without those before it.
			return read, errNeedsMigration
		}
		if apply, ok := step.(Apply); ok && read != nil && apply.Object.GetResourceVersion() == read.GetResourceVersion() {
			apply.Object.SetResourceVersion(to.Live.GetResourceVersion()) // Our own steps do not break the lock.
		}
		reply, err := s.send(ctx, to, step)
		if err != nil {
			return to.Live, err
		}
		if to.Live, err = s.decode(to.Target, reply); err != nil {
			return read, err
		}
	}
	return to.Live, nil
}

// MakesDryRuns is IsDryRun for a caller that must know before the first Do. It starts to delete a pod that cannot exist, under a
// context that has ended. A client sets the options of that write, and then sends nothing.
func (s *Client) MakesDryRuns(ctx context.Context, namespace string) bool {
	ended, cancel := context.WithCancel(ctx)
	cancel()
	pod := Target{GVK: corev1.SchemeGroupVersion.WithKind("Pod"), NamespacedName: client.ObjectKey{Namespace: namespace, Name: "_"}}
	_, _ = s.send(ended, Object{Target: pod, Live: pod.Blank()}, Delete{}) // This is meant to fail.
	return s.IsDryRun()
}

func (s *Client) send(ctx context.Context, to Object, step Step) (*unstructured.Unstructured, error) {
	r := request{to, s.client, s.uncached(), &writeOptions{}}
	if s.isDryRun {
		r.client = client.NewDryRunClient(s.client)
	}
	reply, err := step.send(ctx, r)
	if !s.isDryRun && r.options.wasDryRun() {
		s.known.isDryClient = true
	}
	return reply, classify(err, to, step)
}

// decode gives a reply the kind's Go type, if the scheme has one.
func (s *Client) decode(t Target, reply *unstructured.Unstructured) (client.Object, error) {
	if reply == nil {
		return nil, nil
	}
	obj := NewObject(s.client.Scheme(), t.GVK)
	if _, ok := obj.(runtime.Unstructured); ok {
		return reply, nil
	}
	return obj, runtime.DefaultUnstructuredConverter.FromUnstructured(reply.Object, obj)
}
