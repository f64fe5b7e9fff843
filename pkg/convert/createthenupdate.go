package convert

import (
	"cmp"
	"go/ast"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

// createThenUpdate replaces the Create and Update of a child with a Mutator's.
func createThenUpdate(p pass) {
	for _, call := range slices.Concat(p.writes("Create"), p.writes("Update")) {
		if reason := p.obstacle(call); reason != "" {
			p.leave(call.Fun, call.Args[1], reason)
		} else {
			p.replaceMethod(call, call.Fun, p.mutator()+"."+call.Callee.Name())
		}
	}
}

// obstacle returns why a Create or an Update is not shown to be of a child, or nothing.
func (p pass) obstacle(call goanalysis.Call) string {
	object, kind := call.Args[1], p.KindOf(call.Args[1])
	switch {
	case p.isParent(object):
		return "it writes the parent, or another object of a controller's own kind, whose fields are its users'"
	case p.mayBeParent(object):
		return mayBeParent
	case len(call.Args) > 2:
		return "it has options"
	case kind.Group != "" && (kind.Name == "Event" || strings.HasSuffix(kind.Name, "Review")):
		return "such an object is a message, and is never changed"
	case call.Callee.Name() == "Create":
		if !p.isOwned(object) && !p.handlesHere(call, "Get", "Update") {
			return "nothing shows that it is a child: no Owns names that kind, and this function does not get the object itself"
		}
	case !p.isCreatedHere(call) && !p.isOnlyEverOurs(object):
		return "the object may be someone else's: nothing shows that this function creates it"
	case !p.isCached(object):
		return "the package reads no such object through a whole client.Client, as a Mutator would, which starts a cache of that kind"
	}
	return ""
}

// isCreatedHere reports whether the function around an Update has a Create for the same object:
// one of the same variable, one that depends on the same Get, or one whose object gives that Get its key.
func (p pass) isCreatedHere(update goanalysis.Call) bool {
	return slices.ContainsFunc(p.writes("Create"), func(create goanalysis.Call) bool {
		if p.function(create) != p.function(update) || !p.isSameKind(create.Args[1], update.Args[1]) {
			return false
		}
		get, created := p.lastGet(update), objectName(create.Args[1])
		if get == nil || created == objectName(update.Args[1]) {
			return true
		}
		for node := range ast.Preorder(p.Origin(get.Args[1])) {
			if expr, ok := node.(ast.Expr); ok && objectName(expr) == created {
				return true
			}
		}
		isLoop := func(node ast.Node) bool { _, ok := node.(*ast.RangeStmt); return ok }
		return get == p.lastGet(create) &&
			(goanalysis.Conditions(create) != nil || !p.Follows(create, update, isLoop) && !p.Follows(update, create, isLoop))
	})
}

// lastGet returns the nearest Get before a write in its function: into the same variable, or else of the same kind.
func (p pass) lastGet(write goanalysis.Call) *ast.CallExpr {
	var ofKind, ofVariable *ast.CallExpr
	for _, call := range p.Calls {
		if call.Pos() < write.Pos() && p.function(call) == p.function(write) && p.isGetOf(call, write.Args[1]) {
			if ofKind = call.CallExpr; objectName(call.Args[2]) == objectName(write.Args[1]) {
				ofVariable = call.CallExpr
			}
		}
	}
	return cmp.Or(ofVariable, ofKind)
}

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
	return p.watches("Owns", kind) &&
		!slices.Contains([]string{"ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim", "Pod"}, kind.Name)
}
