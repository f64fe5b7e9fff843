// Package trace tells a diff of the objects that a Writer leaves unwritten, which no request shows.
package trace

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Unwritten is one such object. The reason is that of an apply.Error, or one of those below.
type Unwritten struct {
	Object          corev1.ObjectReference
	Reason, Message string
	// Before and After are set for a child that waits, if a dry run shows what is to come.
	Before, After *unstructured.Unstructured
}

const (
	// Skipped is the reason for a child that is held, or is optional and lacks its CRD.
	Skipped = "Skipped"
	// Differs is the reason for a value that keeps a takeover from going on.
	Differs = "Differs"
)

type key struct{}

// With returns a context under which Report calls observe.
func With(ctx context.Context, observe func(Unwritten)) context.Context {
	return context.WithValue(ctx, key{}, observe)
}

// IsActive reports whether this is a diff.
func IsActive(ctx context.Context) bool { return ctx.Value(key{}) != nil }

// Report does nothing outside a diff.
func Report(ctx context.Context, u Unwritten) {
	if observe, ok := ctx.Value(key{}).(func(Unwritten)); ok {
		observe(u)
	}
}
