package diff

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// controller starts as usual, so its watches and predicates choose the parents. Its workers get none of them.
type controller struct {
	reconcile.Reconciler
	queue // It stays empty.
	name  string
	kind  schema.GroupKind // empty if it is not known

	// hasSynced is closed when a worker first asks for a parent, which it does once the watches have listed them all.
	hasSynced chan struct{}
	once      sync.Once
	mu        sync.Mutex
	requests  sets.Set[reconcile.Request]
}

// holdBack returns nil for a runnable that is not a controller. controller-runtime has no way to take the queue of a controller
// that is built already, so its field is found by name. On a release where that fails, the diff stops before anything runs.
func holdBack(runnable manager.Runnable, kind schema.GroupKind) (*controller, error) {
	if !reflect.ValueOf(runnable).MethodByName("Watch").IsValid() || !reflect.ValueOf(runnable).MethodByName("Reconcile").IsValid() {
		return nil, nil
	}
	fields := reflect.Indirect(reflect.ValueOf(runnable))
	if fields.Kind() != reflect.Struct || !fields.FieldByName("NewQueue").CanSet() {
		return nil, errUnknownRuntime
	}
	c := &controller{name: fields.FieldByName("Name").String(), kind: kind, hasSynced: make(chan struct{}), requests: sets.New[reconcile.Request]()}
	var isUsual bool
	if c.Reconciler, isUsual = runnable.(reconcile.Reconciler); !isUsual {
		return nil, fmt.Errorf("the controller %s has requests of a type of its own, which a diff cannot make", c.name)
	}
	newQueue := reflect.ValueOf(func(_ string, limiter workqueue.TypedRateLimiter[reconcile.Request]) queue {
		c.queue = workqueue.NewTypedRateLimitingQueue(limiter)
		return c
	})
	if !newQueue.Type().AssignableTo(fields.FieldByName("NewQueue").Type()) {
		return nil, errUnknownRuntime
	}
	fields.FieldByName("NewQueue").Set(newQueue)
	return c, nil
}

var errUnknownRuntime = errors.New("the diff does not work with this release of controller-runtime; refresh it with `kubebuilder-ssa edit --ssa`")

func (c *controller) Add(req reconcile.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests.Insert(req)
}

func (c *controller) AddAfter(req reconcile.Request, _ time.Duration) { c.Add(req) }

func (c *controller) AddRateLimited(req reconcile.Request) { c.Add(req) }

func (c *controller) Get() (reconcile.Request, bool) {
	c.once.Do(func() { close(c.hasSynced) })
	return c.queue.Get()
}

// parents returns those that the flags select, in order.
func (c *controller) parents(ctx context.Context, mgr manager.Manager, s settings) ([]reconcile.Request, error) {
	c.mu.Lock()
	all := c.requests.UnsortedList()
	c.mu.Unlock()
	all = slices.DeleteFunc(all, func(req reconcile.Request) bool { return !s.selects(req.NamespacedName) })
	slices.SortFunc(all, func(a, b reconcile.Request) int { return strings.Compare(a.String(), b.String()) })
	if s.selector == "" || len(all) == 0 {
		return all, nil
	}

	mapping, err := mgr.GetRESTMapper().RESTMapping(c.kind)
	if err != nil {
		return nil, fmt.Errorf("--diff-selector: the kind of the controller %s is not known: %w", c.name, err)
	}
	selector, _ := labels.Parse(s.selector) // The flags have been checked.
	listed, selected := sets.New[string](), sets.New[client.ObjectKey]()
	for _, req := range all { // by namespace, which is all that the role may allow
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(mapping.GroupVersionKind)
		if listed.Has(req.Namespace) {
			continue
		} else if err := mgr.GetAPIReader().List(ctx, list, client.InNamespace(req.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
			return nil, err
		}
		listed.Insert(req.Namespace)
		for _, item := range list.Items {
			selected.Insert(client.ObjectKeyFromObject(&item))
		}
	}
	return slices.DeleteFunc(all, func(req reconcile.Request) bool { return !selected.Has(req.NamespacedName) }), nil
}
