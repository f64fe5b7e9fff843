package diff

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/undecodable"
)

var (
	loadConfig = sync.OnceValues(config.GetConfig)
	theRun     = sync.OnceValue(func() *run { return newRun(flags) })
)

// IsRunning reports whether the program was started with --diff. Use it to leave out a reconciler's calls to other systems.
func IsRunning() bool { return flags.isEnabled }

// GetConfigOrDie is controller-runtime's. Under --diff, no client that is made from the result can write.
func GetConfigOrDie() *rest.Config {
	if exitOn(flags.check(os.Args[1:])); !flags.isEnabled {
		return config.GetConfigOrDie()
	}
	cfg, err := loadConfig()
	exitOn(err)
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(theRun().guard.Wrap)
	return cfg
}

// NewManager is controller-runtime's, but an object with a value that its Go type cannot hold does not stop the cache.
// That object is logged, a List leaves it out, and a Get of it fails.
//
// Under --diff, the manager takes no lease, serves nothing, and runs only controllers.
func NewManager(cfg *rest.Config, options manager.Options) (manager.Manager, error) {
	options.NewCache = undecodable.NewCache(options.NewCache)
	if exitOn(flags.check(os.Args[1:])); !flags.isEnabled {
		return manager.New(cfg, options)
	}
	_, _ = loadConfig() // It is loaded before it is hidden. GetConfigOrDie reports any error.
	mgr, err := theRun().newManager(cfg, options)
	exitOn(errors.Join(err, hideCluster()))
	return mgr, nil
}

// hideCluster makes code fail that loads a configuration of its own, with which it could write.
func hideCluster() (err error) {
	if flag.Lookup(config.KubeconfigFlagName) != nil {
		err = flag.Set(config.KubeconfigFlagName, os.DevNull)
	}
	return errors.Join(err, os.Setenv("KUBECONFIG", os.DevNull), os.Unsetenv("KUBERNETES_SERVICE_HOST"))
}

// diffManager is what main is given under --diff.
type diffManager struct {
	manager.Manager
	run      *run
	webhooks webhook.Server // It is never started.
	lastKind schema.GroupKind
}

func (r *run) newManager(cfg *rest.Config, options manager.Options) (*diffManager, error) {
	cfg.Wrap(r.guard.Wrap) // It changes in place, since main makes more clients from it.
	options.LeaderElection, options.Logger = false, logr.New(kindSink{kind: &schema.GroupKind{}})
	options.Metrics.BindAddress, options.HealthProbeBindAddress, options.PprofBindAddress = "0", "", ""
	options.Cache.DefaultWatchErrorHandler = func(_ context.Context, _ *toolscache.Reflector, err error) {
		if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			r.abort(err)
		}
	}
	mgr, err := manager.New(cfg, options)
	return &diffManager{Manager: mgr, run: r, webhooks: webhook.NewServer(webhook.Options{})}, err
}

func (m *diffManager) GetWebhookServer() webhook.Server { return m.webhooks }

func (m *diffManager) GetLogger() logr.Logger { return logr.New(kindSink{kind: &m.lastKind}) }

func (m *diffManager) GetCache() cache.Cache { return abortingCache{m.Manager.GetCache(), m} }

func (m *diffManager) GetFieldIndexer() client.FieldIndexer { return m.GetCache() }

// Add leaves out all but controllers.
func (m *diffManager) Add(runnable manager.Runnable) error {
	c, err := holdBack(runnable, m.lastKind)
	if m.lastKind = (schema.GroupKind{}); c == nil {
		m.run.abort(err)
		_, err = fmt.Fprintf(os.Stderr, "Not run, as it is no controller: %T\n", runnable)
		return err
	}
	m.run.controllers = append(m.run.controllers, c)
	return m.Manager.Add(runnable)
}

// Start does not return.
func (m *diffManager) Start(ctx context.Context) error {
	result := m.run.diff(ctx, m.Manager, os.Stderr)
	exitOn(result.print(os.Stdout, m.run.format))
	os.Exit(result.exitCode())
	return nil
}

// abortingCache ends the diff at once for a kind that is not installed, which a controller would wait minutes for.
type abortingCache struct {
	cache.Cache
	manager *diffManager
}

// abortOn names the kind, which controller-runtime does not always do when its whole group is missing.
func (c abortingCache) abortOn(obj client.Object, err error) {
	if err != nil {
		gvk, _ := apiutil.GVKForObject(obj, c.manager.GetScheme()) // If this fails, err already holds the same error.
		c.manager.run.abort(fmt.Errorf("%s: %w", gvk.GroupKind(), err))
	}
}

func (c abortingCache) GetInformer(ctx context.Context, obj client.Object, opts ...cache.InformerGetOption) (cache.Informer, error) {
	informer, err := c.Cache.GetInformer(ctx, obj, opts...)
	if c.abortOn(obj, err); err == nil {
		gvk, _ := apiutil.GVKForObject(obj, c.manager.GetScheme()) // The informer has looked it up.
		c.manager.run.watched.Store(gvk, obj.DeepCopyObject())
	}
	return informer, err
}

func (c abortingCache) IndexField(ctx context.Context, obj client.Object, field string, extract client.IndexerFunc) error {
	c.abortOn(obj, c.Cache.IndexField(ctx, obj, field, extract))
	return nil
}

// kindSink drops the log, which would tell of writes that are not made. It notes the kind that a controller is for,
// which the builder gives to the logger and to nothing else.
type kindSink struct{ kind *schema.GroupKind }

func (kindSink) Init(logr.RuntimeInfo)          {}
func (kindSink) Enabled(int) bool               { return false }
func (kindSink) Info(int, string, ...any)       {}
func (kindSink) Error(error, string, ...any)    {}
func (s kindSink) WithName(string) logr.LogSink { return s }

func (s kindSink) WithValues(pairs ...any) logr.LogSink {
	if len(pairs) == 4 && pairs[0] == "controllerGroup" {
		s.kind.Group, _ = pairs[1].(string)
		s.kind.Kind, _ = pairs[3].(string)
	}
	return s
}
