package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	datav1 "example.com/demo/api/v1"
	"example.com/demo/internal/apply"
)

// +kubebuilder:rbac:groups=core,resources=pods/eviction,verbs=create

// primaryRole is how a primary's reply to ROLE starts. The word alone could be in the name of a replica's host.
const primaryRole = "*3 $6 master"

// cacheMembers says how the members of one Cache go down.
type cacheMembers struct {
	cache  *datav1.Cache
	writer *apply.Writer
}

func (m cacheMembers) primaryLast(_ context.Context, pod *corev1.Pod) (int, error) {
	if pod.Name == primaryOf(m.cache) {
		return 1, nil
	}
	return 0, nil
}

// beforeStop lets a member go down within the maintenance window, once it is not the primary.
func (m cacheMembers) beforeStop(ctx context.Context, pod *corev1.Pod, others []*corev1.Pod) error {
	if len(others) == 0 {
		return m.checkWindow()
	}
	if pod.Name != primaryOf(m.cache) {
		// An interrupted switch-over leaves the status out of date. A member that does not answer takes no writes, and may go.
		if role, _ := m.send(ctx, pod, "ROLE"); strings.Contains(role, primaryRole) {
			return fmt.Errorf("%s acts as the primary, but status.primary names %s", pod.Name, primaryOf(m.cache))
		}
		return m.checkWindow()
	}
	// An earlier call may have begun a switch-over. That is finished even if the window has closed since.
	for _, other := range others {
		role, err := m.send(ctx, other, "ROLE")
		if err != nil {
			return err
		}
		if strings.Contains(role, primaryRole) {
			m.cache.Status.Primary = other.Name
			return apply.NotYet("the Service is moving to "+other.Name, time.Second)
		}
	}
	if err := m.checkWindow(); err != nil {
		return err
	}
	// Redis holds back writes until a replica has them all, and then swaps roles with it.
	reply, err := m.send(ctx, pod, "FAILOVER TIMEOUT 5000")
	if err != nil {
		return err
	}
	return apply.NotYet("a switch-over was asked for: "+reply, time.Second)
}

func (m cacheMembers) checkWindow() error {
	hours, now := m.cache.Spec.MaintenanceHours, time.Now().UTC()
	if len(hours) == 0 || slices.Contains(hours, int32(now.Hour())) {
		return nil
	}
	return apply.NotYet("the maintenance window is closed", time.Until(now.Truncate(time.Hour).Add(time.Hour)))
}
