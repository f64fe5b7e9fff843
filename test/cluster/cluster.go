package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Cluster is an API server and its etcd.
type Cluster struct {
	*envtest.Environment
	// Admin may do anything, at any rate.
	Admin *rest.Config
	// Kubeconfig is the path of a file with the same access.
	Kubeconfig string
}

// Start starts a cluster with the CRDs in the given files or folders.
func Start(crdPaths ...string) (*Cluster, error) { return StartWith(nil, crdPaths...) }

// StartWith is Start with more flags for the API server.
func StartWith(flags map[string]string, crdPaths ...string) (*Cluster, error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return nil, errors.New("KUBEBUILDER_ASSETS is not set: run the tests through make, or set it to `make -s assets`")
	}
	env := &envtest.Environment{CRDDirectoryPaths: crdPaths, ErrorIfCRDPathMissing: true, UseExistingCluster: new(false)}
	env.ControlPlaneStartTimeout = 2 * time.Minute // A server that shares two cores with other tests can take longer than envtest's default.
	env.ControlPlaneStopTimeout = 2 * time.Minute  // The server gives open requests a minute, and envtest's default is less.
	env.ControlPlane.GetAPIServer().Configure().
		Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("service-cluster-ip-range", "10.0.0.0/16"). // which no packet is sent to
		Set("enable-aggregator-routing", "true").       // so that it dials no Service
		Set("bind-address", "127.0.0.1").
		Set("shutdown-watch-termination-grace-period", "1s")
	for name, value := range flags {
		env.ControlPlane.GetAPIServer().Configure().Set(name, value)
	}
	// A folder of our own keeps the certificates across a restart.
	dir, err := os.MkdirTemp("", "kube-apiserver-")
	if err != nil {
		return nil, err
	}
	env.ControlPlane.GetAPIServer().CertDir = dir
	c := &Cluster{Environment: env, Kubeconfig: filepath.Join(dir, "admin.kubeconfig")}
	if c.Admin, err = env.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	c.Admin.QPS = -1
	if err := os.WriteFile(c.Kubeconfig, env.KubeConfig, 0o600); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Tool returns the path of a program that came with the API server.
func Tool(name string) string { return filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name) }

// RestartAPIServer stops the API server, and starts it again on the same etcd and port.
func (c *Cluster) RestartAPIServer() error {
	server := c.ControlPlane.GetAPIServer()
	if err := server.Stop(); err != nil {
		return err
	}
	return server.Start()
}

// Stop stops the cluster, and deletes its files.
func (c *Cluster) Stop() error {
	return errors.Join(c.Environment.Stop(), os.RemoveAll(filepath.Dir(c.Kubeconfig)))
}
