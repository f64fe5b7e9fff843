package simulation

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

// operator is the manager's process. It has only its own role, and reaches the server through a network that events control.
type operator struct {
	world          *world
	network        *network
	proxy          *httptest.Server
	kubeconfig     string
	metricsAddress string

	mu              sync.Mutex
	build, previous build
	process         *exec.Cmd
}

func newOperator(w *world) (*operator, error) {
	op := &operator{world: w, kubeconfig: w.lab.project.Path("bin/" + w.namespace + ".kubeconfig")}
	op.network = &network{world: w}
	op.metricsAddress = newAddress() // It is one of the arguments, which are part of the build.
	config := rest.CopyConfig(w.lab.server.Admin)
	config.Impersonate.UserName = w.namespace
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		op.network.next = next
		return op.network
	})
	var err error
	op.proxy, err = project.ServeProxy(config, op.kubeconfig, io.Discard)
	return op, err
}

// deploy kills the process, and starts one of a build.
func (op *operator) deploy(b build) error {
	op.mu.Lock()
	defer op.mu.Unlock()
	if b != op.build {
		op.previous, op.build = op.build, b
		op.kill()
		op.world.noteNewBuild()
	}
	return op.start()
}

func (op *operator) restart() error {
	op.mu.Lock()
	defer op.mu.Unlock()
	return op.start()
}

// whileDown kills the process, does some work, and starts it again.
func (op *operator) whileDown(work func() error) error {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.kill()
	if err := work(); err != nil {
		return err
	}
	return op.start()
}

func (op *operator) start() error {
	op.kill()
	if op.world.isDone.Load() {
		return nil
	}
	p := op.world.lab.project
	op.process = p.Command(p.Path("bin/manager"), "--kubeconfig", op.kubeconfig, "--health-probe-bind-address=0",
		"--metrics-secure=false", "--metrics-bind-address", op.metricsAddress, "--zap-log-level=info", "--zap-stacktrace-level=panic")
	op.process.Env = append(op.process.Env, "WATCH_NAMESPACE="+op.world.namespace, "BUILD="+string(op.build), "SSA_UPGRADES=minReadySeconds=1",
		fmt.Sprint("WORKERS=", op.world.lab.Workers), fmt.Sprint("ROLL_PODS=", op.world.rollsPods.Load()))
	op.process.Stdout, op.process.Stderr = op.world.log, op.world.log
	return op.process.Start()
}

var addresses atomic.Int64

// newAddress stays below the ports that the system gives to outgoing connections, one of which could take it during a restart.
func newAddress() string {
	for {
		address := fmt.Sprint("127.0.0.1:", 10_000+(int64(os.Getpid())*1000+addresses.Add(1))%20_000)
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}

func (op *operator) kill() {
	if op.process == nil {
		return
	}
	_ = op.process.Process.Kill()
	_ = op.process.Wait() // This reports the kill.
	op.process = nil
	op.network.noteInterruption()
}

func (op *operator) close() error {
	op.mu.Lock()
	op.kill()
	op.mu.Unlock()
	op.network.setStale("")
	op.proxy.CloseClientConnections()
	op.proxy.Close()
	return os.Remove(op.kubeconfig)
}

var noActiveWorker = regexp.MustCompile(`controller_runtime_active_workers\S* 0\n`)

// awaitIdle returns at a moment when no reconcile runs, so that all later ones start after this call.
func (op *operator) awaitIdle() error {
	for deadline := time.Now().Add(patienceAtRest); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		response, err := http.Get("http://" + op.metricsAddress + "/metrics")
		if err != nil {
			continue // The process is still starting.
		}
		metrics, _ := io.ReadAll(response.Body) // The process may be killed meanwhile.
		_ = response.Body.Close()
		if noActiveWorker.Match(metrics) {
			return nil
		}
	}
	return &Violation{convergence, errors.New("the operator is never idle")}
}
