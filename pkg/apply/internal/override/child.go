package override

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Child is an object before any override.
type Child struct {
	server.Target
	Content content.Map
	// Requires is what the author must allow before any override reaches the child, because of where it is or whose it is.
	Requires Allowance
	// Generated are the keys of a Secret that the operator fills.
	Generated map[string]int
	// IsScaled is true for the workload whose count the parent's scale subresource sets.
	IsScaled bool
	// Siblings are all of the parent's children.
	Siblings []server.Target
	// Schema is the OpenAPI schema of a custom kind. It is nil if there is no server to ask.
	Schema content.Map
}

func (c Child) isBuiltin() bool { return server.IsBuiltin(c.GVK.Group) }

func (c Child) isSecret() bool { return c.GVK.GroupKind() == schema.GroupKind{Kind: "Secret"} }
