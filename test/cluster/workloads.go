package cluster

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// StartWorkloads runs all of Kubernetes' controllers, and a stand-in for nodes and volumes, until stop is called.
func (c *Cluster) StartWorkloads(log io.Writer) (stop func(), err error) {
	admin, err := client.New(c.Admin, client.Options{})
	if err == nil {
		err = addStorageClasses(context.Background(), admin)
	}
	if err != nil {
		return nil, err
	}
	stopControllers, err := c.StartComponent(log, "kube-controller-manager", "--pvclaimbinder-sync-period=1s")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	// Both drop their errors, since the next round tries again.
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		actAsStorage(ctx, admin)
		actAsNode(ctx, admin)
	}, 150*time.Millisecond)
	return func() {
		cancel()
		stopControllers()
	}, nil
}

// StartComponent runs kube-controller-manager or kube-scheduler, until stop is called.
func (c *Cluster) StartComponent(log io.Writer, name string, flags ...string) (stop func(), err error) {
	cmd := exec.Command(Tool(name), append(flags, "--kubeconfig", c.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=500", "--kube-api-burst=1000")...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("workloads need %s: %w", name, err)
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // This reports the kill.
	}, nil
}
