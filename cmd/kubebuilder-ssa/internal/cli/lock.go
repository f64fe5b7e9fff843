package cli

import (
	"errors"
	"log/slog"
	"syscall"
)

// lockProject waits until no other command is changing the working directory. The lock ends with the process.
// It is on the folder itself, so that it leaves no file behind.
func lockProject() {
	dir, err := syscall.Open(".", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	// On a file system without locks, the command runs as kubebuilder's own would.
	if err == nil && errors.Is(syscall.Flock(dir, syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		slog.Info("Waiting for another " + commandName + " command in this project")
		_ = syscall.Flock(dir, syscall.LOCK_EX)
	}
}
