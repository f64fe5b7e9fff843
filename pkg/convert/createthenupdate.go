package convert

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var createThenUpdate = newRewrite("createthenupdate", "replace the Create and Update of a child with a Mutator's", func(p pass) {
	for _, call := range slices.Concat(p.writes("Create"), p.writes("Update")) {
		if reason := p.obstacle(call); reason != "" {
			p.leave(call.Fun, call.Args[1], reason)
		} else {
			p.replaceMethod(call, call.Fun, p.mutator()+"."+call.Callee.Name())
		}
	}
})

// obstacle returns why a Create or an Update is not shown to be of a child, or nothing.
func (p pass) obstacle(call goanalysis.Call) string {
	object, kind := call.Args[1], p.KindOf(call.Args[1])
	switch {
	case p.isParent(object):
		return "it writes the parent, whose fields are its users'"
	case len(call.Args) > 2:
		return "it has options"
	case kind.Group != "" && (kind.Name == "Event" || strings.HasSuffix(kind.Name, "Review")):
		return "such an object is a message, and is never changed"
	case call.Callee.Name() == "Create":
		if !p.isOwned(object) && !p.handlesHere(call, "Get", "Update") {
			return "nothing shows that it is a child: the package neither owns that kind, nor reads it here"
		}
	case !p.isCreatedHere(call) && !p.isOnlyEverOurs(object):
		return "the object may be someone else's: this function does not create one of its kind"
	}
	return ""
}

func (p pass) isCreatedHere(update goanalysis.Call) bool { return p.handlesHere(update, "Create") }

// handlesHere reports whether the function around a call passes an object of the same kind to a method of a client.
func (p pass) handlesHere(call goanalysis.Call, methods ...string) bool {
	return slices.ContainsFunc(p.Calls, func(other goanalysis.Call) bool {
		object := 1
		if other.Callee.Name() == "Get" {
			object = 2
		}
		return other.Is(goanalysis.ClientPackage, methods...) && !other.IsOnSubresource() && len(other.Args) > object &&
			p.function(other) == p.function(call) && p.isSameKind(other.Args[object], call.Args[1])
	})
}

// isOnlyEverOurs is for the kinds that the package owns, less those of which a spec commonly names a user's own.
func (p pass) isOnlyEverOurs(object ast.Expr) bool {
	kind := p.KindOf(object)
	return kind != goanalysis.Kind{} && p.Watches("Owns", kind) &&
		!slices.Contains([]string{"ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim", "Pod"}, kind.Name)
}
