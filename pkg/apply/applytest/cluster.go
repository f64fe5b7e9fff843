package applytest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Cluster runs a reconciler by hand. It is for one test at a time.
type Cluster struct {
	admin         client.Client
	recorder      *recorder
	newReconciler func() reconcile.Reconciler
	reconciler    reconcile.Reconciler
	parents       []client.Object

	// fixtures include the children of fixtureParents.
	fixtures       []*unstructured.Unstructured
	fixtureParents []client.Object

	// broken has workloads, and brokenPods those of their pods that crash already.
	broken, brokenPods sets.Set[types.UID]
	podOwners          map[client.ObjectKey]types.UID
	havePodsChanged    bool
}

// New returns a Cluster on a running API server. It calls newReconciler again to restart the operator,
// with the client that the reconciler must use.
func New(config *rest.Config, scheme *runtime.Scheme, newReconciler func(client.Client) reconcile.Reconciler) (*Cluster, error) {
	admin, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		admin: admin, recorder: &recorder{admin: admin},
		broken: sets.New[types.UID](), brokenPods: sets.New[types.UID](), podOwners: map[client.ObjectKey]types.UID{},
	}
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeJSON
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		c.recorder.next = next
		return c.recorder
	})
	recorded, err := client.New(config, client.Options{Scheme: scheme, Mapper: admin.RESTMapper()})
	c.newReconciler = func() reconcile.Reconciler { return newReconciler(recorded) }
	if err == nil {
		c.Restart()
	}
	return c, err
}

// Restart replaces the reconciler with a new one, which remembers nothing.
func (c *Cluster) Restart() { c.reconciler = c.newReconciler() }

// Break makes the pods of a workload or a Job crash from now on, until [Cluster.Repair].
func (c *Cluster) Break(workload client.Object) { c.broken.Insert(workload.GetUID()) }

// Repair undoes [Cluster.Break]. A Job that has failed stays so.
func (c *Cluster) Repair(workload client.Object) { c.broken.Delete(workload.GetUID()) }

// ReconcileUntilQuiet reconciles a parent, and stands in for Kubernetes' controllers in between, until neither has
// anything left to do. It then reads the parent again, if that still exists. It fails if they never come to rest.
func (c *Cluster) ReconcileUntilQuiet(ctx context.Context, parent client.Object) error {
	const maxRounds = 40
	key := client.ObjectKeyFromObject(parent)
	if !slices.ContainsFunc(c.parents, func(other client.Object) bool { return client.ObjectKeyFromObject(other) == key }) {
		c.parents = append(c.parents, parent.DeepCopyObject().(client.Object))
	}
	var cause error
	for range maxRounds {
		result, err := c.reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: key})
		writes := c.recorder.takeWrites()
		hasActed, actErr := c.act(ctx)
		switch {
		case actErr != nil:
			return actErr
		case err != nil:
			cause = err
		case writes != nil:
			cause = errors.New("the last reconcile still wrote: " + strings.Join(writes, ", "))
		case hasActed || result.RequeueAfter > 0 && result.RequeueAfter < time.Second:
			cause = errors.New("the last reconcile still asked for another at once")
		default:
			return client.IgnoreNotFound(c.read(ctx, parent))
		}
	}
	return fmt.Errorf("%s is not quiet after %d reconciles: %w", key, maxRounds, cause)
}

// deleteParents lets the reconciler finish with each parent, and then deletes what it left.
func (c *Cluster) deleteParents(ctx context.Context) (err error) {
	for _, parent := range c.parents {
		err = errors.Join(err, client.IgnoreNotFound(c.admin.Delete(ctx, parent)), c.ReconcileUntilQuiet(ctx, parent))
	}
	left, listErr := c.created(ctx)
	for _, obj := range left {
		if obj.GetKind() != "Namespace" { // envtest cannot finish deleting a Namespace.
			err = errors.Join(err, c.delete(ctx, obj))
		}
	}
	_, actErr := c.act(ctx)
	c.parents = nil
	return errors.Join(err, listErr, actErr)
}
