package controller

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// send gives one member a command, and returns the words of its reply.
func (m cacheMembers) send(ctx context.Context, pod *corev1.Pod, command string) (string, error) {
	const timeout = 5 * time.Second
	if pod.Status.PodIP == "" {
		return "", fmt.Errorf("the pod %s has no address", pod.Name)
	}
	secret := &corev1.Secret{}
	if err := m.writer.Get(ctx, client.ObjectKeyFromObject(m.cache), secret); err != nil {
		return "", err
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(cachePort)), timeout)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return "", err
	}
	if _, err := fmt.Fprintf(conn, "AUTH %q\r\n%s\r\nQUIT\r\n", secret.Data["password"], command); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(conn)
	return strings.Join(strings.Fields(string(reply)), " "), err
}
