package project

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
)

// Operator is a project's manager. It has only the project's manager-role, and its requests are recorded.
type Operator struct {
	cluster.Recorder
	Role rbacv1.ClusterRole

	project *Project
	proxy   *httptest.Server
	log     io.Writer
	mu      sync.Mutex
	process *exec.Cmd
}

// Deploy builds the manager, and grants its role.
func (p *Project) Deploy(c *cluster.Cluster, output io.Writer) (*Operator, error) {
	if _, err := p.Run("go build -o bin/manager cmd/main.go"); err != nil {
		return nil, err
	}
	op := &Operator{project: p, log: output}
	if err := op.grantRole(c); err != nil {
		return nil, err
	}
	config := op.Wrap(c.Admin)
	config.Impersonate.UserName = op.Role.Name
	var err error
	op.proxy, err = ServeProxy(config, p.Path("bin/kubeconfig"), output)
	return op, err
}

// ServeProxy lets another program make its requests through a configuration. It writes that program's kubeconfig.
func ServeProxy(config *rest.Config, kubeconfigPath string, output io.Writer) (*httptest.Server, error) {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	handler := httputil.NewSingleHostReverseProxy(server)
	handler.Transport, handler.FlushInterval, handler.ErrorLog = transport, -1, log.New(output, "proxy: ", 0)
	proxy := httptest.NewServer(handler)
	kubeconfig := fmt.Sprintf("{apiVersion: v1, kind: Config, current-context: local, clusters: [{name: local, "+
		"cluster: {server: %q}}], contexts: [{name: local, context: {cluster: local}}]}", proxy.URL)
	return proxy, os.WriteFile(kubeconfigPath, []byte(kubeconfig), 0o600)
}

func (op *Operator) grantRole(c *cluster.Cluster) error {
	role, err := os.ReadFile(op.project.Path("config/rbac/role.yaml"))
	if err != nil {
		return err
	}
	admin, err := client.New(c.Admin, client.Options{})
	if err := errors.Join(err, yaml.Unmarshal(role, &op.Role)); err != nil {
		return err
	}
	binding := &rbacv1.ClusterRoleBinding{
		RoleRef:  rbacv1.RoleRef{Kind: "ClusterRole", Name: op.Role.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: op.Role.Name}},
	}
	binding.Name = op.Role.Name
	return errors.Join(admin.Create(context.Background(), &op.Role), admin.Create(context.Background(), binding))
}

// Start starts the manager, with the given flags.
func (op *Operator) Start(flags ...string) error {
	op.mu.Lock()
	defer op.mu.Unlock()
	cmd := op.project.Command(op.project.Path("bin/manager"), append(flags,
		"--kubeconfig", op.project.Path("bin/kubeconfig"), "--health-probe-bind-address=0")...)
	cmd.Stdout, cmd.Stderr = op.log, op.log
	if err := cmd.Start(); err != nil {
		return err
	}
	op.process = cmd
	return nil
}

// Kill ends the manager, if it runs, without letting it finish anything.
func (op *Operator) Kill() {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.process != nil {
		_ = op.process.Process.Kill()
		_ = op.process.Wait() // which reports the kill
		op.process = nil
	}
}

// PeakMiB returns the peak resident size of the running manager. It needs Linux.
func (op *Operator) PeakMiB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", op.process.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kiB float64
	_, scanErr := fmt.Sscan(peak, &kiB)
	return kiB / 1024, errors.Join(err, scanErr)
}

// Close stops all that Deploy and Start started.
func (op *Operator) Close() {
	op.Kill()
	op.proxy.CloseClientConnections()
	op.proxy.Close()
}
